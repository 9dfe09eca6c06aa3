import * as vscode from "vscode";
import { notedLines } from "../notes";
import { name } from "../protocol";
import { type Block, blocks, withoutBlankEnds } from "./blocks";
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

const removedText = { backgroundColor: colour("diffEditor.removedTextBackground"), color: colour("descriptionForeground"), textDecoration: "line-through" };
// Outlined, since it is not in the file yet.
const proposedText = { backgroundColor: colour("diffEditor.insertedTextBackground"), color: colour("editor.foreground"), fontStyle: "italic", border: "1px dashed", borderColor: colour("gitDecoration.addedResourceForeground") };

// The other kinds of mark show well enough as diagnostics.
const styles = {
  task: lineStyle("editor.rangeHighlightBackground", "editorOverviewRuler.rangeHighlightForeground"),
  added: lineStyle("diffEditor.insertedLineBackground", "editorOverviewRuler.addedForeground"),
  leaving: lineStyle("diffEditor.removedLineBackground", "editorOverviewRuler.modifiedForeground"),
  gap: lineStyle(undefined, "editorOverviewRuler.deletedForeground"),
  addedWords: { backgroundColor: colour("diffEditor.insertedTextBackground"), before: removedText },
  leavingWords: { backgroundColor: colour("diffEditor.removedTextBackground"), textDecoration: "line-through", overviewRulerColor: colour("editorOverviewRuler.modifiedForeground"), after: proposedText },
  removedBeside: { after: { ...removedText, margin: "0 0 0 3ch" } },
  proposedBeside: { after: { ...proposedText, margin: "0 0 0 3ch" } },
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
    const others = drawn.map(({ mark, words }) => ({ mark, lines: words ? "" : (mark.added ?? mark.removed ?? "") }));
    // A change's green would make a proposal on the same lines look applied.
    const proposed = drawn.filter(({ mark }) => mark.added !== undefined && mark.lines).map(({ mark }) => lines(mark));
    const isFree = (line: number) => !proposed.some(({ start, end }) => start.line <= line && line <= end.line);
    const all = drawn.flatMap(({ mark, words }) => decorations(mark, words, isFree));
    if (document.uri.scheme === "vscode-notebook-cell") all.push(...others.flatMap((block) => beside(document, block)));
    for (const [style, type] of types) editor.setDecorations(type, all.filter(([own]) => own === style).map(([, options]) => options));
    showNoted(editor, sent?.marks ?? []);
    showBlocks(editor, others);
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

function decorations(mark: Mark, words: Words[] | undefined, isFree: (line: number) => boolean): [Style, vscode.DecorationOptions][] {
  const range = lines(mark);
  if (mark.kind === "task") return [["task", { range }]];
  if (mark.lines === undefined) return [];
  if (mark.lines === 0) return [["gap", { range }]];
  // A gap keeps the old words and the new from reading as one.
  const text = ({ range, other }: Words, margin: string) => (other ? { contentText: other, margin: range.isEmpty ? undefined : margin } : undefined);
  if (mark.added === undefined) {
    const free = Array.from({ length: mark.lines }, (_, i) => range.start.line + i).filter(isFree);
    return [
      ...free.map((line): [Style, vscode.DecorationOptions] => ["added", { range: new vscode.Range(line, 0, line, 0) }]),
      ...(words ?? []).filter(({ range }) => isFree(range.start.line)).map((word): [Style, vscode.DecorationOptions] => ["addedWords", { range: word.range, renderOptions: { before: text(word, "0 0.7ch 0 0") } }]),
    ];
  }
  return words?.map((word) => ["leavingWords", { range: word.range, renderOptions: { after: text(word, "0 0 0 0.7ch") } }]) ?? [["leaving", { range }]];
}

/** A notebook's cell shows no comment threads. There a hunk's other side stands at the ends of its lines, and whole in their hover. */
function beside(document: vscode.TextDocument, { mark, lines: other }: Block): [Style, vscode.DecorationOptions][] {
  if (!other) return [];
  const removed = mark.added === undefined;
  const all = withoutBlankEnds(other).map((line) => line.trim());
  const rows = Math.min(all.length, Math.max(1, mark.lines ?? 0));
  const hoverMessage = new vscode.MarkdownString(removed ? "Removed by OpenCode:" : "Proposed by OpenCode:").appendCodeblock(other.trimEnd(), document.languageId);
  return all.slice(0, rows).map((line, i) => {
    const { range } = document.lineAt(Math.min(mark.range.start.line + i, document.lineCount - 1));
    const contentText = i < rows - 1 ? line : all.slice(i).join(" ⏎ ");
    return [removed ? "removedBeside" : "proposedBeside", { range, hoverMessage, renderOptions: { after: { contentText } } }];
  });
}

// A range that ends at the start of a line leaves that line out.
function lines({ range: { start, end }, lines }: Mark): vscode.Range {
  const last = lines === undefined ? end.line - (end.character === 0 ? 1 : 0) : start.line + lines - 1;
  return new vscode.Range(start.line, 0, Math.max(start.line, last), 0);
}
