import * as vscode from "vscode";
import { name } from "./protocol";

type Values = Record<string, unknown>;

const shared = ["model", "agent", "variant", "actions", "lenses", "edits", "mode", "suggestions", "budget", "maxTasks", "languageServers"];
const userOnly = ["bridge", "opencodePath", "opencodeUrl"];

/**
 * The settings that someone really set: VS Code's defaults would override lsp.jsonc.
 * The workspace's go under a key of their own, where the server limits them as it does a project's file.
 */
export function settings(scope?: vscode.Uri): Values {
  const config = vscode.workspace.getConfiguration(name, scope);
  const collect = (keys: string[], level: "globalValue" | "workspaceValue" | "workspaceFolderValue"): Values =>
    Object.fromEntries(keys.map((key) => [key, config.inspect(key)?.[level]] as const).filter(([, value]) => value !== undefined));
  return {
    ...collect([...shared, ...userOnly], "globalValue"),
    workspace: { ...collect(shared, "workspaceValue"), ...collect(shared, "workspaceFolderValue") },
  };
}

export function serverPath(context: vscode.ExtensionContext): string {
  const own = vscode.workspace.getConfiguration(name).inspect<string>("serverPath")?.globalValue;
  return own === undefined || own === "" ? context.asAbsolutePath(`server/${name}${process.platform === "win32" ? ".exe" : ""}`) : own;
}
