import * as vscode from "vscode";
import type { Mark } from "./review/protocol";

/** Returns the function that colours the lines which the agent points at. Their note is one of review/blocks.ts. */
export function notedLines(context: vscode.ExtensionContext): (editor: vscode.TextEditor, marks: Mark[]) => void {
  const accent = new vscode.ThemeColor("editorInfo.foreground");
  const type = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.selectionHighlightBackground"),
    borderColor: accent,
    borderStyle: "solid",
    borderWidth: "0 0 0 3px",
    overviewRulerColor: accent,
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
  context.subscriptions.push(type);
  return (editor, marks) => {
    editor.setDecorations(type, marks.filter(({ kind }) => kind === "highlight").map(({ range: { start, end } }) => new vscode.Range(start.line, 0, end.line, end.character)));
  };
}
