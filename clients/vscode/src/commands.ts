// The client library registers the server's commands under their own names. Lenses and code
// actions call them with a place; for the palette, menus and keys, it is added here.
import * as vscode from "vscode";
import type { ExecuteCommandSignature, LanguageClient } from "vscode-languageclient/node";
import { commitPlace } from "./commit";
import { isSecondClick } from "./double-click";
import { codeEditor } from "./layout";
import { type Arguments, name } from "./protocol";

const onSelection = ["explain", "refactor", "fix", "document", "edit", "tests", "agent", "review", "run", "more", "addToChat", "next", "previous", "nextEdit"];
const onLatest = ["cancel", "keep", "revert", "redo", "diff", "changes", "sendComments", "retry", "continue", "log", "summary", "answer", "dismiss", "chat"];
const onDiagnostics = ["fix", "addToChat"];

export async function execute(client: LanguageClient, command: string, [first]: unknown[], next: ExecuteCommandSignature): Promise<unknown> {
  const action = command.slice(name.length + 1);
  if (action === "commit") {
    const place = await commitPlace(first);
    return place && next(command, [place]);
  }
  // A menu passes its editor's resource; a key binding may pass an instruction.
  const resource = first instanceof vscode.Uri ? first : undefined;
  const given: Arguments = typeof first === "object" && !resource ? { ...first } : {};
  if (given.uri !== undefined || given.id !== undefined) return isSecondClick(command, given) ? undefined : next(command, [given]);
  if (onLatest.includes(action)) return next(command, given.instruction ? [given] : []);

  const editor = codeEditor();
  given.uri = editor?.document.uri.toString();
  if (editor && onSelection.includes(action)) given.range = client.code2ProtocolConverter.asRange(editor.selection);
  if (editor && onDiagnostics.includes(action)) given.diagnostics = await client.code2ProtocolConverter.asDiagnostics(diagnosticsAt(editor));
  return next(command, [given]);
}

/** What other servers and linters say about the selected lines. */
function diagnosticsAt({ document, selection }: vscode.TextEditor): vscode.Diagnostic[] {
  return vscode.languages
    .getDiagnostics(document.uri)
    .filter(({ source, range }) => source !== name && range.start.line <= selection.end.line && range.end.line >= selection.start.line);
}

/** Registers the palette entries that are one of the server's commands with other arguments. */
export function shortcuts(): vscode.Disposable[] {
  const run = (action: string, args: Arguments) => vscode.commands.executeCommand(`${name}.${action}`, args);
  return [
    vscode.commands.registerCommand(`${name}.askQuestion`, () => run("explain", { question: true })),
    vscode.commands.registerCommand(`${name}.reviewChanges`, () =>
      run("review", { uri: (codeEditor()?.document ?? vscode.workspace.workspaceFolders?.[0])?.uri.toString() ?? "" }),
    ),
  ];
}
