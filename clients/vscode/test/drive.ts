// A remote control for VS Code in Chromium, used by test/editors/vscode_test.go.
// Usage: node drive.js CHROMIUM TIMEOUT_MS. Each line of input is a step, ["name", "argument", …],
// and is answered by one line, {"result": […]} or {"error": "…"}.
import { createInterface } from "node:readline";
import { chromium, type Page } from "playwright-core";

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

  // A webview's content is in a frame within a frame.
  const view = (selector: string) => page.frameLocator("iframe.webview:visible").frameLocator("#active-frame").locator(selector);

  return {
    async load(url = "") {
      await page.goto(url);
      await page.locator(".monaco-workbench .statusbar-item").first().waitFor();
    },
    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
    },
    type: (text = "") => page.keyboard.type(text, { delay: 20 }),
    click: (selector = "", text = "") => page.locator(selector).filter({ hasText: text, visible: true }).first().click(),
    // Lenses are not in the page in the order of their lines.
    async lens(title = "", line = "") {
      await page.locator(`.codelens-decoration a:text-is("${title}"):above(.view-line:has-text("${line}"), 10)`).first().click();
    },
    pick: (label = "") => pick(label, label),
    async palette(title = "") {
      await page.keyboard.press("F1");
      await pick(`>${title}`, title);
    },
    async input(text = "") {
      await quickInput.locator(".quick-input-box input").fill(text);
      await page.keyboard.press("Enter");
    },
    // Editors draw a space as a no-break space, and src/plain.ts adds zero-width ones.
    texts: async (selector = "") => (await page.locator(selector).filter({ visible: true }).allInnerTexts()).map((text) => text.replaceAll("\u00a0", " ").replaceAll("\u200b", "")),
    // Frames come and go as tabs change, so a failure only means that there is nothing to read yet.
    pageTexts: (selector = "") => view(selector).allInnerTexts().catch(() => []),
    screenshot: (path) => page.screenshot({ path }),
  };
}

async function main(): Promise<void> {
  const browser = await chromium.launch({ executablePath: process.argv[2], args: flags });
  try {
    const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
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
