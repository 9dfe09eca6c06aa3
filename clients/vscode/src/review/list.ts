import * as vscode from "vscode";
import { plain } from "../plain";
import { name } from "../protocol";
import { setContext } from "./marks";
import type { Argument, Changes, Entry } from "./protocol";

/** A row of the list. Its buttons pass it to a command, which takes its argument. */
class Row extends vscode.TreeItem {
  readonly argument: Argument | undefined;

  constructor(
    entry: Partial<Entry> & { label: string },
    kind: string,
    icon: vscode.ThemeIcon | undefined,
    readonly children: Row[] = [],
  ) {
    super(plain(entry.label), children.length ? vscode.TreeItemCollapsibleState.Expanded : undefined);
    const uri = entry.uri === undefined ? undefined : vscode.Uri.parse(entry.uri);
    const at = entry.range?.start ?? entry.hunks?.[0]?.range?.start;
    this.argument = entry.argument;
    this.contextValue = kind;
    this.description = entry.detail;
    this.tooltip = entry.label;
    this.iconPath = icon;
    this.resourceUri = icon === vscode.ThemeIcon.File ? uri : undefined;
    if (uri) {
      const selection = at && new vscode.Range(at.line, at.character, at.line, at.character);
      this.command = { title: "Open", command: "vscode.open", arguments: [uri, { selection }] };
    }
  }
}

const severities = ["error", "warning", "info"];

function rows({ results, findings, comments }: Changes): Row[] {
  const icon = (id: string) => new vscode.ThemeIcon(id);
  const placed = (entry: Entry) => ({ ...entry, detail: `${entry.uri ? (vscode.Uri.parse(entry.uri).path.split("/").pop() ?? "") : ""}:${(entry.range?.start.line ?? 0) + 1}` });
  const group = (label: string, kind: string, id: string, children: Row[] = []) => (children.length ? [new Row({ label, detail: String(children.length) }, kind, icon(id), children)] : []);
  return [
    ...(results ?? []).map((result) => {
      const kind = result.kind ?? "change";
      const files = result.files?.map((file) => new Row(file, kind, vscode.ThemeIcon.File, file.hunks?.map((hunk) => new Row(hunk, `${kind} hunk`, undefined))));
      return new Row(result, kind, icon(kind === "proposal" ? "git-pull-request-draft" : "diff"), files);
    }),
    ...group("Your comments", "comments", "comment-discussion", comments?.map((comment) => new Row(placed(comment), "comment", icon("comment")))),
    ...group("Findings", "findings", "search", findings?.map((finding) => new Row(placed(finding), "finding", icon(severities[(finding.severity ?? 3) - 1] ?? "info")))),
  ];
}

/** Returns the handler that lists what waits for review in the side bar. */
export function changeList(context: vscode.ExtensionContext): (changes: Changes) => Promise<void> {
  let roots: Row[] = [];
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<Row>(`${name}.changeList`, {
    treeDataProvider: { onDidChangeTreeData: changed.event, getTreeItem: (row) => row, getChildren: (row) => row?.children ?? roots },
  });
  context.subscriptions.push(changed, view);

  return async (changes) => {
    roots = rows(changes);
    const value = (changes.results ?? []).flatMap(({ files }) => files ?? []).length + (changes.findings?.length ?? 0);
    view.badge = { value, tooltip: `${value} to review` };
    setContext("toReview", roots.length > 0);
    setContext("commented", Boolean(changes.comments?.length));
    changed.fire();
    if (changes.show && roots.length) await vscode.commands.executeCommand(`${name}.changeList.focus`);
    else if (changes.show) void vscode.window.showInformationMessage("Nothing waits for your review.");
  };
}
