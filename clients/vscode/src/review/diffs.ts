import * as vscode from "vscode";
import { sideColumn } from "../layout";
import { name } from "../protocol";
import { setContext } from "./marks";
import type { Argument, Diff, Lines } from "./protocol";

type Side = "before" | "after";

const shown = new Map<string, Diff>();

/** Each side of each file is a document, whose URI says which. */
function sideURI(diff: Diff, file: { uri: string; name: string }, side: Side): vscode.Uri {
  return vscode.Uri.from({ scheme: name, path: file.name.replace(/^\/*/, "/"), query: new URLSearchParams({ id: diff.id, file: file.uri, side }).toString() });
}

function sideOf(uri: vscode.Uri | undefined) {
  const query = new URLSearchParams(uri?.scheme === name ? uri.query : "");
  const diff = shown.get(query.get("id") ?? "");
  return { diff, file: diff?.files?.find((file) => file.uri === query.get("file")), side: query.get("side") as Side };
}

/** The diff in the active tab. Its editor becomes the active one only once it has had the keyboard. */
function activeDiff(): Diff | undefined {
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  return tab && [...shown.values()].find((diff) => isTabOf(diff, tab));
}

/** Returns the hunk at the cursor if that is in a diff of ours: null where there is none. */
export function hunkInDiff(): Argument | null | undefined {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const modified = input instanceof vscode.TabInputTextDiff ? input.modified.toString() : undefined;
  const editor = vscode.window.activeTextEditor ?? vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === modified);
  const { diff, file, side } = sideOf(editor?.document.uri);
  if (!editor || !diff) return activeDiff() && null;
  const cursor = editor.selection.active.line;
  const holds = ({ line, lines }: Lines) => (lines === 0 ? cursor === line - 1 || cursor === line : line <= cursor && cursor < line + lines);
  return file?.hunks?.find((hunk) => holds(hunk[side]))?.argument ?? null;
}

/** Returns the handler that shows a change or a proposal in VS Code's own diff editor, and keeps that up to date. */
export function diffs(context: vscode.ExtensionContext): (diff: Diff) => Promise<void> {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  const noteDiff = () => {
    setContext("inDiff", (sideOf(vscode.window.activeTextEditor?.document.uri).diff ?? activeDiff())?.kind);
  };
  context.subscriptions.push(
    changed,
    vscode.workspace.registerTextDocumentContentProvider(name, {
      onDidChange: changed.event,
      provideTextDocumentContent(uri) {
        const { file, side } = sideOf(uri);
        return file?.[side] ?? "";
      },
    }),
    vscode.window.onDidChangeActiveTextEditor(noteDiff),
    vscode.window.tabGroups.onDidChangeTabs(noteDiff),
    vscode.window.tabGroups.onDidChangeTabGroups(noteDiff),
  );

  return async (diff) => {
    shown.set(diff.id, diff);
    for (const { uri } of vscode.workspace.textDocuments) {
      if (sideOf(uri).diff === diff) changed.fire(uri);
    }
    const sides = (diff.files ?? []).map((file) => [vscode.Uri.parse(file.uri), sideURI(diff, file, "before"), sideURI(diff, file, "after")] as const);
    const [first] = sides;
    if (!first) {
      await vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).filter((tab) => isTabOf(diff, tab)));
      shown.delete(diff.id);
    } else if (diff.show && sides.length === 1) {
      await vscode.commands.executeCommand("vscode.diff", first[1], first[2], diff.title, { viewColumn: sideColumn() });
    } else if (diff.show) {
      await vscode.commands.executeCommand("vscode.changes", diff.title, sides);
    }
  };
}

// The stable API tells nothing of a tab with several files but its label.
function isTabOf(diff: Diff, { input, label }: vscode.Tab): boolean {
  return input instanceof vscode.TabInputTextDiff ? sideOf(input.modified).diff === diff : label.startsWith(`${diff.title} (`);
}
