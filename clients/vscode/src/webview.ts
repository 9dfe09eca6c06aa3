import * as vscode from "vscode";

/** Starts one of the scripts of the folder `view` in a webview, which can then load nothing but the extension's own files. */
export function loadScript(webview: vscode.Webview, extension: vscode.Uri, script: "page" | "conversation"): void {
  const out = vscode.Uri.joinPath(extension, "out");
  const url = (type: string) => webview.asWebviewUri(vscode.Uri.joinPath(out, `${script}.${type}`)).toString();
  const own = webview.cspSource;
  webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [out] };
  webview.html = `<!DOCTYPE html>
    <html lang="en">
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${own}; style-src ${own}; font-src ${own}; base-uri 'none'; form-action 'none'">
    <meta http-equiv="x-dns-prefetch-control" content="off">
    <link rel="stylesheet" href="${url("css")}">
    <script defer src="${url("js")}"></script>`;
}
