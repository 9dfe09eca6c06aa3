import * as vscode from "vscode";
import type { Marks } from "./protocol";

// Each kind's background, and its colour in the scroll bar. The other kinds show well enough as diagnostics.
const colours = {
  change: ["diffEditor.insertedLineBackground", "editorOverviewRuler.addedForeground"],
  task: ["editor.rangeHighlightBackground", "editorOverviewRuler.rangeHighlightForeground"],
  proposal: ["merge.incomingContentBackground", "editorOverviewRuler.modifiedForeground"],
} as const;

/** Highlights the lines that a task works on, has changed or would change. */
export function highlights(context: vscode.ExtensionContext): { set: (marks: Marks) => void; clear: () => void } {
  const byDocument = new Map<string, Marks["marks"]>();
  const styles = Object.entries(colours).map(([kind, [background, ruler]]) => ({
    kind,
    type: vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: new vscode.ThemeColor(background),
      overviewRulerColor: new vscode.ThemeColor(ruler),
      overviewRulerLane: vscode.OverviewRulerLane.Left,
    }),
  }));

  function paint(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const marks = byDocument.get(editor.document.uri.toString()) ?? [];
      for (const { kind, type } of styles) {
        editor.setDecorations(type, marks.filter((mark) => mark.kind === kind).map(lines));
      }
    }
  }
  context.subscriptions.push(...styles.map(({ type }) => type), vscode.window.onDidChangeVisibleTextEditors(paint));

  return {
    set({ uri, marks }) {
      byDocument.set(vscode.Uri.parse(uri).toString(), marks);
      paint();
    },
    clear() {
      byDocument.clear();
      paint();
    },
  };
}

// A range that ends at the start of a line leaves that line out.
function lines({ range: { start, end } }: NonNullable<Marks["marks"]>[number]): vscode.Range {
  return new vscode.Range(start.line, 0, end.character === 0 ? Math.max(start.line, end.line - 1) : end.line, 0);
}
