import type { Item, Update } from "../../src/conversation-protocol";
import { h, icon, patch, spinner } from "../dom";
import { isKnown, isStep, ItemView } from "./items";
import { Scroller } from "./scroller";

/** The least time between two drawings of a stream, in milliseconds. */
const pause = 40;

const welcome = () =>
  h("div.welcome", {}, icon("comment-discussion"), h("p", {}, "Ask about your code, or describe a change."),
    h("p.hint", {}, h("kbd", {}, "@"), " adds a file or a symbol"), h("p.hint", {}, h("kbd", {}, "/"), " runs a command"));

/** The turns of a conversation. Steps in a row share one fold, which closes when the reply moves on. */
export class Transcript {
  private readonly list = h("div.items");
  readonly scroller = new Scroller(h("div.transcript", { role: "log", "aria-live": "off", "aria-label": "Conversation", tabindex: "0" }, this.list, welcome()));
  readonly element = this.scroller.element;
  private readonly views = new Map<string, ItemView>();
  private pending: Update[] = [];
  private timer?: number;
  private nextDrawing = 0;

  text(id: string): string {
    return this.views.get(id)?.item.text ?? "";
  }

  /** The user's last message, and what was said in reply. */
  lastTurn(): { asked: string; said: string } {
    const items = [...this.views.values()].map(({ item }) => item).filter((item) => !item.parent && !isStep(item));
    const start = items.findLastIndex(({ kind }) => kind === "user");
    return { asked: items[start]?.text ?? "", said: items.slice(start + 1).map(({ text }) => text).join("\n") };
  }

  update(update: Update): void {
    this.pending.push(update);
    this.timer ??= window.setTimeout(() => {
      const began = performance.now();
      this.flush();
      // A slow drawing leaves most of the time to the user's typing.
      this.nextDrawing = performance.now() + Math.max(pause, 4 * (performance.now() - began));
    }, this.nextDrawing - performance.now());
  }

  /** Draws now what has arrived. */
  flush(): void {
    const updates = this.pending;
    clearTimeout(this.timer);
    [this.pending, this.timer] = [[], undefined];
    this.scroller.around((following) => {
      const changed = new Set(updates.flatMap((update) => this.apply(update, following)));
      for (const view of changed) view.draw();
      for (const group of new Set([...changed].map(({ element }) => element.parentElement))) {
        if (group?.matches(".steps")) summarise(group);
      }
    });
    if (updates.some(({ reset }) => reset)) this.scroller.toEnd();
  }

  private apply({ reset, remove = [], items = [], append = [] }: Update, following: boolean): ItemView[] {
    if (reset) {
      this.views.clear();
      this.list.replaceChildren();
    }
    for (const id of remove) this.remove(id);
    const changed = items.filter(isKnown).map((item) => this.put(item, following || reset === true));
    for (const addition of append) {
      const view = this.views.get(addition.id);
      view?.append(addition);
      if (view) changed.push(view);
    }
    return changed;
  }

  private remove(id: string): void {
    const element = this.views.get(id)?.element;
    const group = element?.parentElement;
    element?.remove();
    this.views.delete(id);
    if (!group?.matches(".steps")) return;
    if (group.querySelector(".step")) summarise(group);
    else group.remove();
  }

  private put(item: Item, mayFold: boolean): ItemView {
    const old = this.views.get(item.id);
    if (old?.item.kind === item.kind) {
      old.replace(item);
      return old;
    }
    const view = new ItemView(item);
    const list = this.views.get(item.parent ?? "")?.children ?? this.list;
    const last = list.lastElementChild;
    const group = last instanceof HTMLDetailsElement ? last : undefined;
    this.views.set(item.id, view);
    if (old) old.element.replaceWith(view.element);
    else if (isStep(item)) (group ?? list.appendChild(h("details.steps", { open: "" }, h("summary")))).append(view.element);
    else list.append(view.element);
    if (group && !old && !isStep(item) && mayFold && group.childElementCount > 2 && !group.matches(":focus-within, :has(.step[open])")) group.open = false;
    return view;
  }
}

function summarise(group: HTMLElement): void {
  const count = (state = "") => group.querySelectorAll(`:scope > .step${state && `[data-state=${state}]`}`).length;
  const trouble = [count("failed") && `${count("failed")} failed`, count("rejected") && `${count("rejected")} not allowed`].filter(Boolean).join(", ");
  const summary = group.firstElementChild;
  if (summary) patch(summary, [count("running") ? spinner() : icon("tools"), h("span.title", {}, `${count()} steps`), trouble !== "" && h("span.state", {}, `· ${trouble}`), icon("chevron-right")]);
  if (count() === 1) group.setAttribute("open", "");
}
