// VS Code reads [label](command:…) as a link in notifications and prompts, and $(name) as an icon.
// The server's messages quote models and shell commands, which must show in full and run nothing.
import * as vscode from "vscode";
import { Message, type MessageStrategy, MessageType } from "vscode-languageclient";

export function plain(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

// Progress shares the status bar, and a long line would push the other items out.
function clip(progress: string): string {
  return progress.replace(/^(.{40}).{2,}$/su, "$1…");
}

interface Shown {
  type?: MessageType;
  title?: string;
  message?: string;
  value?: Shown;
}

/** A notification with no button is cut to one line, of about this many characters. */
const oneLine = 55;

function showWhole({ type, message = "" }: Shown): void {
  const show = type === MessageType.Error ? "showErrorMessage" : type === MessageType.Warning ? "showWarningMessage" : "showInformationMessage";
  void vscode.window[show](message, "Close");
}

const shown = ["window/showMessage", "window/showMessageRequest", "$/progress"];

/** Makes plain the messages that the client library shows by itself. */
export const plainMessages: MessageStrategy = {
  handleMessage(message, next) {
    if ((Message.isNotification(message) || Message.isRequest(message)) && shown.includes(message.method)) {
      const params = message.params as Shown;
      const texts = params.value ?? params;
      texts.title &&= plain(texts.title);
      texts.message &&= plain(params.value ? clip(texts.message) : texts.message);
      if (message.method === "window/showMessage" && (params.message?.length ?? 0) > oneLine) {
        showWhole(params);
        return;
      }
    }
    return next(message);
  },
};
