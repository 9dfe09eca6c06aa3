import type { Item } from "../../src/conversation-protocol";
import { h, icon, offerButton, patch, runs } from "../dom";
import { announce, consume } from "./host";
import { chip, withoutImages } from "./images";

/** All of a question's text, with its command set apart. */
function words(text: string, command = ""): HTMLElement[] {
  const at = command === "" ? -1 : text.indexOf(`: ${command}`);
  if (at < 0) return [h("div.words", {}, text)];
  return [h("div.words", {}, text.slice(0, at + 1)), h("pre.command", {}, command), h("div.words.note", {}, text.slice(at + 2 + command.length).trimStart())];
}

function question({ id, text = "", detail, offers = [] }: Item): HTMLElement {
  const options = offers.map((offer, i) => h("button.secondary", { ...runs(offer), "aria-keyshortcuts": i < 9 ? String(i + 1) : undefined },
    i < 9 && h("span.key", { "aria-hidden": "true" }, String(i + 1)), offer.title));
  return h("div.question", { role: "group", "aria-label": `OpenCode asks: ${text}`, tabindex: "-1", "data-item": id },
    h("div.caption", {}, icon("question"), "Waiting for your answer"), ...words(text, detail), h("div.buttons", {}, ...options));
}

function queued({ text, offers = [] }: Item): HTMLElement {
  const [message, images] = withoutImages(text ?? "");
  return h("div.queued", { role: "group", "aria-label": "Queued message" },
    h("span.caption", {}, "Queued"), ...offers.map((offer) => offerButton(offer, "quiet")), h("div.words", {}, message), ...images.map((key) => chip(key)));
}

/** Questions and queued messages. They stay above the input box, wherever the transcript is scrolled to. */
export class Waiting {
  readonly element = h("div.waiting");
  private asked = "";

  constructor() {
    this.element.addEventListener("keydown", (event) => {
      if (!/^[1-9]$/.test(event.key) || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !(event.target instanceof Element)) return;
      consume(event);
      event.target.closest(".question")?.querySelector<HTMLElement>(`[aria-keyshortcuts="${event.key}"]`)?.click();
    });
  }

  show(items: Item[]): void {
    const first = items.find(({ kind }) => kind === "question");
    // Another question never takes over the keyboard from the one that the user was reading.
    if ((first?.id ?? "") !== this.asked) {
      this.element.replaceChildren();
      if (first) announce(`OpenCode asks: ${first.text ?? ""} Press Shift+Tab or, in an empty box, the up arrow to answer.`);
    }
    this.asked = first?.id ?? "";
    patch(this.element, items.map((item) => (item.kind === "question" ? question(item) : item.kind === "queued" && queued(item))));
  }

  /** Gives the first question the keyboard, if there is one. */
  focus(): boolean {
    const first = this.element.querySelector<HTMLElement>(".question");
    first?.focus();
    return first !== null;
  }
}
