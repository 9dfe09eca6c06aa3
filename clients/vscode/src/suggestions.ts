// Ghost text comes through the client library. This adds the sign in the status bar, and enables the key that asks for one.
import * as vscode from "vscode";
import { name } from "./protocol";

export interface Suggestions {
  mode: "" | "manual" | "auto";
  paused: boolean;
  sign: string;
  detail: string;
}

/** Returns the handler that shows that suggestions are on; with no status, they are not. */
export function suggestionSign(context: vscode.ExtensionContext): (status?: Suggestions) => void {
  // The last item that a crowded bar drops, since nothing else shows that code is being sent.
  const item = vscode.window.createStatusBarItem("suggestions", vscode.StatusBarAlignment.Right, -1);
  item.name = "OpenCode Suggestions";
  item.command = `${name}.suggestions`;
  context.subscriptions.push(item);
  let on = false;

  return (status) => {
    if (on !== Boolean(status?.mode)) void vscode.commands.executeCommand("setContext", `${name}.suggesting`, (on = !on));
    if (!status?.mode) {
      item.hide();
      return;
    }
    item.text = `$(${status.paused ? "debug-pause" : "lightbulb"}) ${status.sign}`;
    item.tooltip = `${status.detail}\nClick to turn them off.`;
    item.show();
  };
}
