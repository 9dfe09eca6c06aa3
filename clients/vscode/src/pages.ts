import * as vscode from "vscode";
import { sideColumn } from "./layout";
import { name, type Page } from "./protocol";
import { loadScript } from "./webview";

/** Returns the handler that shows pages, such as logs, as rendered Markdown, each in a webview of its own. */
export function pages(context: vscode.ExtensionContext): (page: Page) => void {
  // A page's text outlives its panel, since the server may show it again.
  const texts = new Map<string, string>();
  const panels = new Map<string, vscode.WebviewPanel>();

  function open({ id, title }: Page): void {
    // Only the status has the button for MCP servers.
    const type = id === "status" ? `status.${name}.page` : `${name}.page`;
    const panel = vscode.window.createWebviewPanel(type, title, { viewColumn: sideColumn(), preserveFocus: true }, { enableFindWidget: true });
    const { webview } = panel;
    loadScript(webview, context.extensionUri, "page");
    // The view loads afresh each time that its tab comes to the front.
    webview.onDidReceiveMessage(() => webview.postMessage({ text: texts.get(id), replace: true }));
    panel.onDidDispose(() => panels.delete(id));
    panels.set(id, panel);
  }

  return (page) => {
    texts.set(page.id, (page.replace ? "" : (texts.get(page.id) ?? "")) + page.text);
    const panel = panels.get(page.id);
    if (!panel) {
      if (page.show) open(page);
      return;
    }
    panel.title = page.title || panel.title;
    if (panel.visible) void panel.webview.postMessage(page);
    else if (page.show) panel.reveal(panel.viewColumn, true);
  };
}
