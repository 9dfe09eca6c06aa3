import type { Offer, Session } from "../../src/conversation-protocol";
import { h, icon, offerButton, patch, runs, spinner } from "../dom";
import { consume, dollars, post } from "./host";

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const units = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]] as const;

function ago(time: string): string {
  const since = Date.now() - Date.parse(time);
  const [unit, length] = units.find(([, ms]) => since >= ms) ?? [];
  return unit ? relative.format(-Math.floor(since / length), unit) : "just now";
}

function tool(offer: Offer, of: string): HTMLElement {
  const name = offer.command.endsWith(".renameSession") ? "edit" : offer.command.endsWith(".deleteSession") && "trash";
  return name ? h("button.quiet", { ...runs(offer), title: offer.title, "aria-label": `${offer.title} ${of}` }, icon(name)) : offerButton(offer, "quiet");
}

function row({ title, updated, cost, running, open, offers }: Session): HTMLElement {
  return h("li", {},
    h("button.quiet.session", { ...runs(open), title },
      h("span.title", {}, title), h("span.note", {}, running && spinner(), running ? "running" : ago(updated), cost > 0 && ` · ${dollars(cost)}`)),
    ...offers.map((offer) => tool(offer, title)));
}

/** The workspace's conversations, to search, open, rename and delete. */
export class History {
  private readonly search = h("input", { type: "search", placeholder: "Search conversations", "aria-label": "Search conversations" }) as HTMLInputElement;
  private readonly list = h("ul", { "aria-label": "Conversations" });
  private readonly note = h("p.note", { role: "status" });
  readonly element = h("div.history", { hidden: "" }, this.search, this.note, this.list);
  private timer?: number;

  constructor(close: () => void) {
    this.search.addEventListener("input", () => {
      this.refresh();
    });
    this.element.addEventListener("keydown", (event) => {
      const stops = [this.search, ...this.list.querySelectorAll<HTMLElement>(".session")];
      const at = stops.findIndex((stop) => stop === event.target || stop.closest("li")?.contains(event.target as Node));
      if (event.isComposing) return;
      if (event.key === "Escape") close();
      else if (event.key === "ArrowDown" || event.key === "ArrowUp") stops[at + (event.key === "ArrowUp" ? -1 : 1)]?.focus();
      else if (event.key === "Enter" && at === 0) stops[1]?.click();
      else return;
      consume(event);
    });
  }

  get shown(): boolean {
    return !this.element.hidden;
  }

  set shown(shown: boolean) {
    this.element.hidden = !shown;
    if (!shown) return;
    this.search.value = "";
    this.note.textContent = "Loading…";
    this.list.replaceChildren();
    this.focus();
    this.refresh();
  }

  focus(): void {
    this.search.focus();
  }

  /** Asks for the list again, at most a few times a second. */
  refresh(): void {
    if (!this.shown) return;
    this.timer ??= window.setTimeout(() => {
      this.timer = undefined;
      post({ type: "sessions", query: this.search.value });
    }, 150);
  }

  receive(query: string, found: Session[], error?: string): void {
    if (query !== this.search.value) return;
    this.note.textContent = error ?? (found.length > 0 ? "" : query ? "No conversation matches." : "No conversations yet.");
    patch(this.list, found.map(row));
  }
}
