import * as vscode from "vscode";
import { codeEditor } from "../layout";
import { name } from "../protocol";
import { hunkInDiff } from "./diffs";
import type { Argument } from "./protocol";

// Each is one of the server's commands, given what the user points at: a row, a comment, a hunk of a diff, or the cursor's line.
const commands = {
  keepThis: "keep",
  applyThis: "keep",
  revertThis: "revert",
  discardThis: "revert",
  diffThis: "diff",
  commentThis: "comment",
  removeComment: "comment",
  fixFinding: "fix",
  dismissFinding: "dismiss",
};

/** Registers the commands of review's buttons and keys. */
export function reviewCommands(): vscode.Disposable[] {
  return Object.entries(commands).map(([own, command]) =>
    vscode.commands.registerCommand(`${name}.${own}`, async (pointed?: { argument?: Argument }) => {
      const inDiff = hunkInDiff();
      const argument = pointed?.argument ?? (inDiff === undefined ? cursor() : inDiff);
      if (argument) await vscode.commands.executeCommand(`${name}.${command}`, argument);
      else void vscode.window.showInformationMessage("There is no change at the cursor.");
    }),
  );
}

function cursor(): Argument | undefined {
  const editor = codeEditor();
  if (!editor) return undefined;
  const [start, end] = [editor.selection.start, editor.selection.end].map(({ line, character }) => ({ line, character }));
  return { uri: editor.document.uri.toString(), range: { start, end } };
}
