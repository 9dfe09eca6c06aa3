import * as vscode from "vscode";
import { notedLines } from "../notes";
import { name } from "../protocol";
import { blocks } from "./blocks";
import { inLine, type Words } from "./words";
import type { Mark, Marks } from "./protocol";

const colour = (id: string) => new vscode.ThemeColor(id);

function lineStyle(background: string | undefined, ruler: string): vscode.DecorationRenderOptions {
  return {
    isWholeLine: true,
    backgroundColor: background && colour(background),
    overviewRulerColor: colour(ruler),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  };
}

// The other kinds of mark show well enough as diagnostics.
const styles = {
  task: lineStyle("editor.rangeHighlightBackground", "editorOverviewRuler.rangeHighlightForeground"),
  added: lineStyle("diffEditor.insertedLineBackground", "editorOverviewRuler.addedForeground"),
  leaving: lineStyle("diffEditor.removedLineBackground", "editorOverviewRuler.modifiedForeground"),
  gap: lineStyle(undefined, "editorOverviewRuler.deletedForeground"),
  addedWords: { backgroundColor: colour("diffEditor.insertedTextBackground"), before: { backgroundColor: colour("diffEditor.removedTextBackground"), color: colour("descriptionForeground"), textDecoration: "line-through" } },
  leavingWords: { backgroundColor: colour("diffEditor.removedTextBackground"), textDecoration: "line-through", overviewRulerColor: colour("editorOverviewRuler.modifiedForeground"), after: { backgroundColor: colour("diffEditor.insertedTextBackground"), color: colour("editor.foreground") } },
} satisfies Record<string, vscode.DecorationRenderOptions>;

type Style = keyof typeof styles;

export interface Highlights {
  set: (marks: Marks) => void;
  clear: () => void;
  /** The marks of a document, as last sent. */
  of: (document: vscode.TextDocument) => Mark[];
  onDidChange: vscode.Event<void>;
}

/** Shows in place what a task works on, has changed or would change. */
export function highlights(context: vscode.ExtensionContext): Highlights {
  const byDocument = new Map<string, Marks>();
  const types = Object.entries(styles).map(([style, options]) => {
    const type = vscode.window.createTextEditorDecorationType({ rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed, ...options });
    return [style as Style, type] as const;
  });
  const showBlocks = blocks(context);
  const showNoted = notedLines(context);
  const changed = new vscode.EventEmitter<void>();

  function paint(editor: vscode.TextEditor): void {
    const { document } = editor;
    const sent = byDocument.get(document.uri.toString());
    // Until the marks of this version come, the editor moves the old ones along.
    if (sent?.marks?.length && sent.version !== document.version) return;
    const drawn = (sent?.marks ?? []).filter((mark) => !ghostAtCursor(editor, mark)).map((mark) => ({ mark, words: inLine(document, mark) }));
    const all = drawn.flatMap(({ mark, words }) => decorations(mark, words));
    for (const [style, type] of types) editor.setDecorations(type, all.filter(([own]) => own === style).map(([, options]) => options));
    showNoted(editor, sent?.marks ?? []);
    showBlocks(editor, drawn.map(({ mark, words }) => ({ mark, lines: words ? "" : (mark.added ?? mark.removed ?? "") })));
  }

  function repaint(uri?: string): void {
    for (const editor of vscode.window.visibleTextEditors) {
      if (!uri || editor.document.uri.toString() === uri) paint(editor);
    }
    changed.fire();
  }

  function noteHunks(): void {
    const editor = vscode.window.activeTextEditor;
    const marks = (editor && byDocument.get(editor.document.uri.toString())?.marks) ?? [];
    setContext("hasHunks", marks.some((mark) => mark.argument));
  }

  context.subscriptions.push(
    ...types.map(([, type]) => type),
    changed,
    changed.event(noteHunks),
    vscode.window.onDidChangeVisibleTextEditors(() => {
      repaint();
    }),
    vscode.window.onDidChangeActiveTextEditor(noteHunks),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
      if (byDocument.get(textEditor.document.uri.toString())?.marks?.some(({ ghost }) => ghost)) paint(textEditor);
    }),
  );

  return {
    set(marks) {
      const uri = vscode.Uri.parse(marks.uri).toString();
      byDocument.set(uri, marks);
      repaint(uri);
    },
    clear() {
      byDocument.clear();
      repaint();
    },
    of: (document) => byDocument.get(document.uri.toString())?.marks ?? [],
    onDidChange: changed.event,
  };
}

const contexts = new Map<string, unknown>();

/** Sets a key that package.json's `when` clauses read. It is called at each keystroke, so it sends only what has changed. */
export function setContext(key: string, value: unknown): void {
  if (contexts.get(key) === value) return;
  contexts.set(key, value);
  void vscode.commands.executeCommand("setContext", `${name}.${key}`, value);
}

/** VS Code shows ghost text only at the cursor, so away from it such a mark is drawn as any proposal is. */
export function ghostAtCursor({ selection }: vscode.TextEditor, { ghost }: Mark): boolean {
  return ghost?.position.line === selection.active.line && ghost.position.character === selection.active.character;
}

function decorations(mark: Mark, words: Words[] | undefined): [Style, vscode.DecorationOptions][] {
  const range = lines(mark);
  if (mark.kind === "task") return [["task", { range }]];
  if (mark.lines === undefined) return [];
  if (mark.lines === 0) return [["gap", { range }]];
  if (mark.added === undefined) {
    return [["added", { range }], ...(words ?? []).map(({ range, other }): [Style, vscode.DecorationOptions] => ["addedWords", { range, renderOptions: { before: { contentText: other } } }])];
  }
  return words?.map(({ range, other }) => ["leavingWords", { range, renderOptions: { after: { contentText: other } } }]) ?? [["leaving", { range }]];
}

// A range that ends at the start of a line leaves that line out.
function lines({ range: { start, end }, lines }: Mark): vscode.Range {
  const last = lines === undefined ? end.line - (end.character === 0 ? 1 : 0) : start.line + lines - 1;
  return new vscode.Range(start.line, 0, Math.max(start.line, last), 0);
}
