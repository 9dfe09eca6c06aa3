import type { FromView } from "../../src/conversation/messages";
import { h } from "../dom";

declare function acquireVsCodeApi(): { postMessage(message: FromView): void };

const api = acquireVsCodeApi();

export function post(message: FromView): void {
  api.postMessage(message);
}

/** A stream would drown a screen reader, so the transcript is silent and this says what matters. */
export const announcer = h("div.unseen", { role: "status" });

export function announce(text: string): void {
  announcer.textContent = text;
}

/** Handles a key here alone. VS Code would otherwise run its own binding too. */
export function consume(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

export const dollars = (cost: number) => `$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2)}`;
