import { withInserted } from "../../src/conversation/messages";
import type { Header, Offer } from "../../src/conversation-protocol";
import { h, icon, labelled, offerButton, patch, runs, spinner } from "../dom";
import { Completions } from "./completions";
import { consume, dollars, post } from "./host";
import { Images } from "./images";

const sendKeys = ["Enter", "Alt+Enter"];
const isStop = ({ command }: Offer) => command.endsWith(".cancel");
const isSelectAll = (event: KeyboardEvent) => event.key === "a" && !event.altKey && (navigator.userAgent.includes("Mac") ? event.metaKey : event.ctrlKey);
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function picker(what: string, name: string, offer: Offer, label = offer.title): HTMLElement {
  return h("button.quiet.picker", { ...runs(offer), ...labelled(`${what}: ${offer.title}`), "aria-haspopup": "listbox" }, icon(name), h("span.title", {}, label));
}

function usage({ cost, context, contextLimit }: Header): HTMLElement {
  const share = contextLimit > 0 || context === 0 ? `${Math.ceil((100 * context) / (contextLimit || 1))}%` : compact.format(context);
  const tokens = `${context.toLocaleString("en")}${contextLimit > 0 ? ` of ${contextLimit.toLocaleString("en")}` : ""} tokens of context`;
  return h("span.usage", { title: `${tokens}; ${dollars(cost)} spent in this conversation` }, `${share} context · ${dollars(cost)}`);
}

interface Neighbours {
  sent(): void;
  /** The up arrow in an empty box. It returns a message to edit, or "" if it has done something else. */
  up(): string;
}

/** The input box, with all that must stay in sight around it. */
export class Composer {
  private readonly box = h("textarea", { rows: "1", "aria-label": "Message to OpenCode" }) as HTMLTextAreaElement;
  readonly completions = new Completions(this.box);
  private readonly status = h("div.status");
  private readonly images = new Images();
  private readonly dictation = h("div.status.dictation", { role: "status" });
  private readonly ways = h("div.ways");
  private readonly choices = h("div.choices");
  readonly element = h("div.composer", {}, this.status, this.dictation, h("div.field", {}, this.completions.element, this.images.element, this.box, this.ways), this.choices);
  private id?: string;
  private header?: Header;
  private serverRuns = true;
  /** The way in which to send once the images have arrived. */
  private sendLater?: number;

  constructor(private readonly neighbours: Neighbours) {
    this.box.addEventListener("input", () => {
      this.typed();
    });
    this.box.addEventListener("keydown", (event) => {
      this.press(event);
    });
    // A conversation has a model, an agent and a mode, which the user may want to pick before sending.
    this.box.addEventListener("focus", () => {
      if (this.id === undefined) post({ type: "begin" });
    });
    // Also when it comes back from hiding, where it cannot be measured.
    new ResizeObserver(() => requestAnimationFrame(() => {
      this.fit();
    })).observe(this.ways);
    this.draw();
  }

  open(id: string | undefined, unsent: string): void {
    // A key may still be on its way to the extension when the first conversation arrives.
    const typedOn = this.id === undefined && this.box.value !== "" && this.box.value.startsWith(unsent);
    [this.id, this.header] = [id, undefined];
    this.sendLater = undefined;
    if (typedOn) this.typed();
    else this.set(unsent);
    this.draw();
  }

  show(header: Header): void {
    this.header = header;
    this.draw();
  }

  showServer(running: boolean): void {
    this.serverRuns = running;
    this.draw();
  }

  focus(): void {
    this.box.focus();
  }

  insert(text: string): void {
    this.set(this.images.after(withInserted(this.box.value, text)));
  }

  attached(mention: string): void {
    const words = this.images.add(mention);
    const way = this.sendLater;
    if (words !== "") this.write(`${words} `);
    this.images.pending--;
    this.sendLater = undefined;
    this.focus();
    this.typed();
    if (mention !== "" && way !== undefined) this.send(way);
  }

  removeImage(key: string): void {
    this.images.remove(key);
    this.focus();
    this.typed();
  }

  /** Types a word at the cursor. */
  write(word: string): void {
    const { value, selectionStart, selectionEnd } = this.box;
    this.focus();
    this.box.setRangeText(/\S/.test(value[selectionStart - 1] ?? "") ? ` ${word}` : word, selectionStart, selectionEnd, "end");
    this.box.dispatchEvent(new Event("input"));
  }

