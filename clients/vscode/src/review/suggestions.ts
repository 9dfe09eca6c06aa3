import * as vscode from "vscode";
import { schemes } from "../layout";
import { name } from "../protocol";
import { type Highlights, setContext } from "./marks";

/** Draws an Edit that arrives as ghost text, and tells the keys for it and for the next edit when they apply. */
export function suggestedEdits(marks: Highlights): vscode.Disposable {
  function ghostAt(document: vscode.TextDocument, cursor: vscode.Position) {
    return marks.of(document).find(({ ghost }) => ghost?.position.line === cursor.line && ghost.position.character === cursor.character);
  }

  let wasAtGhost = false;
  function update(): void {
    const editor = vscode.window.activeTextEditor;
    const atGhost = Boolean(editor && ghostAt(editor.document, editor.selection.active));
    setContext("nextEdit", Boolean(editor && marks.of(editor.document).some(({ kind }) => kind === "suggestion")));
    setContext("atGhost", atGhost);
    if (atGhost && !wasAtGhost) void vscode.commands.executeCommand("editor.action.inlineSuggest.trigger");
    wasAtGhost = atGhost;
  }

  return vscode.Disposable.from(
    marks.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.window.onDidChangeTextEditorSelection(update),
    vscode.languages.registerInlineCompletionItemProvider(
      schemes.map((scheme) => ({ scheme })),
      {
        provideInlineCompletionItems(document, cursor) {
          const mark = ghostAt(document, cursor);
          const command = { title: "Keep", command: `${name}.keep`, arguments: [mark?.argument] };
          return mark?.ghost ? [new vscode.InlineCompletionItem(mark.ghost.text, new vscode.Range(cursor, cursor), command)] : [];
        },
      },
    ),
  );
}
