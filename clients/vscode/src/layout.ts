// Code stays in its column; pages, diffs and conversations share the one beside it.
import * as vscode from "vscode";
import { name } from "./protocol";

export const schemes = ["file", "untitled"];

export function isConversation(uri: vscode.Uri): boolean {
  return uri.path.endsWith(".opencode.md");
}

/** The editor that a command means, even while a page or a conversation has the focus. */
export function codeEditor(): vscode.TextEditor | undefined {
  return [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (editor) => editor && schemes.includes(editor.document.uri.scheme) && !isConversation(editor.document.uri),
  );
}

export function sideColumn(): vscode.ViewColumn {
  const side = vscode.window.tabGroups.all.find(({ activeTab }) => {
    const input = activeTab?.input;
    if (input instanceof vscode.TabInputText) return isConversation(input.uri);
    if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === name;
    return input instanceof vscode.TabInputWebview && input.viewType.endsWith(`${name}.page`);
  });
  return side?.viewColumn ?? vscode.ViewColumn.Beside;
}

export async function showDocument(uri: vscode.Uri, selection: vscode.Range | undefined, takeFocus: boolean): Promise<void> {
  const viewColumn = isConversation(uri) ? sideColumn() : codeEditor()?.viewColumn;
  await vscode.window.showTextDocument(uri, { viewColumn, selection, preserveFocus: !takeFocus, preview: false });
}

// The view lags behind a stream, so this many lines short of the end still counts as being there.
const slack = 3;

/** Keeps the end of a conversation in view while it grows, unless the user has scrolled away. */
export function followConversations(): vscode.Disposable {
  return vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
    if (!isConversation(document.uri) || contentChanges.length === 0) return;
    const added = contentChanges.reduce((lines, { text, range }) => lines + text.split("\n").length - 1 - (range.end.line - range.start.line), 0);
    const end = document.lineAt(document.lineCount - 1).range.end;
    for (const editor of vscode.window.visibleTextEditors) {
      const lastSeen = editor.visibleRanges.at(-1)?.end.line ?? 0;
      if (editor.document === document && lastSeen + slack >= end.line - added) editor.revealRange(new vscode.Range(end, end));
    }
  });
}
