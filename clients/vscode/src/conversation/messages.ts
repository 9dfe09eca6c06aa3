// What the extension and the conversation's webview say to each other. Both import this file.
import type { AttachParams, Completion, Offer, Session, Update } from "../conversation-protocol";

export type ToView =
  /** Another conversation is in view, or none, with what was typed in its box. Its items follow. */
  | { type: "open"; id: string | undefined; unsent: string }
  | { type: "update"; update: Update }
  | { type: "server"; running: boolean }
  | { type: "completions"; text: string; offset: number; found: Completion[] }
  | { type: "sessions"; query: string; found: Session[]; error?: string }
  /** The answer to an "attach". It is empty if that was refused. */
  | { type: "attached"; mention: string }
  | { type: "colours"; id: string; colours: Record<string, string> }
  | { type: "focus" | "send" | "history" | "sessionsChanged" };

export type FromView =
  | { type: "run"; offer: Offer }
  /** With no offer, the message starts a conversation. */
  | { type: "send"; text: string; offer: Offer | undefined }
  | { type: "typed"; id: string | undefined; text: string }
  | { type: "complete"; text: string; offset: number }
  | { type: "sessions"; query: string }
  | { type: "listing"; shown: boolean }
  | { type: "menu"; offers: Offer[] }
  | ({ type: "attach" } & AttachParams)
  | { type: "copy"; text: string }
  | { type: "theme"; id: string }
  | { type: "ready" | "new" | "begin" | "restart" | "dictate" };

/** Returns an input box's text with more on a line of its own. */
export function withInserted(text: string, more: string): string {
  return text === "" || text.endsWith("\n") ? text + more : `${text}\n${more}`;
}
