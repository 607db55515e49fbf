// The report in real browsers.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { build } from "esbuild";
import type { Page } from "playwright-core";
import sharp from "sharp";
import { expect, onTestFinished, test } from "vitest";
import type { ChainLink } from "../../engine/core/chain.ts";
import type { JournalSource } from "../../engine/core/source.ts";
import { command, policy } from "../../laws/index.ts";
import { ROOT_TASK, scriptByTask } from "../subagents/support.ts";
import { useBrowsers } from "../support/browser.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { forge } from "../support/journal.ts";
import { library } from "../support/library.ts";
import { ROOT } from "../support/project.ts";
import { sourceOf, withoutTexts } from "../support/sources.ts";
import { call, raw, refuse, say, together } from "../support/strict-provider.ts";
import { outgrown } from "./outgrown.ts";
import { afterRun, dataOf, reportOf } from "./reports.ts";
import { HOSTILE, linesOf, treeRun } from "./tree.ts";

const inBrowsers = useBrowsers();

const TWO_COMMANDS = [bash("echo ALPHA"), bash("printf 'BE%s' TA; exit 3"), say("All done.")];
const PHONE = 390;

const openView = (page: Page, name: string) => page.locator(".tabs a", { hasText: name }).click();
const addressOf = (page: Page) => page.evaluate("location.hash");

/** Whether its top is in the window, and nothing lies over it. */
const isInView = (page: Page, selector: string) =>
  page.locator(selector).evaluate((element) => {
    const { left, top } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 20, top + 10));
  });

test("each turn has its own task and outcome, and a long task and answer can be read whole", async () => {
  const [task, answer] = [`${"easy ".repeat(600)}TASK-END`, `${"word ".repeat(20_000)}ANSWER-END`];
  const it = await afterRun([refuse(401), say(answer)]);
  await it.session.run(task);
  await inBrowsers(await reportOf(it), async ({ page, textOf }) => {
    expect(await textOf("h1")).toBe("main, in 2 turns");
    expect(await textOf(".standing")).toMatch(
      /^1 earlier turn did not succeed\s+Turn 2: Answered\s+Audit: passed$/,
    );
    expect(await textOf(".turn:has(.badge.bad)")).toMatch(
      /Turn 1\s+Failed: the provider refused the key.*the task/s,
    );
    expect(await textOf(".verdict")).toMatch(/Audit passed.*2 of 2.*Head: [0-9a-f]{64}/s);

    for (const [part, whole] of [
      [".turn:has(.badge.good) .task", task],
      [".answer", answer],
    ]) {
      expect(await textOf(part)).toMatch(/…\s+Show all [\d,]+ characters$/);
      await page.locator(`${part} button`).click();
      expect(await textOf(`${part} pre`)).toBe(whole);
    }
  });
});

test("red tests come first, and a compaction and the tests each get a lane", async () => {
  await inBrowsers(await reportOf(await outgrown({ verify: "exit 1" })), async ({ page, textOf }) => {
    expect(await textOf(".standing .bad")).toBe("Failed: the tests did not accept the answer");
    expect(await textOf(".tile.bad")).toMatch(/^Tests\s+Unreadable/);
    await page.getByRole("searchbox").fill("Compacted by a summary");
    expect(await textOf(".names")).toMatch(/Compaction\s+Tests/);
    expect(await textOf(".detail")).toMatch(
      /THE GIST.*model\/limits\/compaction\.ts.*compacted_context_fits/s,
    );

    await page.getByRole("searchbox").fill("");
    await page.getByRole("listbox").press("ArrowDown");
    expect(await textOf(".request")).toMatch(
      /was cut, replaced or dropped.*in place of earlier rounds.*THE GIST/s,
    );
  });
});

