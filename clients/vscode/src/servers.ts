// Passes the server's questions on to the language features of VS Code's other extensions.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { name, type ServerReply, type ServerRequest } from "./protocol";

/** After an edit, diagnostics are read once they have changed and then rested, or else after the limit. */
const restMs = 300;
const limitMs = 3000;

const range = ({ start, end }: vscode.Range) => ({
  start: { line: start.line, character: start.character },
  end: { line: end.line, character: end.character },
});

const location = (at: vscode.Location | vscode.LocationLink) =>
  "uri" in at ? { uri: at.uri.toString(), range: range(at.range) } : { uri: at.targetUri.toString(), range: range(at.targetSelectionRange ?? at.targetRange) };

// VS Code counts severities and kinds of symbol from 0, and LSP from 1.
const diagnostics = (uri: vscode.Uri) =>
  vscode.languages
    .getDiagnostics(uri)
    .filter(({ source }) => source !== name)
    .map((d) => ({ range: range(d.range), severity: d.severity + 1, code: typeof d.code === "object" ? d.code.value : d.code, message: d.message }));

function symbol(s: vscode.DocumentSymbol | vscode.SymbolInformation): unknown {
  const where = "selectionRange" in s ? { selectionRange: range(s.selectionRange), children: s.children.map(symbol) } : { location: location(s.location) };
  return { name: s.name, kind: s.kind + 1, ...where };
}

async function provide<T>(provider: string, ...args: unknown[]): Promise<T[]> {
  return (await vscode.commands.executeCommand<T[] | undefined>(`vscode.execute${provider}Provider`, ...args)) ?? [];
}

/** Returns the handler of the server's requests. */
export function servers(context: vscode.ExtensionContext): (request: ServerRequest) => Promise<ServerReply | null> {
  let lastEdit = 0;
  /** What each file had when it was last asked about, which was before the edit. */
  const reported = new Map<string, string>();
  context.subscriptions.push(
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (reported.has(document.uri.toString()) && contentChanges.length > 0) lastEdit = Date.now();
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => reported.delete(uri.toString())),
  );

  async function settle(uri: vscode.Uri, since: number): Promise<void> {
    let last = reported.get(uri.toString()) ?? "[]";
    for (let until = since + limitMs; Date.now() < until; ) {
      await sleep(50);
      const now = JSON.stringify(diagnostics(uri));
      if (now !== last) [last, until] = [now, Math.min(since + limitMs, Date.now() + restMs)];
    }
  }

  async function answer({ method, params, edited }: ServerRequest, uri: vscode.Uri, wasOpen: boolean): Promise<unknown> {
    const at = new vscode.Position(params.position?.line ?? 0, params.position?.character ?? 0);
    switch (method) {
      case "textDocument/diagnostic": {
        if (edited || !wasOpen) await settle(uri, wasOpen ? lastEdit : Date.now());
        const items = diagnostics(uri);
        reported.set(uri.toString(), JSON.stringify(items));
        return { items };
      }
      case "textDocument/definition":
        return (await provide<vscode.Location | vscode.LocationLink>("Definition", uri, at)).map(location);
      case "textDocument/references":
        return (await provide<vscode.Location>("Reference", uri, at)).map(location);
      case "textDocument/hover": {
        const hovers = await provide<{ contents: (string | { value: string })[] }>("Hover", uri, at);
        return { contents: hovers.flatMap(({ contents }) => contents.map((part) => (typeof part === "string" ? part : part.value))) };
      }
      case "textDocument/documentSymbol":
        return (await provide<vscode.DocumentSymbol | vscode.SymbolInformation>("DocumentSymbol", uri)).map(symbol);
      case "workspace/symbol":
        return (await provide<vscode.SymbolInformation>("WorkspaceSymbol", params.query)).map(symbol);
      case "textDocument/rename": {
        const edit = await vscode.commands.executeCommand<vscode.WorkspaceEdit | undefined>("vscode.executeDocumentRenameProvider", uri, at, params.newName);
        const files = (edit?.entries() ?? []).map(([file, edits]) => [file.toString(), edits.map((e) => ({ range: range(e.range), newText: e.newText }))] as const);
        return { changes: Object.fromEntries(files) };
      }
      default:
        throw new Error(`${method} is not passed on`);
    }
  }

  return async (request) => {
    const server = "VS Code";
    try {
      const uri = vscode.Uri.parse(request.params.textDocument.uri);
      const wasOpen = vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
      await vscode.workspace.openTextDocument(uri);
      // VS Code does not say which files have a server, but one that has shows an outline, once it has loaded.
      if ((await provide("DocumentSymbol", uri)).length === 0 && diagnostics(uri).length === 0 && !request.edited) return null;
      return { server, result: await answer(request, uri, wasOpen) };
    } catch (error) {
      return { server, error: error instanceof Error ? error.message : String(error) };
    }
  };
}
