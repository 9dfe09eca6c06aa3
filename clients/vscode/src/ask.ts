import * as vscode from "vscode";
import { plain } from "./plain";
import type { Question } from "./protocol";

// VS Code cuts off what is longer, and nobody should allow a command that they have only half seen.
const fits = { notification: 300, quickPick: 80, buttons: 4 };
const proceed = "Answer…";

/** Puts the server's question to the user; null means that they dismissed it. */
export async function ask(question: Question, token: vscode.CancellationToken): Promise<string[] | null> {
  const { message } = question;
  const options = question.options ?? [];
  const buttonsDo = !question.multiple && !question.freeText && options.length <= fits.buttons;
  // Outside a dialog, line ends would show as spaces, and two commands as one.
  const line = plain(message.replace(/\r?\n/g, " ⏎ "));

  // A notification leaves the keyboard to someone who is typing.
  if (question.unprompted) {
    const whole = buttonsDo && line.length <= fits.notification;
    const picked = await vscode.window.showWarningMessage(line, ...(whole ? options : [proceed]));
    if (picked === undefined || token.isCancellationRequested) return null;
    if (whole) return [picked];
  }
  if (options.length === 0) {
    const typed = await vscode.window.showInputBox({ title: "OpenCode", prompt: line, password: question.secret, ignoreFocusOut: true }, token);
    return typed ? [typed] : null;
  }
  if (line.length > fits.quickPick) {
    const picked = await vscode.window.showWarningMessage("OpenCode asks", { modal: true, detail: message }, ...(buttonsDo ? options : [proceed]));
    if (picked === undefined) return null;
    if (buttonsDo) return [picked];
  }
  return pick(question, line, options, token);
}

function pick(question: Question, title: string, options: string[], token: vscode.CancellationToken): Promise<string[] | null> {
  if (token.isCancellationRequested) return Promise.resolve(null);
  const item = (answer: string) => ({ answer, label: plain(answer) });
  const items = options.map(item);
  const list = vscode.window.createQuickPick<ReturnType<typeof item>>();
  list.title = title;
  list.placeholder = question.freeText ? "Pick an answer, or type your own" : "Type to filter";
  list.canSelectMany = question.multiple ?? false;
  list.ignoreFocusOut = true;
  list.items = items;
  if (question.freeText) {
    list.onDidChangeValue((typed) => {
      const selected = list.selectedItems;
      const kept = [...new Set([...items, ...selected])];
      list.items = typed === "" || kept.some(({ answer }) => answer === typed) ? kept : [...kept, item(typed)];
      if (list.canSelectMany) list.selectedItems = selected;
    });
  }
  return new Promise((resolve) => {
    const withdrawn = token.onCancellationRequested(() => {
      list.hide();
    });
    list.onDidAccept(() => {
      const chosen = new Set((list.selectedItems.length > 0 ? list.selectedItems : list.activeItems).map(({ answer }) => answer));
      // Typed words that match no option are an answer, ticked or not.
      const typed = list.value.toLowerCase();
      if (question.freeText && list.canSelectMany && !options.some((option) => option.toLowerCase().includes(typed))) chosen.add(list.value);
      if (chosen.size === 0) return;
      resolve([...chosen]);
      list.hide();
    });
    list.onDidHide(() => {
      resolve(null);
      withdrawn.dispose();
      list.dispose();
    });
    list.show();
  });
}