test("edits and commands are diffs that lead to their calls, written code is found, and a refusal shows its command", async () => {
  const script = [
    call("edit_file", { path: "a.js", old_text: "log(1);", new_text: 'log("a \\"b\\"");' }),
    ...Array.from({ length: 4 }, (_, round) => bash(`seq ${20 + round}`)),
    bash("echo made > b.txt"),
    bash("git push origin main"),
    say("Done."),
  ];
  const it = await afterRun(
    script,
    { settings: { policy: { denyCommands: ["git push"] } } },
    { "a.js": "start();\nlog(1);\n" },
  );
  await inBrowsers(await reportOf(it), async ({ page, textOf }) => {
    expect(await textOf(".interventions")).toMatch(
      /Refused\s+bash git push origin main\s+The policy denies the command.*admission/,
    );
    await page.locator(".interventions .item").click();
    expect(await textOf(".call.target")).toMatch(/git push origin main.*Nothing was run/s);

    await openView(page, "Changes");
    expect(await page.locator(".line.removed code").allInnerTexts()).toEqual(["log(1);"]);
    expect(await page.locator(".line.added code").allInnerTexts()).toEqual(['log("a \\"b\\"");', "made"]);
    await page.locator(".author", { hasText: "echo made" }).click();
    expect(await textOf(".call.target")).toMatch(/echo made > b\.txt.*b\.txt\s+added/s);
    expect(await isInView(page, ".call.target")).toBe(true);

    await page.getByRole("searchbox").fill('log("a \\"b');
    expect(await textOf(".message .line.added mark")).toBe('log("a \\"b');
    await openView(page, "Timeline");
    expect(await textOf(".detail .line.added mark")).toBe('log("a \\"b');
  });
});

test("a policy's refusal and each approval are listed with the law and the answer, and a turn that waits says so", async () => {
  const laws = {
    keep_files: policy({ says: "nothing is removed", deny: command("rm") }),
    ask_first: policy({ says: "a person approves each touch", ask: command("touch") }),
  };
  const it = await afterRun(
    ["rm a", "touch yes", "touch no", "touch later"].map((each) => bash(each)),
    { laws },
  );
  for (const [answer, reason] of [
    ["approve", "it is harmless"],
    ["deny", "not that one"],
  ]) {
    const [{ id }] = await it.engine.approvals.list();
    await it.engine.approvals[answer](id, { reason });
    await it.session.resume();
  }
  const [waiting] = await it.engine.approvals.list();
  await inBrowsers(await reportOf(it), async ({ page, textOf }) => {
    expect(await textOf(".standing .warning")).toBe("Waiting for an approval");
    expect(await page.locator(".interventions .item").allInnerTexts()).toEqual([
      expect.stringMatching(/^Refused\s+bash rm a\s+the policy keep_files: nothing is removed$/i),
      expect.stringMatching(/^Approved\s+bash touch yes.*ask_first.*Approved by .+: it is harmless$/s),
      expect.stringMatching(/^Denied\s+bash touch no.*Denied by .+: not that one$/s),
      expect.stringMatching(`^Waiting\\s+bash touch later[^]*lawful approve ${waiting.id}$`),
    ]);
    await page.locator(".interventions .item").last().click();
    expect(await textOf(".call.target")).toMatch(/touch later\s+needs approval/);
  });
});

