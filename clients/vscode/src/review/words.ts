import * as vscode from "vscode";
import type { Mark } from "./protocol";

/** A part of a line, and what stands in its place on the other side of a hunk. */
export interface Words {
  range: vscode.Range;
  other: string;
}

// Past this many characters, two texts in one line are harder to read than one above the other.
const longest = 32;

/** Returns how a hunk's other side differs from the document, if it can be drawn within the lines. */
export function inLine(document: vscode.TextDocument, mark: Mark): Words[] | undefined {
  const others = (mark.added ?? mark.removed ?? "").split("\n").slice(0, -1);
  if (others.length !== mark.lines || mark.range.start.line + others.length > document.lineCount) return undefined;
  const found = others.map((other, i) => inOneLine(document.lineAt(mark.range.start.line + i), other));
  return found.every((words) => words !== undefined) ? found : undefined;
}

function inOneLine({ text, lineNumber }: vscode.TextLine, otherText: string): Words | undefined {
  const [own = [], others = []] = [text, otherText].map((line) => line.match(/[\p{L}\p{N}_]+|./gu) ?? []);
  let start = 0;
  for (; own.length && own[0] === others[0]; others.shift()) start += own.shift()?.length ?? 0;
  for (; own.length && own.at(-1) === others.at(-1); others.pop()) own.pop();
  const other = others.join("").replace(/\s/g, "\u00a0");
  return other.length > longest ? undefined : { range: new vscode.Range(lineNumber, start, lineNumber, start + own.join("").length), other };
}
