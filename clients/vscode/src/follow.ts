import * as vscode from "vscode";
import { type LanguageClient, State } from "vscode-languageclient/node";
import { name } from "./protocol";

/** Reports the selection for as long as the server says that OpenCode's terminal follows it. */
export function follow(client: LanguageClient): void {
  let watching: vscode.Disposable | undefined;

  function report(): void {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme !== "file") return;
    const convert = client.code2ProtocolConverter;
    const params = { textDocument: convert.asTextDocumentIdentifier(editor.document), range: convert.asRange(editor.selection) };
    client.sendNotification(`${name}/selection`, params).catch(() => undefined); // the server has stopped
  }

  client.onNotification(`${name}/follow`, ({ on }: { on: boolean }) => {
    watching?.dispose();
    if (!on) return;
    watching = vscode.Disposable.from(vscode.window.onDidChangeTextEditorSelection(report), vscode.window.onDidChangeActiveTextEditor(report));
    report();
  });
  client.onDidChangeState(({ newState }) => {
    if (newState === State.Stopped) watching?.dispose();
  });
}
