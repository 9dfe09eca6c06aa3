import * as vscode from "vscode";
import { sideColumn } from "./layout";
import { type Diff, name } from "./protocol";

/** Returns the handler that shows a change or a proposal in VS Code's own diff editor. */
export function diffs(context: vscode.ExtensionContext): (diff: Diff) => Promise<void> {
  const texts = new Map<string, string>();
  let count = 0;
  context.subscriptions.push(
    vscode.workspace.registerTextDocumentContentProvider(name, { provideTextDocumentContent: (uri) => texts.get(uri.query) }),
  );

  function document(fileName: string, text: string): vscode.Uri {
    const query = String(++count);
    texts.set(query, text);
    return vscode.Uri.from({ scheme: name, path: fileName.replace(/^\/*/, "/"), query });
  }

  return async ({ title, files }) => {
    const sides = files.map((file) => [vscode.Uri.parse(file.uri), document(file.name, file.before), document(file.name, file.after)] as const);
    const [first] = sides;
    if (first && sides.length === 1) {
      // Beside the code, whose lenses keep or revert what the diff shows.
      await vscode.commands.executeCommand("vscode.diff", first[1], first[2], title, { viewColumn: sideColumn() });
    } else {
      await vscode.commands.executeCommand("vscode.changes", title, sides);
    }
  };
}
