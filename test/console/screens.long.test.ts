// Every screen of the console on a busy home. With PICTURES=FOLDER, it also saves them; runs-light-1200.png is the README's.
import path from "node:path";
import sharp from "sharp";
import { expect, onTestFinished, test } from "vitest";
// The console loads these on first use, which under Vitest can outlast a wait in the browser.
import "../../engine/audit/page/build-report.ts";
import "../../engine/audit/replay.ts";
import { openConsole } from "../../engine/index.ts";
import { command, policy } from "../../laws/index.ts";
import { scriptByTask } from "../subagents/support.ts";
import { useBrowsers } from "../support/browser.ts";
import { library } from "../support/library.ts";
import {
  type Answer,
  billing,
  call,
  MODELS,
  refuse,
  say,
  stall,
  together,
} from "../support/strict-provider.ts";

const inBrowser = useBrowsers(["Chromium"]);
const { PICTURES } = process.env;
const laws = { releases: policy({ says: "a person approves a release", ask: command("sh release.sh") }) };
const HOUR_MS = 3_600_000;

const billed = (answer: Answer, thousands: number) =>
  together(answer, billing({ input_tokens: 900 * thousands, output_tokens: 700 * thousands }));
const edit = (from: string, to: string) =>
  call("edit_file", { path: "package.json", old_text: from, new_text: to });
const done = (thousands: number) => [billed(say("Done."), thousands)];

const RUNS = [
  ["logs", "Replace console.log with the shared logger", 290, done(96)],
  ["node-24", "Make the build pass on Node 24", 240, done(61)],
  ["n-plus-one", "Remove the repeated queries from the orders page", 170, done(120)],
  ["csv", "Add a CSV export to the invoices page", 120, done(74)],
  ["types", "Turn on strict null checks in the payments module", 75, done(150)],
  ["audit", "Update the dependencies that have advisories", 50, [refuse(400, "the request is invalid")]],
  ["dates", "Fix the due date that is a day early in Auckland", 26, done(42)],
  ["docs", "Document the webhook's retries", 3, done(23)],
  [
    "release",
    "Write the changelog and release 2.4.0",
    0.2,
    [
      billed(call("read_file", { path: "package.json" }), 8),
      billed(edit("2.3.1", "2.4.0"), 9),
      billed(
        call("write_file", {
          path: "CHANGELOG.md",
          content: "# 2.4.0\n\n- Invoices can be exported as CSV.\n",
        }),
        9,
      ),
      billed(call("bash", { command: "sh release.sh --tag latest" }), 10),
    ],
  ],
  [
    "flaky",
    "Find out why the checkout test is flaky",
    0,
    [billed(call("read_file", { path: "package.json" }), 14), stall(say("The"))],
  ],
] as const;

test("no screen is wider than a phone or a laptop, in either theme", async () => {
  const it = await library(
    scriptByTask(Object.fromEntries(RUNS.map(([, task, , replies]) => [task, replies]))),
  );
  it.write("package.json", '{\n  "name": "shop",\n  "version": "2.3.1"\n}\n');
  await it.engine.budgets.set({
    subjectType: "organization",
    subjectId: "default",
    limit: 20,
    softLimit: 15,
  });
  const ids: Record<string, string> = {};
  for (const [index, [name, task, hoursAgo]] of RUNS.entries()) {
    it.clock.date = new Date(Date.now() - hoursAgo * HOUR_MS);
    const session = await it.create({
      name,
      laws,
      model: index % 3 === 1 ? MODELS.responses : MODELS.anthropic,
    });
    ids[name] = session.id;
    if (hoursAgo > 0) await session.run(task).then(() => session.close());
    else void session.run(task).catch(() => {});
  }
  await it.seen("tool.completed", 4);
  const { url, close } = await openConsole({ home: it.home, env: it.env });
  onTestFinished(close);

  const screens = {
    runs: ["/runs", ".runs"],
    search: ["/runs?search=release", ".matches a"],
    run: [`/runs/${ids.release}`, ".tiles"],
    live: [`/runs/${ids.flaky}/conversation`, ".call"],
    approvals: ["/approvals", ".so-far .diff"],
    spending: ["/spending", ".bars"],
    missing: ["/runs/session_0", "text=Could not load the run"],
  };
  await inBrowser(url, async ({ page }) => {
    for (const [name, [address, shown]] of Object.entries(screens)) {
      await page.evaluate(`location.hash = ${JSON.stringify(address)}`);
      await page.locator(shown).first().waitFor();
      for (const [width, colorScheme] of [
        [1200, "light"],
        [1200, "dark"],
        [390, "light"],
      ] as const) {
        await page.setViewportSize({ width, height: 760 });
        await page.emulateMedia({ colorScheme });
        await page.locator(`html[style*="${colorScheme}"]`).waitFor();
        expect(await page.evaluate("document.documentElement.scrollWidth"), name).toBe(width);
        if (PICTURES === undefined) continue;
        const picture = await page.screenshot({ fullPage: name !== "runs" });
        await sharp(picture)
          .png({ palette: true })
          .toFile(path.join(PICTURES, `${name}-${colorScheme}-${width}.png`));
      }
    }
  });
});
