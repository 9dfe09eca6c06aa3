import * as vscode from "vscode";
import { plain } from "./plain";
import { name, type Question } from "./protocol";

// VS Code cuts off what is longer, and nobody should allow a command that they have only half seen.
const fits = { notification: 1000, quickPick: 80, buttons: 4 };
const proceed = "Answer…";
/** Runs with a choice's number. Its links and keys work only while a question is on screen. */
const choose = `${name}.chooseAnswer`;
/** The second half of a double click must not answer the next question. */
const unseenMs = 500;

/** Puts the server's question to the user; null means that they dismissed it. */
export async function ask(question: Question, token: vscode.CancellationToken): Promise<string[] | null> {
  const { message } = question;
  const options = question.options ?? [];
  const buttonsDo = !question.multiple && !question.freeText && options.length <= fits.buttons;
  const line = inOneLine(message);

  // A notification leaves the keyboard to someone who is typing.
  if (question.unprompted) {
    const direct = question.multiple ? [] : options;
    const all = question.freeText || direct.length === 0 ? [...direct, proceed] : direct;
    const text = laidOut(question, all);
    const whole = all.length <= fits.buttons && text.length <= fits.notification;
    const index = await notify(whole ? text : `${line.slice(0, 300)}…${lineBreak}${link(proceed, 0)}`, whole ? all : [proceed], token);
    if (index === undefined) return [];
    const picked = whole ? direct[index] : undefined;
    if (picked !== undefined) return [picked];
  }
  if (options.length === 0) {
    const typed = await vscode.window.showInputBox({ title: "OpenCode", prompt: line, password: question.secret, ignoreFocusOut: true }, token);
    return typed ? [typed] : null;
  }
  if (line.length > fits.quickPick) {
    // A plain no takes the place of the dialog's own Cancel.
    const buttons = buttonsDo ? options.map((title, i) => ({ title, isCloseAffordance: question.declines && i === 0 })) : [{ title: proceed }];
    const picked = (await vscode.window.showWarningMessage<vscode.MessageItem>("OpenCode asks", { modal: true, detail: message }, ...buttons))?.title;
    if (picked === undefined) return null;
    if (buttonsDo) return [picked];
  }
  return pick(question, line, options, token);
}

// Outside a dialog, line ends would show as spaces, and two commands as one.
function inOneLine(text: string): string {
  return plain(text.replace(/\r?\n/g, " ⏎ "));
}

/** A notification has no line ends. These wide spaces fill the rest of a line, and none carries over to the next. */
const lineBreak = "\u3000".repeat(28);

// The brackets around a key also keep an open one in the message from reaching into a link.
function link(choice: string, index: number): string {
  return `[Ctrl+K ${index + 1}] [${choice.replace(/[[\]\s]/g, " ")}](command:${choose}?${index + 1})`.replaceAll(" ", "\u00a0");
}

/** Returns a notification's text: what is asked, with a command on a line of its own, then the answers, then who asks. */
function laidOut({ message, task, command }: Question, choices: string[]): string {
  const named = task && message.startsWith(`${task}: `);
  const asked = named ? message.slice(task.length + 2) : message;
  const at = command ? asked.indexOf(`: ${command}`) : -1;
  const lines = command && at >= 0 ? [asked.slice(0, at + 1), command, asked.slice(at + 2 + command.length).trim().replaceAll("\n", " ")] : asked.split("\n");
  return [...lines.filter(Boolean).map(inOneLine), ...choices.map(link), ...(named ? [inOneLine(`— ${task}`)] : [])].join(lineBreak);
}

/**
 * Returns the index of the user's choice, or nothing if they cancel or the question is withdrawn.
 * It is shown as progress, the one kind of notification that stays in sight and that an extension can take back.
 */
function notify(title: string, choices: string[], withdrawn: vscode.CancellationToken): Thenable<number | undefined> {
  const shown = Date.now();
  const listeners: vscode.Disposable[] = [];
  const asking = (value: boolean) => void vscode.commands.executeCommand("setContext", `${name}.asking`, value);
  asking(true);
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(options, (_, cancelled) => new Promise<number | undefined>((resolve) => {
    function end(index?: number): void {
      for (const listener of listeners) listener.dispose();
      asking(false);
      resolve(index);
    }
    const chosen = (number: number) => {
      if (number - 1 in choices && Date.now() - shown > unseenMs) end(number - 1);
    };
    const givenUp = () => {
      end();
    };
    listeners.push(vscode.commands.registerCommand(choose, chosen), withdrawn.onCancellationRequested(givenUp), cancelled.onCancellationRequested(givenUp));
  }));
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
