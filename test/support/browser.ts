// Headless Chromium, started once for a test file, and kept off the network.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeEach, expect, onTestFinished } from "vitest";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

const executablePath = (process.env.PATH ?? "")
  .split(path.delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => path.join(folder, name)))
  .find((file) => fs.existsSync(file));

/** Gives a function that opens a file. The test fails if the page's script throws. */
export function useBrowser() {
  let browser: Browser | undefined;
  // A new tab takes longer than most tests, and each file that is opened is a new document anyway.
  let tab: Page | undefined;
  const advice = 'Chromium is not on PATH. On Debian, "apt-get install chromium" installs it.';
  if (executablePath === undefined) console.warn(`Skipping the browser tests. ${advice}`);
  beforeEach(({ skip }) => skip(executablePath === undefined, advice));
  afterAll(() => browser?.close());

  return async (file: string) => {
    // Chromium's sandbox does not start as root.
    browser ??= await chromium.launch({
      executablePath,
      args: FLAGS,
      chromiumSandbox: process.getuid?.() !== 0,
    });
    tab ??= await browser.newPage({ viewport: { width: 1360, height: 900 } });
    const page = tab;
    const seen = { requests: [] as string[], messages: [] as string[], errors: [] as Error[] };
    page.on("request", (request) => seen.requests.push(request.url()));
    page.on("console", (message) => seen.messages.push(message.text()));
    page.on("pageerror", (error) => seen.errors.push(error));
    onTestFinished(() => {
      page.removeAllListeners();
      expect(seen.errors).toEqual([]);
    });
    const url = pathToFileURL(file).href;
    await page.goto(url);
    return { page, url, ...seen, textOf: (selector: string) => page.locator(selector).innerText() };
  };
}
