// Code stays in its column; pages, diffs and conversations share the one beside it.
import * as vscode from "vscode";
import { name } from "./protocol";

export const schemes = ["file", "untitled", "vscode-notebook-cell"];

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

/** Keeps the end of a conversation in view while it grows, except from a scroll up until the user is back at the end. */
export function followConversations(): vscode.Disposable {
  const views = new WeakMap<vscode.TextEditor, { top: vscode.Position; away: boolean }>();
  return vscode.Disposable.from(
    vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor, visibleRanges: [view] }) => {
      if (!view || !isConversation(textEditor.document.uri)) return;
      const before = views.get(textEditor) ?? { top: view.start, away: false };
      const atEnd = view.end.line >= textEditor.document.lineCount - 1;
      views.set(textEditor, { top: view.start, away: !atEnd && (before.away || view.start.isBefore(before.top)) });
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (!isConversation(document.uri) || contentChanges.length === 0) return;
      const { end } = document.lineAt(document.lineCount - 1).range;
      for (const editor of vscode.window.visibleTextEditors) {
        if (editor.document === document && !views.get(editor)?.away) editor.revealRange(new vscode.Range(end, end));
      }
    }),
  );
}
