// Pasted and dropped images. In a message each is a mention from the server, which shows as a chip.
import { h, icon, labelled, patch } from "../dom";
import { announce, consume, post } from "./host";

const mention = /(?<=^|\s)@image:([\w-]+-[0-9a-f]{8})(?![\w-]) ?/g;
/** Enough of a file for the server to see that it is too large. */
const mostRead = 11 << 20;

/** Splits a message into its words and the keys of its images. */
export function withoutImages(message: string): [string, string[]] {
  const keys = [...message.matchAll(mention)].map(([, key = ""]) => key);
  return [keys.length > 0 ? message.replace(mention, "").trim() : message, keys];
}

export function chip(key: string, removable = false): HTMLElement {
  const name = key.slice(0, key.lastIndexOf("-"));
  return h("span.chip", { title: `Image: ${name}` }, icon("file-media"), h("span.title", {}, name),
    removable && h("button.quiet", { "data-do": "removeImage", "data-item": key, ...labelled(`Remove ${name}`) }, icon("close")));
}

/** The images of the message that is being written. */
export class Images {
  readonly element = h("div.chips");
  /** How many the server has yet to answer for. */
  pending = 0;
  private keys: string[] = [];

  constructor() {
    document.addEventListener("paste", (event) => {
      // A copied cell or paragraph comes with a picture of itself.
      if (!event.clipboardData?.types.includes("text/plain") || !event.clipboardData.types.includes("text/html")) this.take(event, [...(event.clipboardData?.files ?? [])]);
    });
    // VS Code would otherwise take the drag over, to open the file.
    for (const type of ["dragenter", "dragover"]) document.addEventListener(type, consume);
    document.addEventListener("drop", (event) => {
      const files = [...(event.dataTransfer?.files ?? [])];
      const uris = (event.dataTransfer?.getData("text/uri-list") ?? "").split(/\s+/).filter((uri) => /^(file|vscode-remote):/.test(uri));
      this.take(event, files.length > 0 ? files : uris);
    });
  }

  /** Returns a message with the mentions of the images. */
  after(words: string): string {
    return [words, this.keys.map((key) => `@image:${key}`).join(" ")].filter(Boolean).join("\n");
  }

  /** Shows the images of a message, and returns its words. */
  from(message: string): string {
    const [words, keys] = withoutImages(message);
    this.keys = [...new Set(keys)];
    patch(this.element, this.keys.map((key) => chip(key, true)));
    return words;
  }

  add(message: string): string {
    return this.from(this.after(message));
  }

  remove(key: string): void {
    this.keys = this.keys.filter((other) => other !== key);
    this.add("");
    announce("Image removed.");
  }

  private take(event: Event, all: (File | string)[]): void {
    if (all.length > 0) consume(event);
    for (const one of all) {
      this.pending++;
      if (typeof one === "string") {
        post({ type: "attach", uri: one });
        continue;
      }
      const reader = new FileReader();
      reader.onloadend = () => {
        const url = typeof reader.result === "string" ? reader.result : "";
        post({ type: "attach", name: one.name, data: url.split(",")[1] ?? "" });
      };
      reader.readAsDataURL(one.slice(0, mostRead));
    }
  }
}
