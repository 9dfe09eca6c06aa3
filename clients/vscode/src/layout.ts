// Code stays in its column; pages and diffs share the one beside it.
import * as vscode from "vscode";
import { name, type Places } from "./protocol";

export const schemes = ["file", "untitled", "vscode-notebook-cell"];

/** The editor that a command means, even while a page or a conversation has the focus. */
export function codeEditor(): vscode.TextEditor | undefined {
  return [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find((editor) => editor && schemes.includes(editor.document.uri.scheme));
}

/** Whether any of those lines are on screen. */
export function showsLines({ uri, first = 0, last = 0 }: Places): boolean {
  const editors = vscode.window.visibleTextEditors.filter(({ document }) => uri !== undefined && document.uri.toString() === vscode.Uri.parse(uri).toString());
  return editors.some(({ visibleRanges }) => visibleRanges.some(({ start, end }) => start.line <= last && first <= end.line));
}

export function sideColumn(): vscode.ViewColumn {
  const side = vscode.window.tabGroups.all.find(({ activeTab }) => {
    const input = activeTab?.input;
    if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === name;
    return input instanceof vscode.TabInputWebview && input.viewType.endsWith(`${name}.page`);
  });
  return side?.viewColumn ?? vscode.ViewColumn.Beside;
}

export async function showDocument(uri: vscode.Uri, selection: vscode.Range | undefined, takeFocus: boolean): Promise<void> {
  await vscode.window.showTextDocument(uri, { viewColumn: codeEditor()?.viewColumn, selection, preserveFocus: !takeFocus, preview: false });
}
