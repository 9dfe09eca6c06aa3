// A webview is told a theme's interface colours, but not those of its syntax. They are read from the theme's file.
import { parse } from "jsonc-parser/lib/esm/main.js";
import * as vscode from "vscode";

/** The TextMate scope behind each colour of view/markdown.css. */
const scopes = {
  keyword: "keyword.control",
  literal: "constant.language",
  type: "entity.name.type",
  function: "entity.name.function",
  string: "string.quoted",
  number: "constant.numeric",
  comment: "comment.line",
  attribute: "entity.other.attribute-name",
  tag: "entity.name.tag",
};

interface Rule {
  scope?: string | string[];
  settings?: { foreground?: string };
}

interface Manifest {
  contributes?: { themes?: { id?: string; label?: string; path: string }[] };
}

async function rulesIn(file: vscode.Uri, depth = 0): Promise<Rule[]> {
  const theme = parse(new TextDecoder().decode(await vscode.workspace.fs.readFile(file))) as { include?: string; tokenColors?: Rule[] | string };
  const inherited = theme.include && depth < 8 ? await rulesIn(vscode.Uri.joinPath(file, "..", theme.include), depth + 1) : [];
  return Array.isArray(theme.tokenColors) ? [...inherited, ...theme.tokenColors] : inherited;
}

// The longest selector wins, and of two the later.
function colourOf(scope: string, rules: Rule[]): string {
  let best = { length: 0, colour: "" };
  for (const { scope: selectors = [], settings } of rules) {
    for (const selector of [selectors].flat().flatMap((list) => list.trim().split(/\s*,\s*/))) {
      if (settings?.foreground && `${scope}.`.startsWith(`${selector}.`) && selector.length >= best.length) {
        best = { length: selector.length, colour: settings.foreground };
      }
    }
  }
  return best.colour;
}

/** Returns a theme's syntax colours. One is "" if it is not known, as when the theme is installed on the other side of a remote window. */
export async function syntaxColours(themeId: string): Promise<Record<string, string>> {
  const [file] = vscode.extensions.all.flatMap(({ extensionUri, packageJSON }) =>
    ((packageJSON as Manifest).contributes?.themes ?? [])
      .filter(({ id, label }) => (id ?? label) === themeId)
      .map(({ path }) => vscode.Uri.joinPath(extensionUri, path)),
  );
  const rules = file ? await rulesIn(file).catch(() => []) : [];
  return Object.fromEntries(Object.entries(scopes).map(([kind, scope]) => [kind, colourOf(scope, rules)]));
}
