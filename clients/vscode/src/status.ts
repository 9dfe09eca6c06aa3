import * as vscode from "vscode";
import { plain } from "./plain";
import { name, type Status } from "./protocol";

export const idle: Status = { running: 0, questions: 0, proposals: 0, activity: "", verdict: "", model: "", otherModels: [], cost: 0 };

const ackMs = 8000;

interface StatusBar {
  showStatus: (status: Status | "stopped") => void;
  /** Shows for a moment what a command has done, in place of the verdict. */
  acknowledge: (ack: { message: string }) => void;
}

/** Shows the server's status, or its absence, in the status bar. */
export function statusBar(context: vscode.ExtensionContext): StatusBar {
  // Far to the right, since a crowded bar drops the items in its middle.
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 0);
  item.name = "OpenCode";
  // The verdict stays until the next task, as a notification does not.
  const outcome = vscode.window.createStatusBarItem("verdict", vscode.StatusBarAlignment.Left, -1);
  outcome.name = "OpenCode's Latest Task";
  context.subscriptions.push(item, outcome);

  // A click leads to whatever needs the user most.
  function show(text: string, tooltip: string, command: string): void {
    item.text = text;
    item.tooltip = tooltip;
    item.command = `${name}.${command}`;
    item.backgroundColor = command === "answer" || command === "dictate" ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  }

  let latest = idle;
  let ack: { message: string; timer: NodeJS.Timeout } | undefined;

  function showOutcome(message?: string): void {
    clearTimeout(ack?.timer);
    ack = message === undefined ? undefined : { message, timer: setTimeout(showOutcome, ackMs) };
    const line = (message ?? latest.verdict).split("\n", 1).join("").replaceAll("`", "");
    outcome.text = `$(${ack ? "check" : "comment"}) ${plain(line.replace(/^(.{66}).{2,}$/u, "$1…"))}`;
    outcome.tooltip = message ?? `${latest.activity}\nClick to read the summary.`;
    outcome.command = ack ? undefined : `${name}.summary`;
    if (line) outcome.show();
    else outcome.hide();
  }

  function showStatus(status: Status | "stopped"): void {
    const before = latest;
    latest = status === "stopped" ? idle : status;
    if (!ack || (latest.verdict && latest.activity !== before.activity)) showOutcome();
    if (status === "stopped") {
      show("$(circle-slash) OpenCode", "The server is not running. Click to start it.", "restart");
      return;
    }
    if (status.recording) {
      show("$(record) Recording", "Click to stop, and add your words to the message.", "dictate");
      return;
    }
    const { running, questions, proposals, activity, model, otherModels, cost } = status;
    const parts = [
      running ? `$(loading~spin) ${running} running` : "$(sparkle) OpenCode",
      counted(questions, "question"),
      counted(proposals, "proposal"),
      model && plain(model.slice(model.lastIndexOf("/") + 1)) + (otherModels.length > 0 ? ` +${otherModels.length}` : ""),
      cost && `$${cost.toFixed(cost < 0.01 ? 4 : 2)}`,
    ];
    show(parts.filter(Boolean).join(" · "), [activity, model && `Model: ${model}`, ...otherModels].filter(Boolean).join("\n") || "Show OpenCode's status", questions ? "answer" : "status");
  }

  return {
    showStatus,
    acknowledge({ message }) {
      showOutcome(message);
    },
  };
}

function counted(count: number, noun: string): string {
  return count ? `${count} ${noun}${count === 1 ? "" : "s"}` : "";
}
