import * as vscode from "vscode";
import type { Mark } from "./review/protocol";

/** Returns the function that draws the lines which the agent points at, each with its note after the first. */
export function notes(context: vscode.ExtensionContext): (editor: vscode.TextEditor, marks: Mark[]) => void {
  const accent = new vscode.ThemeColor("editorInfo.foreground");
  const lines = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.hoverHighlightBackground"),
    overviewRulerColor: accent,
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
  const note = vscode.window.createTextEditorDecorationType({ after: { color: accent, fontStyle: "italic", margin: "0 0 0 2em" } });
  context.subscriptions.push(lines, note);

  return (editor, marks) => {
    const own = marks.filter(({ kind }) => kind === "highlight");
    // A long note runs out of the window, so the hover has it too.
    editor.setDecorations(lines, own.map(({ range: { start, end }, label }) => ({
      range: new vscode.Range(start.line, start.character, end.line, end.character),
      hoverMessage: new vscode.MarkdownString().appendText(label),
    })));
    editor.setDecorations(note, own.map(({ range: { start }, label }) => {
      const end = editor.document.validatePosition(new vscode.Position(start.line, Number.MAX_SAFE_INTEGER));
      return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: label } } };
    }));
  };
}
