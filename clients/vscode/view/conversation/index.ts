// Runs inside the side bar's webview: lays out the parts, and hands them the extension's messages and the user's clicks.
import "@vscode/codicons/dist/codicon.css";
import type { ToView } from "../../src/conversation/messages";
import type { Header, Offer, Update } from "../../src/conversation-protocol";
import { h, icon, labelled, patch, runs } from "../dom";
import { Composer } from "./composer";
import { History } from "./history";
import { announce, announcer, consume, post } from "./host";
import { Transcript } from "./transcript";
import { Waiting } from "./waiting";
import "./style.css";

let header: Header | undefined;

const top = h("header");
const transcript = new Transcript();
const waiting = new Waiting();
const composer = new Composer({
  sent() {
    transcript.scroller.toEnd();
  },
  up: () => (waiting.focus() ? "" : transcript.lastTurn().asked),
});
const history = new History(() => {
  showHistory(false);
  composer.focus();
});
const main = h("main", {}, transcript.element, waiting.element, composer.element);
document.body.append(top, history.element, main, announcer);

function drawTop(): void {
  const title = history.shown ? "Conversations" : (header?.title ?? "New chat");
  const target = history.shown ? undefined : header?.target;
  // A title that names the target leaves no need for a line about it.
  const named = target && title.includes(target.title);
  const button = (action: string, name: string, label: string) => h("button.quiet", { "data-do": action, ...labelled(label) }, icon(name));
  patch(top, [
    h("h1.title", { title }, title),
    named && h("button.quiet", { ...runs(target), ...labelled(`Show ${target.title}`) }, icon("go-to-file")),
    button("new", "add", "New chat"),
    history.shown ? button("history", "close", "Back to the conversation") : button("history", "history", "Earlier conversations"),
    !history.shown && Boolean(header?.more?.length) && button("more", "ellipsis", "More for this conversation"),
    target && !named && h("div.target", {}, h("button.quiet", { ...runs(target), ...labelled(`Show ${target.title}`) }, icon("code"), h("span.title", {}, target.title))),
  ]);
}

function showHistory(shown: boolean): void {
  main.hidden = shown;
  history.shown = shown;
  post({ type: "listing", shown });
  drawTop();
}

function update(change: Update): void {
  const ended = header !== undefined && header.state !== "idle" && change.header?.state === "idle";
  transcript.update(change);
  if (change.show) showHistory(false);
  if (change.header || change.waiting || change.reset) {
    // These take their room from the transcript.
    transcript.scroller.around(() => {
      header = change.header ?? header;
      if (change.header) composer.show(change.header);
      if (change.waiting || change.reset) waiting.show(change.waiting ?? []);
      drawTop();
    });
  }
  if (change.insert) composer.insert(change.insert);
  if (ended) {
    transcript.flush();
    announce(transcript.lastTurn().said);
  }
}

function receive(message: ToView): void {
  switch (message.type) {
    case "open":
      header = undefined;
      composer.open(message.id, message.unsent);
      update({ id: message.id ?? "", reset: true });
      break;
    case "update":
      update(message.update);
      break;
    case "server":
      composer.showServer(message.running);
      if (!message.running) waiting.show([]);
      break;
    case "completions":
      composer.completions.receive(message.text, message.offset, message.found);
      break;
    case "attached":
      composer.attached(message.mention);
      break;
    case "sessions":
      history.receive(message.query, message.found, message.error);
      break;
    case "sessionsChanged":
      history.refresh();
      break;
    case "colours":
      if (message.id !== document.body.dataset.vscodeThemeId) break;
      for (const [kind, colour] of Object.entries(message.colours)) document.body.style.setProperty(`--syntax-${kind}`, colour);
      break;
    case "history":
      showHistory(true);
      break;
    case "focus":
      showHistory(false);
      composer.focus();
      break;
    case "send":
      composer.send();
  }
}

function copy(text: string, button: HTMLElement): void {
  post({ type: "copy", text });
  announce("Copied.");
  patch(button, [icon("check")]);
  setTimeout(() => {
    patch(button, [icon("copy")]);
  }, 1500);
}

function act(button: HTMLElement): void {
  const { offer, do: action, item = "" } = button.dataset;
  if (offer) post({ type: "run", offer: JSON.parse(offer) as Offer });
  else if (action === "new" || action === "restart" || action === "dictate") post({ type: action });
  else if (action === "more") post({ type: "menu", offers: header?.more ?? [] });
  else if (action === "history") showHistory(!history.shown);
  else if (action === "send") composer.send(Number(item));
  else if (action === "mention") composer.write("@");
  else if (action === "removeImage") composer.removeImage(item);
  else if (action === "copyReply") copy(transcript.text(item), button);
  else if (action === "copyCode") copy(button.closest(".code")?.querySelector("code")?.textContent ?? "", button);
}

/** The keyboard is never left nowhere, as when its button has gone. */
function keepKeyboard(): void {
  if (document.hasFocus() && document.activeElement === document.body && getSelection()?.isCollapsed) (history.shown ? history : composer).focus();
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => {
  const had = document.activeElement;
  receive(data);
  if (had && !had.isConnected) keepKeyboard();
});
// After a click's own focus, which comes with the window's.
window.addEventListener("focus", () => setTimeout(keepKeyboard));
document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest<HTMLElement>("[data-offer], [data-do]");
  // The second half of a double click could meet the next question's button.
  if (button && event.detail < 2) act(button);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof HTMLElement && event.target.matches("a.file")) event.target.click();
  else if (event.key === "Escape") composer.focus();
  else return;
  consume(event);
});

let theme: string | undefined;

function askForColours(): void {
  if (theme === document.body.dataset.vscodeThemeId) return;
  theme = document.body.dataset.vscodeThemeId;
  document.body.style.cssText = ""; // the last theme's colours may be unreadable in this one
  post({ type: "theme", id: theme ?? "" });
}

new MutationObserver(askForColours).observe(document.body, { attributeFilter: ["data-vscode-theme-id"] });
drawTop();
post({ type: "ready" });
askForColours();
