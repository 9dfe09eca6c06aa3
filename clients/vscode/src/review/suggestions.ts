import * as vscode from "vscode";
import { name } from "../protocol";
import { ghostAtCursor, type Highlights, setContext } from "./marks";

/** Says when the keys apply for the next edit and for an Edit's ghost text, and points to a next edit from the cursor. */
export function suggestedEdits(marks: Highlights): vscode.Disposable {
  const hint = vscode.window.createTextEditorDecorationType({ after: { color: new vscode.ThemeColor("editorGhostText.foreground"), fontStyle: "italic", margin: "0 0 0 3ch" } });
  let hinted: vscode.TextEditor | undefined;
  let ghost: object | undefined;

  function update(): void {
    const editor = vscode.window.activeTextEditor;
    const all = editor ? marks.of(editor.document) : [];
    const [next, before] = [all.find(({ kind }) => kind === "suggestion"), ghost];
    ghost = editor && all.find((mark) => ghostAtCursor(editor, mark))?.argument;
    setContext("nextEdit", Boolean(next));
    setContext("atGhost", Boolean(ghost));
    // The server answers with the Edit's text.
    if (ghost && !before) void vscode.commands.executeCommand("editor.action.inlineSuggest.trigger");
    if (before && !ghost) void vscode.commands.executeCommand("editor.action.inlineSuggest.hide");

    hinted?.setDecorations(hint, []);
    hinted = next && editor;
    if (!next || !editor) return;
    const { lineNumber, range } = editor.document.lineAt(editor.selection.active);
    const there = next.range.start.line <= lineNumber && lineNumber <= next.range.end.line;
    const contentText = there ? "Tab takes this edit, Esc drops it" : `Tab: next edit, on line ${next.range.start.line + 1}`;
    editor.setDecorations(hint, [{ range: new vscode.Range(range.end, range.end), renderOptions: { after: { contentText } } }]);
  }

  return vscode.Disposable.from(
    hint,
    marks.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.window.onDidChangeTextEditorSelection(update),
    vscode.commands.registerCommand(`${name}.takeGhost`, () => ghost && vscode.commands.executeCommand(`${name}.keep`, ghost)),
    vscode.commands.registerCommand(`${name}.dropGhost`, () => ghost && vscode.commands.executeCommand(`${name}.revert`, ghost)),
  );
}