test("the keyboard alone searches and moves, each event has an address, and Back returns", async () => {
  await inBrowsers(await reportOf(await afterRun(TWO_COMMANDS)), async ({ page, textOf }) => {
    await page.keyboard.type("/beta");
    expect(await textOf(".count")).toMatch(/^1 of \d+ events$/);
    expect(await textOf(".detail")).toMatch(
      /BETA.*Input.*exit code 3.*Rule.*model\/calls\/tool-call\.ts.*call_settles_exactly_once/s,
    );

    for (const key of ["ControlOrMeta+a", "Backspace", "Enter", "ArrowUp"]) await page.keyboard.press(key);
    expect(await textOf(".detail h2")).toContain("Took a checkpoint");
    await page.keyboard.press("ArrowUp");
    expect(await textOf(".detail h2")).toContain("Started: bash printf");
    const started = await addressOf(page);
    expect(started).toMatch(/^#\/timeline\/\d+$/);

    await page.getByRole("option", { name: "Asked the model" }).last().click();
    expect(await textOf(".request")).toMatch(
      /parts as in the previous request.*Result of bash.*BETA\n\[Exit code 3\].*--request 3/s,
    );
    await page.evaluate("history.back()");
    await expect.poll(() => textOf(".detail h2"), { timeout: 20_000 }).toContain("Started: bash printf");
    expect(await addressOf(page)).toBe(started);

    await page.keyboard.press("End");
    expect(await textOf(".detail h2")).toBe("Turn answered, after 3 replies");
    await page.keyboard.type("/(.*");
    expect(await textOf(".events")).toMatch(/0 of \d+ events.*clear the search/s);

    await page.evaluate("location.hash = '2'");
    await expect.poll(() => textOf(".detail"), { timeout: 20_000 }).toMatch(/^Event 2 · input\.message/);
    await page.evaluate("location.hash = '/timeline/999'");
    expect(await textOf(".view > .notice")).toContain("no event at that address");
  });
});

test("hostile text is shown as it was written, runs nothing and sends nothing", async () => {
  const it = await library((_, number) =>
    number === 1 ? together(bash("cat text; cp text '<b>.html'"), call(text)) : say(text),
  );
  const origin = it.provider.env.ANTHROPIC_BASE_URL;
  const text = `</script><script>window.ran=1</script><img src=${origin}/ onerror=window.ran=1><!--<script>`;
  it.write("text", text);
  await (await it.create()).run(text);
  let connections = 0;
  it.provider.server.on("connection", () => connections++);

  const file = await reportOf(it);
  expect(fs.readFileSync(file, "utf8")).not.toContain("<img");
  await inBrowsers(file, async ({ page, url, requests, messages, errors, textOf }) => {
    expect([await textOf("h1"), await textOf(".answer")]).toEqual([text, text]);
    for (const view of ["Conversation", "Changes", "Timeline"]) {
      await openView(page, view);
      if (view === "Timeline") await page.getByRole("option", { name: ": finished" }).click();
      expect(await textOf(".view")).toContain(text);
      const found = await page.evaluate("[window.ran, document.images.length, document.scripts.length]");
      expect(found).toEqual([undefined, 0, 2]);
    }
    expect({ requests: requests.filter((each) => each !== url), messages }).toEqual({
      requests: [],
      messages: [],
    });

    expect(errors).toEqual([]);

    // The page's policy is the second guard.
    const sent = page.evaluate(
      (to) =>
        fetch(to, { mode: "no-cors" }).then(
          () => "sent",
          () => "blocked",
        ),
      origin,
    );
    expect(await sent).toBe("blocked");
    await expect(page.evaluate("document.body.innerHTML = '<b>'")).rejects.toThrow(/TrustedHTML|CSP/);
    // Firefox reports what the policy blocked as errors of the page.
    page.removeAllListeners("pageerror");
    expect(errors.splice(0).filter(({ name }) => name !== "Content-Security-Policy")).toEqual([]);
  });
  expect(connections).toBe(0);
});

test("the images of a prompt and of a result are shown, and stored once", async () => {
  const it = await library([call("read_file", { path: "dot.png" }), say("Red.")]);
  const create = { width: 6, height: 4, channels: 3, background: "red" } as const;
  await sharp({ create }).toFile(it.at("dot.png"));
  await (await it.create()).run("what is this?", { images: [fs.readFileSync(it.at("dot.png"))] });
  const file = await reportOf(it);
  expect(fs.readFileSync(file, "utf8").match(/data:image\/png/g)).toHaveLength(1);
  await inBrowsers(
    file,
    async ({ page }) => {
      for (const place of [".bubble", ".call"]) {
        const image = page.locator(`${place} img`);
        expect(await image.evaluate((img) => img.decode().then(() => img.naturalWidth))).toBe(6);
      }
    },
    { address: "/conversation" },
  );
});

test("a click on a job's bar opens its end, on a phone too", async () => {
  const it = await library([bash(awaitFile("go")), say("Waiting."), say("Done.")]);
  const run = (await it.create()).run("the task");
  await it.seen("tool.started");
  it.clock.advance(30_000);
  await it.seen("turn.waiting");
  it.clock.advance(90_000);
  it.write("go", "");
  await run;

  const file = await reportOf(it);
  for (const width of [1360, PHONE]) {
    const check = async ({ page, textOf }) => {
      const lane = await page.getByText("Jobs", { exact: true }).boundingBox();
      await page.mouse.click(280, lane.y + lane.height / 2);
      expect(await textOf(".detail h2")).toMatch(/^Job bash until.*finished after 120 s/);
      expect([await isInView(page, ".detail h2"), await addressOf(page)]).toEqual([
        true,
        expect.stringMatching(/\d$/),
      ]);
    };
    await inBrowsers(file, check, { address: "/timeline", width });
  }
});

test("tokens and cost are those of streams recorded from llama.cpp, at the prices that were set", async () => {
  const replies = ["call", "answer"].map((name) =>
    fs.readFileSync(new URL(`recorded/llama-cpp-${name}.sse`, import.meta.url), "utf8"),
  );
  const script = replies.map((stream) =>
    raw((response) => response.writeHead(200, { "content-type": "text/event-stream" }).end(stream)),
  );
  const settings = { prices: { "compat/tiny": { input: 200, cacheRead: 20, output: 1000 } } };
  const it = await afterRun(script, { model: "compat/tiny", settings }, { "note.txt": "a note" });
  await inBrowsers(await reportOf(it), async ({ textOf }) => {
    // The streams count 2,463 tokens in, 2,371 from the cache and 9 out: $0.4926, $0.04742 and $0.009.
    expect(await textOf(".spending")).toMatch(
      /4,843 tokens, 49% from the cache.*compat\/tiny\s+\$0\.55\s+2 requests/s,
    );
    expect(await textOf(".tiles")).toMatch(/\$0\.55\s+estimated from the prices setting/);
  });
});

test("what a rewind cut off is still listed and marked, and a model without a price shows no cost", async () => {
  const it = await afterRun([...TWO_COMMANDS, say("Second try.")], { model: "compat/no-such-model" });
  const [first] = it.events.filter(({ type }) => type === "tool.completed");
  const last = it.events.findLast(({ sequence }) => sequence).sequence;
  await it.session.rewind(first.sequence);
  await it.session.run("try again");
  await inBrowsers(await reportOf(it), async ({ page, textOf }) => {
    expect(await page.locator(".answer").allInnerTexts()).toEqual(["Second try."]);
    expect(await textOf(".tiles")).toContain("no price is known for compat/no-such-model");
    expect(await textOf("#page")).not.toContain("$");

    await page.getByRole("searchbox").fill("BETA");
    expect(await textOf(".detail")).toMatch(/cut this event off.*BETA/s);
    await page.getByRole("searchbox").fill("");
    const cut = (await page.locator(".cut-off .sequence").allInnerTexts()).map(Number);
    expect([cut[0], cut.at(-1), cut.length]).toEqual([first.sequence + 1, last, last - first.sequence]);
  });
});

test("a long output keeps both ends, and a redacted journal shows sizes in place of its texts", async () => {
  const script = [bash("echo FIRST; yes | head -n 50000; echo LAST"), say("All done.")];
  const it = await afterRun(script, { settings: { truncation: "off" } });
  const whole = async ({ page, textOf }) => {
    await page.locator(".call .more").click();
    expect(await textOf(".call pre:has(.gap)")).toMatch(/^FIRST\n.*36,011 characters left out.*LAST\n$/s);
  };
  await inBrowsers(await reportOf(it), whole, { address: "/conversation" });

  const file = await reportOf(it, withoutTexts);
  expect(fs.readFileSync(file, "utf8")).not.toMatch(/FIRST|All done/);
  await inBrowsers(file, async ({ page, textOf }) => {
    expect(await textOf(".task")).toBe("8 bytes, left out of this journal");
    await openView(page, "Conversation");
    expect(await textOf(".call")).toContain("100,011 bytes, left out of this journal");
  });
});

test("a tampered export opens at the damage, and marks what is partial", async () => {
  const it = await afterRun(TWO_COMMANDS);
  const lines = await linesOf(it, await sourceOf(it.engine));
  const reportWith = async (from: string, to: string) => {
    it.write("run.jsonl", `${lines.join("\n").replace(from, to)}\n`);
    (await it.lawful("replay", "run.jsonl", "--html", `${to}.html`)).exits(1);
    return it.at(`${to}.html`);
  };
  await inBrowsers(await reportWith("exit 3", "exit 0"), async ({ page, textOf }) => {
    expect(await textOf(".row[aria-selected=true]")).toMatch(/The journal is damaged here\s+tampered/);
    expect(await isInView(page, ".row[aria-selected=true]")).toBe(true);
    expect(await textOf(".standing")).toMatch(/^Audit: failed\s+Outcome unknown/);
    await openView(page, "Outcome");
    expect((await textOf(".tiles")).match(/partial/g)).toHaveLength(4);
    expect(await textOf(".verdict")).toMatch(/Audit failed.*events before the damage.*Event \d+\s+tampered/s);
  });
  await inBrowsers(await reportWith("session.created", "session.crafted"), async ({ page, textOf }) => {
    expect(await textOf(".detail")).toMatch(/^Event 1\s+The journal is damaged here/);
    for (const view of ["Outcome", "Conversation", "Changes"]) {
      await openView(page, view);
      expect(await page.locator(".empty").count()).toBe(1);
    }
  });
});

test("a decision that the rules would not have made is the first thing said, and leads to its event", async () => {
  const it = await afterRun([say("Done.")]);
  forge(it.home, (records) => Object.assign(records.at(-1)?.events.at(-1)?.data ?? {}, { iterations: 9 }));
  await inBrowsers(await reportOf(it), async ({ page, textOf }) => {
    expect(await textOf(".standing")).toMatch(/^Audit: failed/);
    expect(await page.locator(".run-header .good, .turn .good").count()).toBe(0);
    await page.getByRole("link", { name: /Event 6\s*diverged/ }).click();
    expect(await textOf(".detail")).toMatch(/Event 6.*The audit found here: diverged/s);
  });
});

test("a user's law that a subagent broke is named, marked, searchable and has an address; those that held are listed", async () => {
  const it = await treeRun();
  it.write(
    "laws.ts",
    `import { traceLaw } from "lawful/laws";
     export const no_echo = traceLaw({ says: "nothing echoes", holds: (e) => !e.data.text?.startsWith("GRANDCHILD") });
     export const no_sudo = traceLaw({ says: "nothing runs sudo", holds: (e) => !JSON.stringify(e).includes("sudo -") });`,
  );
  const { last } = (
    await it.lawful("replay", "main", "--laws", "laws.ts", "--html", "page.html", "--json")
  ).exits(1);
  const [{ child_sequence }] = last.findings;
  const event = `Event ${child_sequence} of the subagent ${HOSTILE} › scout`;
  await inBrowsers(it.at("page.html"), async ({ page, textOf }) => {
    expect(await textOf(".verdict")).toMatch(/no_echo\s+broken.*no_sudo\s+held/s);
    expect(await textOf(".spending")).toContain("9,000 tokens, with subagents");
    expect(await textOf(".subagents")).toMatch(
      /answered.*isolated · 4,000 tokens.*1 in conflict.*scout\s+answered.*2,000/s,
    );

    await page.getByRole("link", { name: event }).click();
    expect(await addressOf(page)).toBe(`#/timeline/${it.grandchild}/${child_sequence}`);
    await page.reload();
    expect(await textOf(".detail .about")).toContain(event);
    expect(await isInView(page, ".row.flagged")).toBe(true);
    await page.getByRole("searchbox").fill("no_echo");
    expect(await textOf(".row")).toMatch(/scout.*no_echo$/s);

    await page.getByRole("link", { name: "Find this in the conversation" }).click();
    expect(await textOf(".call.target")).toContain("GRANDCHILD");
    await page.getByRole("combobox").selectOption({ index: 0 });
    await page.getByRole("link", { name: "Read the conversation of" }).click();
    expect(await textOf(".conversation")).toMatch(/Parent.*edit.*Edited\./s);
    expect(await page.locator("img").count()).toBe(0);
  });
});

/** Runs in the page. It gives the labels that the chart draws over each other when it is next drawn. */
function overprintedLabels() {
  const boxes = [];
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, left, middle) {
    boxes.push({ text, left, right: left + this.measureText(text).width, y: middle + this.getTransform().f });
    fillText.call(this, text, left, middle);
  };
  const overlap = (one, other) =>
    one !== other && Math.abs(one.y - other.y) < 11 && one.left < other.right && other.left < one.right;
  return () => ({
    drawn: boxes.length,
    over: boxes.filter((one) => boxes.some((other) => overlap(one, other))),
  });
}

