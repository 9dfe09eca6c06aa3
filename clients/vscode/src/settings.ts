import * as vscode from "vscode";
import { name } from "./protocol";

type Values = Record<string, unknown>;

const shared = ["model", "agent", "variant", "actions", "lenses", "edits", "mode", "suggestions", "budget", "maxTasks", "languageServers"];
const userOnly = ["bridge", "voice", "opencodePath", "opencodeUrl"];

/**
 * The settings that someone really set: VS Code's defaults would override lsp.jsonc. The workspace's and
 * each folder's go under keys of their own, where the server limits them as it does a project's file.
 */
export function settings(): Values {
  function collect(keys: string[], level: "globalValue" | "workspaceValue" | "workspaceFolderValue", folder?: vscode.Uri): Values {
    const config = vscode.workspace.getConfiguration(name, folder);
    return Object.fromEntries(keys.map((key) => [key, config.inspect(key)?.[level]] as const).filter(([, value]) => value !== undefined));
  }
  // A folder that is open by itself has the workspace's settings.
  const folders = vscode.workspace.workspaceFile ? (vscode.workspace.workspaceFolders ?? []) : [];
  return {
    ...collect([...shared, ...userOnly], "globalValue"),
    workspace: collect(shared, "workspaceValue"),
    folders: Object.fromEntries(folders.map(({ uri }) => [uri.fsPath, collect(shared, "workspaceFolderValue", uri)])),
  };
}

export function serverPath(context: vscode.ExtensionContext): string {
  const own = vscode.workspace.getConfiguration(name).inspect<string>("serverPath")?.globalValue;
  return own === undefined || own === "" ? context.asAbsolutePath(`server/${name}${process.platform === "win32" ? ".exe" : ""}`) : own;
}
