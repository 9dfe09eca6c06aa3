// A model wrote the text, so it gets no HTML, no images, and only links to the web.
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { h, patch, update } from "./dom";
import "./markdown.css";

/** Longer code is left plain, since it is highlighted afresh as it grows. */
const maxHighlighted = 50_000;

const markdown = new MarkdownIt({
  html: false,
  linkify: true,
  highlight: (code, language) => (hljs.getLanguage(language) && code.length < maxHighlighted ? hljs.highlight(code, { language }).value : ""),
}).disable("image");
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // or main.rs would be a web site

type Token = ReturnType<typeof markdown.parse>[number];

/** Renders the tokens of one block, whose lines are counted from `first`. */
function render(tokens: Token[], first: number): HTMLElement {
  for (const token of tokens) {
    if (token.type === "fence") token.attrSet("data-line", String(first + (token.map?.[0] ?? 0)));
    // Any other address is kept only as words.
    for (const { type, attrs } of token.children ?? []) {
      const href = type === "link_open" && attrs?.find(([key]) => key === "href");
      if (href && !/^https?:\/\//i.test(String(href[1]))) href[0] = "data-address";
    }
  }
  const block = h("div.block");
  block.innerHTML = markdown.renderer.render(tokens, markdown.options, {});
  for (const link of block.querySelectorAll("a")) link.title = link.dataset.address ?? link.href;
  for (const item of block.querySelectorAll("li")) {
    const text = (item.querySelector(":scope > p") ?? item).firstChild;
    const box = text instanceof Text && /^\[([ xX])\] /.exec(text.data);
    if (!box) continue;
    text.replaceData(0, 4, box[1] === " " ? "☐ " : "☑ ");
    item.classList.add("task");
  }
  return block;
}

/** Shows Markdown that grows at its end. Only its last blocks are parsed again, since more text cannot change the others. */
export class Markdown {
  readonly element = h("div.markdown");
  private text = "";
  /** Where each block on screen starts. */
  private starts: { line: number; offset: number }[] = [];

  /** `decorate` may add to each block before it is shown. */
  constructor(private readonly decorate?: (block: HTMLElement) => void) {}

  /** Blocks that are drawn already are drawn again only from the place `changed` on. */
  show(text: string, changed: { line?: number; offset?: number } = {}): void {
    const { line = Infinity, offset = Infinity } = text.startsWith(this.text) ? changed : { line: 0 };
    // The last block may yet turn out to continue the one before it, as "2" becomes "2. ".
    const from = Math.max(0, Math.min(this.starts.length - 2, this.starts.findLastIndex((start) => start.line <= line && start.offset <= offset)));
    const first = (from > 0 ? this.starts[from] : undefined) ?? { line: 0, offset: 0 };
    const rest = text.slice(first.offset);
    const lineStarts = [0, ...[...rest.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length)];
    this.text = text;
    this.starts.length = from;

    let tokens: Token[] = [];
    for (const token of markdown.parse(rest, {})) {
      tokens.push(token);
      if (token.level > 0 || token.nesting > 0) continue;
      const start = tokens[0]?.map?.[0] ?? 0;
      const [old, block] = [this.element.children[this.starts.length], render(tokens, first.line)];
      this.decorate?.(block);
      if (old) update(old, block);
      else this.element.append(block);
      this.starts.push({ line: first.line + start, offset: first.offset + (lineStarts[start] ?? 0) });
      tokens = [];
    }
    if (this.element.childElementCount > this.starts.length) patch(this.element, [...this.element.children].slice(0, this.starts.length));
  }
}
