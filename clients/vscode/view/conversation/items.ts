// How each kind of item looks.
import type { Addition, ChangedFile, Item, ItemKind } from "../../src/conversation-protocol";
import { h, icon, labelled, offerButton, patch, runs, spinner } from "../dom";
import { Markdown } from "../markdown";
import { chip, withoutImages } from "./images";
import { decorate, linkFiles } from "./reply";

const labels: Partial<Record<ItemKind, string>> = {
  user: "You", steer: "You, while it ran", text: "OpenCode", plan: "Plan", notice: "Notice", outcome: "Outcome", error: "Error",
};

const states = {
  running: { icon: "", words: "" },
  done: { icon: "check", words: "" },
  failed: { icon: "error", words: "failed" },
  rejected: { icon: "circle-slash", words: "not allowed" },
  stopped: { icon: "debug-stop", words: "stopped" },
};

/** Whether an item is part of the work, which folds, and not of what is said. */
export const isStep = ({ kind }: Item) => kind === "tool" || kind === "subagent" || kind === "reasoning";

export const isKnown = (item: Item) => isStep(item) || item.kind in labels;

function changedFile({ name, added, removed, open }: ChangedFile): HTMLElement {
  const folder = name.lastIndexOf("/");
  return h("button.quiet.changed", { ...runs(open), ...labelled(`${name}, ${added} lines added, ${removed} removed`) },
    icon("file"), h("span", {}, name.slice(folder + 1)), h("span.folder", {}, name.slice(0, Math.max(folder, 0))),
    h("span.added", {}, `+${added}`), h("span.removed", {}, `−${removed}`));
}

/** Plain text, with what is in fences or backticks set as code. */
function withCode(text: string): (HTMLElement | string)[] {
  const parts: (HTMLElement | string)[] = [];
  let at = 0;
  for (const { 0: all, 2: block, 4: inline, index } of text.matchAll(/\n{0,2}^(`{3,})[\w+-]*\n([^]*?)\n\1$\n{0,2}|(?<!`)(`+)([^`\n](?:.*?[^`\n])??)\3(?!`)/gm)) {
    parts.push(text.slice(at, index), block === undefined ? h("code", {}, inline) : h("pre", {}, block));
    at = index + all.length;
  }
  return [...parts, text.slice(at)].filter((part) => part !== "");
}

/** One item on screen. Changes to it show at the next `draw`. */
export class ItemView {
  readonly element: HTMLElement;
  /** Where the items go whose parent this is. */
  readonly children = h("div.items");
  private readonly head: HTMLElement;
  private readonly foot = h("div.foot");
  private readonly markdown?: Markdown;
  /** The first place in the text that has gained a link or an Apply. */
  private changed = { line: Infinity, offset: Infinity };

  constructor(public item: Item) {
    const { kind } = item;
    if (kind === "text" || kind === "reasoning" || kind === "plan") {
      this.markdown = new Markdown((block) => {
        decorate(block, this.item);
      });
    }
    this.head = h(isStep(item) ? "summary" : "div.head");
    const parts = [this.markdown?.element, this.children, this.foot];
    this.element = isStep(item)
      ? h(`details.step.${kind}`, {}, this.head, h("div.inside", {}, ...parts))
      : h(`article.${kind}`, { "aria-label": labels[kind] }, this.head, ...parts);
  }

  replace(item: Item): void {
    this.item = item;
    this.changed.line = 0;
  }

  append({ text = "", blocks = [], links = [] }: Addition): void {
    const { item, changed } = this;
    item.text = (item.text ?? "") + text;
    (item.blocks ??= []).push(...blocks);
    (item.links ??= []).push(...links);
    for (const { line } of blocks) changed.line = Math.min(changed.line, line);
    for (const { title } of links) changed.offset = Math.min(changed.offset, item.text.indexOf(title));
  }

  draw(): void {
    const { kind, text = "", detail, files = [], offers = [] } = this.item;
    this.markdown?.show(text, this.changed);
    this.changed = { line: Infinity, offset: Infinity };
    patch(this.head, isStep(this.item) ? this.summary() : this.markdown ? [] : [this.words()]);
    const buttons = kind === "user"
      ? offers.map((offer) => (offer.command.endsWith(".fork") ? h("button.quiet", { ...runs(offer), ...labelled(offer.title) }, icon("repo-forked")) : offerButton(offer, "quiet")))
      : offers.map((offer) => offerButton(offer));
    if (kind === "text") buttons.push(h("button.quiet", { "data-do": "copyReply", "data-item": this.item.id, ...labelled("Copy the reply") }, icon("copy")));
    patch(this.foot, [
      Boolean(detail) && h("pre.detail", {}, detail),
      files.length > 0 && h("div.files", {}, ...files.map(changedFile)),
      buttons.length > 0 && h("div.buttons", {}, ...buttons),
    ]);
  }

  private words(): HTMLElement {
    const [text, images] = withoutImages(this.item.text ?? "");
    const words = h("div.words", {}, ...withCode(text));
    linkFiles(words, this.item.links ?? []);
    if (images.length > 0) words.append(h("div.chips", {}, ...images.map((key) => chip(key))));
    return words;
  }

  private summary(): (HTMLElement | false)[] {
    const { kind, title = "Thinking", state } = this.item;
    const { icon: name, words } = states[state ?? "done"];
    this.element.dataset.state = state ?? "done";
    const done = kind === "reasoning" ? "lightbulb" : kind === "subagent" ? "hubot" : name;
    return [state === "running" ? spinner() : icon(words ? name : done), h("span.title", {}, title), !title.toLowerCase().includes(words) && h("span.state", {}, `· ${words}`), icon("chevron-right")];
  }
}
