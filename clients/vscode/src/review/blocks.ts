// VS Code's stable API has one way to put lines between those of a document: a comment thread.
// package.json changes the default of comments.openView, or the first of them would open the Comments panel.
import * as vscode from "vscode";
import { name } from "../protocol";
import type { Mark } from "./protocol";

/** A hunk, with the lines of its other side that are not drawn otherwise. */
export interface Block {
  mark: Mark;
  lines: string;
}

/** Returns the function that shows, at an editor's hunks, their removed or proposed lines and the user's comments, and at its highlights their notes. */
export function blocks(context: vscode.ExtensionContext): (editor: vscode.TextEditor, all: Block[]) => void {
  const controller = vscode.comments.createCommentController(name, "OpenCode");
  const byDocument = new Map<string, Map<string, vscode.CommentThread>>();
  context.subscriptions.push(controller);

  return ({ document, options }, all) => {
    const before = byDocument.get(document.uri.toString()) ?? new Map<string, vscode.CommentThread>();
    const now = new Map<string, vscode.CommentThread>();
    for (const { mark, lines } of all) {
      const note = noteOf(mark);
      if (!lines && !note && !mark.comments?.length) continue;
      // A thread hangs below its line. What was removed goes above the hunk, and what is proposed below it.
      const below = mark.added === undefined && lines ? 0 : (mark.lines ?? (note ? mark.range.end.line - mark.range.start.line + 1 : 1));
      const line = Math.min(Math.max(0, mark.range.start.line + below - 1), document.lineCount - 1);
      const range = new vscode.Range(line, 0, line, 0);
      let key = JSON.stringify([mark.argument, lines, mark.comments, note]);
      while (now.has(key)) key += "+"; // highlights may say the same
      const thread = before.get(key) ?? newThread(controller, document.uri, range, { mark, lines: lines.replaceAll("\t", " ".repeat(Number(options.tabSize))) });
      if (!thread.range.isEqual(range)) thread.range = range;
      now.set(key, thread);
    }
    for (const [key, thread] of before) {
      if (!now.has(key)) thread.dispose();
    }
    byDocument.set(document.uri.toString(), now);
  };
}

const noteOf = (mark: Mark) => (mark.kind === "highlight" ? mark.label : "");

function newThread(controller: vscode.CommentController, uri: vscode.Uri, range: vscode.Range, { mark, lines }: Block): vscode.CommentThread {
  const mode = vscode.CommentMode.Preview;
  const comments: vscode.Comment[] = (mark.comments ?? []).map(({ text, argument }) => ({ mode, author: { name: "You" }, label: "not sent yet", body: text, contextValue: "comment", argument }));
  if (noteOf(mark)) comments.push({ mode, author: { name: "" }, body: mark.label });
  if (lines) comments.unshift({ mode, author: { name: "" }, body: coloured(lines, mark.added !== undefined) });
  return Object.assign(controller.createCommentThread(uri, range, comments), {
    label: lines ? (mark.added === undefined ? "Removed by OpenCode" : mark.label) : noteOf(mark) ? "OpenCode's note" : "Your comments",
    canReply: false,
    collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
  });
}

// A fenced block would keep the colours of the theme that it was drawn in. The sign and its spaces are about as wide as the editor's gutter.
function coloured(lines: string, added: boolean): vscode.MarkdownString {
  const [sign, text, back] = added ? ["+", "added", "inserted"] : ["-", "deleted", "removed"];
  const style = `color:var(--vscode-gitDecoration-${text}ResourceForeground);background-color:var(--vscode-diffEditor-${back}LineBackground);`;
  const escaped = (line: string) => line.replace(/[^\p{L}\p{N}]/gu, (other) => `&#${other.codePointAt(0) ?? 0};`);
  const html = withoutBlankEnds(lines).map((line) => `<code><span style="${style}">${escaped(`${sign}     ${line}`)}</span></code>`).join("<br>");
  return Object.assign(new vscode.MarkdownString(`<div>${html}</div>`), { supportHtml: true });
}

/** Returns whole lines one by one. Blank ones at either end are not worth their room. */
export function withoutBlankEnds(lines: string): string[] {
  return lines.replace(/^\s*\n/, "").trimEnd().split("\n");
}
