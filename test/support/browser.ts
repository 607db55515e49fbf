// Headless Chromium and Firefox, each started once for a test file, and kept off the network.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
// From 1.65 on, Playwright opens each page with a command that Firefox ESR 153 lacks.
import { firefox } from "playwright-core-firefox";
import { afterAll, beforeEach, expect } from "vitest";

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** Playwright's own profile turns off updates, studies and health reports. */
const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.unified": false,
  "toolkit.telemetry.server": "",
  "browser.region.network.url": "",
  "dom.push.connection.enabled": false,
  "extensions.systemAddon.update.enabled": false,
};

const ENGINES = {
  Chromium: {
    programs: ["chromium", "chromium-browser"],
    // Chromium's sandbox does not start as root.
    launch: (executablePath: string) =>
      chromium.launch({ executablePath, args: CHROMIUM_FLAGS, chromiumSandbox: process.getuid?.() !== 0 }),
  },
  Firefox: {
    programs: ["firefox-esr"],
    // This channel drives a stock build, over WebDriver BiDi.
    launch: (executablePath: string) =>
      firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs: FIREFOX_PREFERENCES }),
  },
};

type EngineName = keyof typeof ENGINES;

function onPath(programs: string[]): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((folder) => programs.map((name) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));
}

export interface Opened {
  page: Page;
  engine: EngineName;
  url: string;
  requests: string[];
  messages: string[];
  /** The test fails unless this is empty at its end. */
  errors: Error[];
  textOf(selector: string): Promise<string>;
}

interface OpenOptions {
  /** What follows the "#". */
  address?: string;
  width?: number;
}

/**
 * Gives a function that opens a file or a URL in each browser in turn, and runs a check on it. The test fails if the
 * page's script throws.
 */
export function useBrowsers(names: EngineName[] = ["Chromium", "Firefox"]) {
  const installed = names.flatMap((engine) => {
    const { programs } = ENGINES[engine];
    const program = onPath(programs);
    if (program === undefined)
      console.warn(`Skipping ${engine}. On Debian, "apt-get install ${programs[0]}" installs it.`);
    return program === undefined ? [] : [{ engine, program }];
  });
  const browsers = new Map<EngineName, Browser>();
  // A new tab takes longer than most tests.
  const tabs = new Map<EngineName, Page>();
  beforeEach(({ skip }) => skip(installed.length === 0, "no browser is on the PATH"));
  afterAll(() => Promise.all([...browsers.values()].map((browser) => browser.close())));

  async function tabOf(engine: EngineName, program: string): Promise<Page> {
    const known = tabs.get(engine);
    if (known !== undefined) return known;
    const browser = browsers.get(engine) ?? (await ENGINES[engine].launch(program));
    browsers.set(engine, browser);
    const page = await browser.newPage();
    page.setDefaultTimeout(20_000);
    tabs.set(engine, page);
    return page;
  }

  return async (target: string, check: (opened: Opened) => Promise<unknown>, options: OpenOptions = {}) => {
    const { address, width = 1360 } = options;
    const url =
      (target.startsWith("http") ? target : pathToFileURL(target).href) + (address ? `#${address}` : "");
    for (const { engine, program } of installed) {
      const page = await tabOf(engine, program);
      // Another address of the same file would not load it anew.
      if (page.url().startsWith(url.split("#")[0])) await page.goto("about:blank");
      const seen = { requests: [] as string[], messages: [] as string[], errors: [] as Error[] };
      page.on("request", (request) => seen.requests.push(request.url()));
      page.on("console", (message) => seen.messages.push(message.text()));
      page.on("pageerror", (error) => seen.errors.push(error));
      try {
        if (page.viewportSize()?.width !== width) await page.setViewportSize({ width, height: 860 });
        await page.goto(url);
        await check({ page, engine, url, ...seen, textOf: (selector) => page.locator(selector).innerText() });
        expect(seen.errors).toEqual([]);
      } catch (error) {
        if (error instanceof Error) error.message = `In ${engine}: ${error.message}`;
        throw error;
      } finally {
        page.removeAllListeners();
      }
    }
  };
}