test("at 390 px, with ten subagents at once, nothing is out of sight and no label overprints another", async () => {
  const names = Array.from({ length: 10 }, (_, index) => `a subagent with a long name, number ${index}`);
  const spawns = names.map((name) => call("spawn_agent", { prompt: "wait", name }));
  let release = () => {};
  const released = new Promise((resolve) => {
    release = () => resolve(say("Waited."));
  });
  const write = call("write_file", { path: `${"deep/".repeat(20)}a.txt`, content: "x".repeat(400) });
  const it = await library(
    scriptByTask({ [ROOT_TASK]: [together(write, ...spawns), say("Done.")], wait: [() => released] }),
  );
  const run = (await it.create({ settings: { children: { maxAtOnce: 10 } } })).run(ROOT_TASK);
  await it.seen("turn.waiting");
  it.clock.advance(5000);
  release();
  await run;

  const check = async ({ page }) => {
    expect(await page.locator(".subagents .item").count()).toBe(10);
    const labels = await page.evaluateHandle(overprintedLabels);
    for (const view of ["Outcome", "Conversation", "Changes", "Timeline"]) {
      await openView(page, view);
      const beyond = await page.evaluate(() =>
        [...document.querySelectorAll("a, button, pre, .card, .item, .row, .line, .badge")]
          .filter((element) => element.getBoundingClientRect().right > innerWidth)
          .map((element) => element.className),
      );
      expect([view, beyond]).toEqual([view, []]);
    }
    const { drawn, over } = await labels.evaluate((read) => read());
    expect([drawn > 8, over]).toEqual([true, []]);
  };
  await inBrowsers(await reportOf(it), check, { width: PHONE });
});

