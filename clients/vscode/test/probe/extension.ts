// An extension for tests only. It starts gopls, as the Go extension would, and copies
// each buffer into the folder $PROBE_BUFFERS, since the screen shows only a part of it.
import { renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";

function write(name: string, text: string): void {
  const path = join(process.env.PROBE_BUFFERS ?? "", name);
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

function copy(document: vscode.TextDocument): void {
  if (!["file", "untitled"].includes(document.uri.scheme)) return;
  write(basename(document.fileName), document.getText());
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  vscode.workspace.textDocuments.forEach(copy);
  const gopls = new LanguageClient("gopls", { command: "gopls" }, {
    documentSelector: [{ scheme: "file", language: "go" }],
    revealOutputChannelOn: RevealOutputChannelOn.Never, // or each cancelled request is a toast
  });
  context.subscriptions.push(
    gopls,
    vscode.workspace.onDidOpenTextDocument(copy),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      copy(document);
    }),
  );
  await gopls.start();
}
