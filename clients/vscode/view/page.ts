// Runs inside a page's webview, and renders the Markdown that it is sent.
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { Page } from "../src/protocol";

declare function acquireVsCodeApi(): { postMessage(message: "ready"): void };

// A model wrote the text, so it gets no HTML, no images, and only links to the web.
const markdown = new MarkdownIt({
  html: false,
  highlight: (code, language) => (hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : ""),
}).disable("image");
markdown.validateLink = (url) => /^https?:\/\//i.test(url);

let text = "";
let frame = 0;

window.addEventListener("message", ({ data }: MessageEvent<Pick<Page, "text" | "replace">>) => {
  text = data.replace ? data.text : text + data.text;
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    document.body.innerHTML = markdown.render(text);
  });
});
acquireVsCodeApi().postMessage("ready");
