// Runs inside a page's webview, and renders the Markdown that it is sent.
import type { Page } from "../src/protocol";
import { Markdown } from "./markdown";
import "./page.css";

declare function acquireVsCodeApi(): { postMessage(message: "ready"): void };

const markdown = new Markdown();
let text = "";
let frame = 0;

document.body.append(markdown.element);
window.addEventListener("message", ({ data }: MessageEvent<Pick<Page, "text" | "replace">>) => {
  text = data.replace ? data.text : text + data.text;
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    markdown.show(text);
  });
});
acquireVsCodeApi().postMessage("ready");