test("of 10,000 events only some are in the page, in every view, and search finds the last", async () => {
  const it = await afterRun([...TWO_COMMANDS, say("The needle.")]);
  const perTurn = it.events.findLast(({ sequence }) => sequence).sequence;
  await it.session.run("once more");
  const turns = Math.ceil(10_000 / perTurn);
  // Running this many rounds would take the test most of a minute, so a real turn's records are repeated.
  const lengthened = (source: JournalSource): JournalSource => ({
    ...source,
    async *links() {
      const links: ChainLink[] = [];
      for await (const link of source.links()) links.push(link);
      for (let turn = 0; turn < turns; turn++) yield* links.slice(0, -2);
      yield* links.slice(-2);
    },
  });
  await inBrowsers(await reportOf(it, lengthened), async ({ page, textOf }) => {
    const elements = () => page.evaluate("document.querySelectorAll('*').length");
    expect(await elements()).toBeLessThan(600);
    await openView(page, "Conversation");
    expect(await elements()).toBeLessThan(1500);
    await page.getByRole("link", { name: "Last" }).first().click();
    expect(await textOf(".conversation")).toContain("The needle.");

    await openView(page, "Timeline");
    await page.getByRole("listbox").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
    await page.locator("#event-5015").waitFor();
    expect(await elements()).toBeLessThan(600);
    await page.getByRole("searchbox").fill("needle");
    const last = turns * perTurn + 5;
    expect(await page.locator(".row .sequence").allInnerTexts()).toEqual([`${last - 1}`, `${last}`]);
  });
});

