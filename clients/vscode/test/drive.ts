// A remote control for VS Code in Chromium, used by test/editors/vscode_test.go.
// Usage: node drive.js CHROMIUM TIMEOUT_MS. Each line of input is a step, ["name", "argument", …],
// and is answered by one line, {"result": […]} or {"error": "…"}.
import { createInterface } from "node:readline";
import { chromium, type Locator, type Page } from "playwright-core";

type Step = (...args: string[]) => Promise<unknown>;

// Nothing here may reach the network.
const flags = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

function steps(page: Page): Record<string, Step> {
  const quickInput = page.locator(".quick-input-widget");

  // The list is filtered after the keys, so wait for the row before taking it.
  async function pick(typed: string, label: string): Promise<void> {
    await quickInput.locator(".quick-input-box input").fill(typed);
    await quickInput.locator(".monaco-list-row .label-name").getByText(label).first().click();
  }

  // A selector that starts with "view >> " or "page >> " looks in a webview, whose content is in a frame within a frame.
  function find(selector: string, text = ""): Locator {
    const [, kind, inner = ""] = /^(view|page) >> (.*)$/s.exec(selector) ?? [];
    const purpose = '[src*="purpose=webviewView"]';
    const frame = page.frameLocator(`iframe.webview${kind === "view" ? purpose : `:not(${purpose})`}:visible`).frameLocator("#active-frame");
    return (kind ? frame.locator(inner) : page.locator(selector)).filter({ hasText: text });
  }
  const first = (selector = "", text = "") => find(selector, text).filter({ visible: true }).first();

  // Frames come and go as tabs change, so a failure there only means that there is nothing to read yet.
  async function read(selector: string, found: Locator): Promise<string[]> {
    const texts = await found.allInnerTexts().catch((error: unknown) => {
      if (/^(view|page) >> /.test(selector)) return [];
      throw error;
    });
    // Editors draw a space as a no-break space, and src/plain.ts adds zero-width ones.
    return texts.map((text) => text.replaceAll("\u00a0", " ").replaceAll("\u200b", ""));
  }

  return {
    async load(url = "") {
      await page.goto(url);
      await page.locator(".monaco-workbench .statusbar-item").first().waitFor();
    },
    // VS Code builds some parts of an editor, ghost text among them, once the page is idle or 5 s have passed,
    // and they miss the keys before that. Callbacks run in order, so this one comes after those.
    idle: () => page.evaluate("new Promise((done) => requestIdleCallback(done, { timeout: 5000 }))"),
    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
    },
    type: (text = "") => page.keyboard.type(text, { delay: 20 }),
    click: (selector, text) => first(selector, text).click(),
    doubleClick: (selector, text) => first(selector, text).dblclick(),
    hover: (selector, text) => first(selector, text).hover(),
    async wheel(selector, pixels) {
      await first(selector).hover();
      await page.mouse.wheel(0, Number(pixels));
    },
    // Lenses are not in the page in the order of their lines.
    async lens(title = "", line = "") {
      await page.locator(`.codelens-decoration a:text-is("${title}"):above(.view-line:has-text("${line}"), 10)`).first().click();
    },
    pick: (typed = "", label = typed) => pick(typed, label),
    async palette(title = "") {
      await page.keyboard.press("F1");
      await pick(`>${title}`, title);
    },
    async input(text = "") {
      await quickInput.locator(".quick-input-box input").fill(text);
      await page.keyboard.press("Enter");
    },
    texts: (selector = "") => read(selector, find(selector).filter({ visible: true })),
    // Like texts, but also of what is hidden.
    all: (selector = "") => read(selector, find(selector)),
    // The value of a JavaScript expression, in which `it` is the first element that the selector finds.
    async evaluate(selector = "", expression = "") {
      // eslint-disable-next-line @typescript-eslint/no-implied-eval -- Playwright sends only its source
      return [String(await find(selector).first().evaluate(new Function("it", `return ${expression}`) as () => unknown))];
    },
    async theme(theme = "") {
      await page.emulateMedia({ colorScheme: theme === "light" ? "light" : "dark" });
      await page.locator(`.monaco-workbench.${theme === "light" ? "vs" : "vs-dark"}`).waitFor();
      for (const frame of page.frames()) {
        const themed = frame.locator("body[data-vscode-theme-kind]");
        if (await themed.isVisible().catch(() => false)) await frame.locator(`body.vscode-${theme}:is([style*="--syntax"], :not(:has(.composer)))`).waitFor();
      }
    },
    screenshot: (path) => page.screenshot({ path, animations: "disabled" }),
  };
}

async function main(): Promise<void> {
  const browser = await chromium.launch({ executablePath: process.argv[2], args: flags });
  try {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, colorScheme: "dark", permissions: ["clipboard-read", "clipboard-write"] });
    context.setDefaultTimeout(Number(process.argv[3]));
    const page = await context.newPage();
    page.on("dialog", (leaving) => void leaving.accept());
    const known = steps(page);
    for await (const line of createInterface({ input: process.stdin })) {
      const [name = "", ...args] = JSON.parse(line) as string[];
      const reply = await (known[name]?.(...args) ?? Promise.reject(new Error(`no step is named ${name}`))).then(
        (result) => ({ result: Array.isArray(result) ? result : [] }),
        (error: unknown) => ({ error: String(error) }),
      );
      console.log(JSON.stringify(reply));
    }
  } finally {
    await browser.close();
  }
}

void main();