  /** Sends the box's text in one of the header's ways, or in the usual one. */
  send(way = 0): void {
    const text = this.images.after(this.box.value);
    this.focus();
    if (this.images.pending > 0) {
      this.sendLater = way;
      return;
    }
    // A conversation whose header has not come would be taken for none.
    if (text.trim() === "" || !this.serverRuns || (this.id !== undefined && !this.header)) return;
    this.set("");
    post({ type: "send", text, offer: this.header?.send[way] ?? this.header?.send[0] });
    this.neighbours.sent();
  }

  private set(text: string): void {
    this.box.value = this.images.from(text);
    this.completions.show([]);
    this.typed();
  }

  private typed(): void {
    const text = this.images.after(this.box.value);
    post({ type: "typed", id: this.id, text });
    this.element.classList.toggle("written", text.trim() !== "");
    this.fit();
  }

  private fit(): void {
    this.box.style.height = "auto";
    if (this.box.scrollHeight > 0) this.box.style.height = `${this.box.scrollHeight}px`;
  }

  private press(event: KeyboardEvent): void {
    if (event.isComposing || this.completions.press(event)) return;
    const stop = (this.header?.dictation ?? this.header)?.offers?.find(isStop);
    if (event.key === "Enter" && !event.shiftKey) this.send(event.altKey ? 1 : 0);
    else if (event.key === "Escape" && stop && !event.repeat) post({ type: "run", offer: stop });
    else if (event.key === "ArrowUp" && this.box.value === "") this.insert(this.neighbours.up());
    else if (isSelectAll(event)) this.box.select(); // VS Code would do it a moment later, over what is typed next
    else return;
    consume(event);
  }

  private draw(): void {
    const { header } = this;
    const busy = header !== undefined && header.state !== "idle";
    const send = header?.send.map(({ title }) => title) ?? ["Send"];
    this.box.placeholder = header?.state === "waiting" ? "Answer above, or write here" : busy ? "Add a message while it works" : "Ask, or describe a change";
    patch(this.status, this.serverRuns
      ? [
          h("span.activity", {}, header?.state === "running" && spinner(), header?.state === "running" && h("span.title", {}, header.activity ?? "Working")),
          ...(header?.offers ?? []).map((offer) => (isStop(offer)
            ? h("button.secondary", { ...runs(offer), title: `${offer.title} (Escape)` }, icon("debug-stop"), offer.title)
            : offerButton(offer))),
        ]
      : [h("span.activity", {}, "The server is not running."), h("button.secondary", { "data-do": "restart" }, "Restart")]);
    const dictation = this.serverRuns ? header?.dictation : undefined;
    const recording = dictation?.state === "recording";
    patch(this.dictation, dictation
      ? [
          h("span.activity", {}, recording ? icon("record") : spinner(), h("span.title", {}, recording ? "Recording" : "Transcribing")),
          ...dictation.offers.map((offer) => (isStop(offer) ? h("button.quiet", { ...runs(offer), ...labelled(`${offer.title} (Escape)`) }, icon("close")) : offerButton(offer))),
        ]
      : []);
    patch(this.ways, [
      h("button.quiet", { "data-do": "mention", ...labelled("Add a file or a symbol") }, icon("mention")),
      h("button.quiet", { "data-do": "dictate", ...labelled("Dictate"), "aria-pressed": String(recording) }, icon(recording ? "mic-filled" : "mic")),
      ...send.map((title, i) => h(i === 0 ? "button.primary" : "button.quiet", { "data-do": "send", "data-item": String(i), title: sendKeys[i], "aria-keyshortcuts": sendKeys[i] }, title)).reverse(),
    ]);
    patch(this.choices, header
      ? [
          picker("Model", "sparkle", header.model, header.model.title.slice(header.model.title.lastIndexOf("/") + 1)),
          picker("Agent", "hubot", header.agent, `${header.agent.title} agent`),
          picker("Mode", "shield", header.mode, `${header.mode.title} mode`),
          h("div.figures", {}, h("span.title", { title: `Tools: ${header.tools}` }, header.tools), usage(header)),
        ]
      : []);
  }
}
