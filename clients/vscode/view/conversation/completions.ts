import type { Completion } from "../../src/conversation-protocol";
import { h, patch } from "../dom";
import { consume, post } from "./host";

/** The list that completes the `@` or `/` word at the cursor of an input box. */
export class Completions {
  readonly element = h("div.completions", { id: "completions", role: "listbox", "aria-label": "Completions" });
  private found: Completion[] = [];
  /** The box's text when they were found. */
  private text = "";
  private chosen = 0;

  constructor(private readonly box: HTMLTextAreaElement) {
    box.setAttribute("aria-autocomplete", "list");
    box.setAttribute("aria-controls", this.element.id);
    box.addEventListener("input", () => {
      this.ask();
    });
    for (const type of ["blur", "pointerdown"]) {
      box.addEventListener(type, () => {
        this.show([]);
      });
    }
    this.element.addEventListener("mousedown", (event) => {
      event.preventDefault(); // the box keeps the keyboard
      const row = event.target instanceof Element && event.target.closest("[role=option]");
      if (row) this.accept([...this.element.children].indexOf(row));
    });
  }

  private ask(): void {
    const { value: text, selectionStart: offset } = this.box;
    // The server knows what a mention is. This only spares it the words that cannot be one.
    if (/(@"[^"\n]*|[@/]\S*)$/.test(text.slice(Math.max(0, offset - 500), offset))) post({ type: "complete", text, offset });
    else this.show([]);
  }

  receive(text: string, offset: number, found: Completion[]): void {
    if (text !== this.box.value || offset !== this.box.selectionStart || document.activeElement !== this.box) return;
    this.text = text;
    // A word that is whole leaves Enter to send it.
    const whole = found.slice(0, 1).some(({ label, start, end }) => label === text.slice(start, end));
    this.show(whole ? [] : found);
  }

  /** Reports whether the key was the list's. */
  press(event: KeyboardEvent): boolean {
    const count = this.found.length;
    if (count === 0 || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") this.show(this.found, (this.chosen + (event.key === "ArrowUp" ? count - 1 : 1)) % count);
    else if (event.key === "Enter" || event.key === "Tab") this.accept(this.chosen);
    else if (event.key === "Escape") this.show([]);
    else {
      if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) this.show([]);
      return false;
    }
    consume(event);
    return true;
  }

  private accept(index: number): void {
    const completion = this.found[index];
    if (!completion) return;
    const { label, start, end } = completion;
    // The user may have typed on since the list was made.
    const until = end + this.box.value.length - this.text.length;
    this.show([]);
    this.box.setRangeText(/[/:]$/.test(label) || this.box.value[until] === " " ? label : `${label} `, start, until, "end");
    this.box.dispatchEvent(new Event("input"));
  }

  show(found: Completion[], chosen = 0): void {
    [this.found, this.chosen] = [found, chosen];
    patch(this.element, found.map(({ label, detail }, i) =>
      h("div", { id: `completion-${i}`, role: "option", "aria-selected": String(i === chosen), title: label }, h("span.title", {}, label), h("span.note", {}, detail))));
    if (found.length > 0) this.box.setAttribute("aria-activedescendant", `completion-${chosen}`);
    else this.box.removeAttribute("aria-activedescendant");
    this.element.children[chosen]?.scrollIntoView({ block: "nearest" });
  }
}