const LIVE_PAGE = `
  import { render } from "preact";
  import { Shell } from "./kit/shell.tsx";
  import { RunView } from "./run/run-view.tsx";
  window.refresh = async () => {
    const data = await (await fetch("/data")).json();
    render(<Shell bar="live"><RunView data={data} base="/runs/main" /></Shell>, document.getElementById("page"));
  };`;

test("the components show a run that is fetched again as it grows, under a strict policy, and keep what is open", async () => {
  const it = await library([bash("echo FIRST"), bash(awaitFile("go")), say("All done.")]);
  const run = (await it.create()).run("the task");
  await it.seen("tool.started", 2);
  const running = await dataOf(it, undefined, { isRunning: true });
  it.write("go", "");
  await run;
  const ended = await dataOf(it);

  const resolveDir = `${ROOT}/engine/audit/page/browser`;
  const { outputFiles } = await build({
    ...{ stdin: { contents: LIVE_PAGE, loader: "tsx", resolveDir }, bundle: true, write: false },
    ...{ jsx: "automatic", jsxImportSource: "preact" },
  });
  let fetches = 0;
  const files = {
    "/": [
      "text/html",
      () =>
        '<!doctype html><link rel="stylesheet" href="/style"><div id="page"></div><script src="/script"></script>',
    ],
    "/style": ["text/css", () => fs.readFileSync(`${ROOT}/dist/page/report.css`)],
    "/script": ["text/javascript; charset=utf-8", () => outputFiles[0].text],
    "/data": ["application/json", () => JSON.stringify((fetches++ % 2 === 0 ? running : ended).data)],
  };
  const strict =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; require-trusted-types-for 'script'";
  const server = http.createServer(({ url }, response) => {
    const [type, content] = files[url] ?? ["text/plain", () => ""];
    response.writeHead(200, { "content-type": type, "content-security-policy": strict }).end(content());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  await inBrowsers(`http://127.0.0.1:${server.address().port}/`, async ({ page, messages, textOf }) => {
    await page.evaluate("refresh()");
    expect(await textOf(".standing")).toBe("Running");
    await openView(page, "Conversation");
    expect(await addressOf(page)).toBe("#/runs/main/conversation");
    await page.getByRole("button", { name: "What it was sent" }).last().click();

    await page.evaluate("refresh()");
    expect(await textOf(".standing")).toBe("Answered");
    expect(await textOf(".conversation")).toMatch(/Result of bash.*FIRST.*--request 2.*All done\./s);
    await openView(page, "Timeline");
    await page.getByRole("option").first().waitFor();
    expect(messages).toEqual([]);
  });
});
