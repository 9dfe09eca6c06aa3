// The source control box, which belongs to VS Code's own git extension.
import { realpath } from "node:fs/promises";
import * as vscode from "vscode";
import { codeEditor } from "./layout";
import type { Arguments, CommitBox } from "./protocol";

interface Repository {
  rootUri: vscode.Uri;
  inputBox: { value: string };
}

interface Git {
  enabled: boolean;
  getAPI(version: 1): { repositories: Repository[] };
}

async function repositories(): Promise<Repository[]> {
  const git = await vscode.extensions.getExtension<Git>("vscode.git")?.activate();
  return git?.enabled ? git.getAPI(1).repositories : [];
}

/** Returns the arguments of the commit command, or nothing if the user picks no repository. */
export async function commitPlace(first: unknown): Promise<Arguments | undefined> {
  // The source control view passes its repository, a lens its place, and a key binding maybe an instruction.
  const { rootUri } = (first ?? {}) as Partial<Repository>;
  if (rootUri) return { uri: rootUri.toString() };
  const given: Arguments = typeof first === "object" ? { ...first } : {};
  if (given.uri !== undefined) return given;
  const document = codeEditor()?.document;
  const roots = (await repositories()).map((repository) => repository.rootUri);
  if (document?.languageId === "git-commit" || roots.length === 0) return { ...given, uri: document?.uri.toString() };
  const items = roots.map((root) => ({ label: root.fsPath, root }));
  const picked = items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { title: "Write the commit message for which repository?" });
  return picked && { ...given, uri: picked.root.toString() };
}

export async function commitBox({ uri, was, text }: CommitBox): Promise<string | null> {
  const resolve = ({ fsPath }: vscode.Uri) => realpath(fsPath).catch(() => fsPath);
  const top = await resolve(vscode.Uri.parse(uri));
  for (const { rootUri, inputBox } of await repositories()) {
    if ((await resolve(rootUri)) !== top) continue;
    if (text !== undefined && inputBox.value === was) inputBox.value = text;
    return inputBox.value;
  }
  return null;
}
