import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { writeReport } from "../../engine/apps/cli/report.ts";
import { TextTable } from "../../engine/audit/page/string-tables.ts";
import { verdictOf } from "../../engine/audit/page/verdict.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import type { ChainLink } from "../../engine/core/chain.ts";
import type { JournalSource } from "../../engine/core/source.ts";
import { refTo } from "../../engine/core/texts.ts";
import { useBrowser } from "../support/browser.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { forge, withDatabase } from "../support/journal.ts";
import { library } from "../support/library.ts";
import { sourceOf, withoutTexts } from "../support/sources.ts";
import { billing, call, MODELS, type Script, say, together } from "../support/strict-provider.ts";
import { outgrown } from "./outgrown.ts";

type Library = Awaited<ReturnType<typeof library>>;

async function reportOf(
  it: Library,
  change = (source: JournalSource) => source,
  file = it.at("report.html"),
) {
  const source = await sourceOf(it.engine);
  await writeReport(change(source), await auditJournal(source), file);
  return file;
}

async function afterRun(script: Script, options: Parameters<Library["create"]>[0] = {}) {
  const it = await library(script);
  const session = await it.create(options);
  await session.run("the task");
  return { ...it, session };
}

const TWO_COMMANDS = [bash("echo ALPHA"), bash("printf 'BE%s' TA; exit 3"), say("All done.")];

test("only its owner can read a report, also where it replaces a file that others could", async () => {
  const it = await afterRun([say("Done.")]);
  fs.writeFileSync(it.at("old.html"), "old", { mode: 0o644 });
  for (const name of ["new.html", "old.html"]) {
    expect(fs.statSync(await reportOf(it, undefined, it.at(name))).mode & 0o777).toBe(0o600);
  }
});

test("a report that cannot be written is bad input", async () => {
  const it = await afterRun([say("Done.")]);
  await expect(reportOf(it, undefined, it.at("missing/report.html"))).rejects.toMatchObject({
    code: "bad_input",
  });
});

test("an output that recurs is in the file once, as plain text", async () => {
  const same = bash("printf 'RE%s' PEATED");
  const it = await afterRun([together(same, same, same), say("Done.")]);
  expect(fs.readFileSync(await reportOf(it), "utf8").match(/REPEATED/g)).toHaveLength(1);
});

test("the verdict leaves out nothing that the audit doubted, skipped or did not list", async () => {
  const audit = await auditJournal(withoutTexts(await sourceOf((await afterRun([say("Done.")])).engine)));
  const undetermined = [{ sequence: 5, message: "it may have" }];
  const partial = {
    ...audit,
    ok: false,
    verdict: "undetermined",
    undetermined,
    unlisted: { findings: 0, undetermined: 3 },
  };
  expect(verdictOf(partial, null, audit.events)).toMatchObject({
    tone: "warning",
    findings: [{ sequence: 5, kind: "undetermined" }],
    scope: ["Not listed: 3 more.", expect.stringMatching(/no request was rebuilt/), `Head: ${audit.head}`],
  });
});

test("many long texts are all shortened alike, so that the file stays small", () => {
  const texts = new TextTable();
  for (let index = 0; index < 300; index++) {
    const content = `${index} `.padEnd(50_000, "x");
    texts.put(refTo(content), content);
  }
  const sizes = texts.all().map(({ start, rest }) => [start?.length, rest?.skipped, rest?.end.length]);
  expect(sizes).toEqual(Array(300).fill([16_000, 18_000, 16_000]));
});

describe("in a browser", () => {
  const open = useBrowser();

  test("the page gives the task, the answer and the verdict, and a click opens a decision", async () => {
    const { page, textOf } = await open(await reportOf(await afterRun(TWO_COMMANDS)));
    expect(await textOf("h1")).toBe("the task");
    expect(await textOf(".outcome")).toMatch(/Answered\s+All done\./);
    expect(await textOf(".verdict")).toMatch(/Audit passed.*3 of 3.*Head: [0-9a-f]{64}/s);

    await page.getByRole("option", { name: "exit 3 after" }).click();
    expect(await textOf(".detail")).toMatch(
      /Input.*exit code 3.*State.*Rule.*model\/calls\/tool-call\.ts.*Outcome.*Laws.*call_settles_exactly_once.*BETA/s,
    );
  });

  test("the keyboard alone searches the outputs and moves through the events", async () => {
    const { page, textOf } = await open(await reportOf(await afterRun(TWO_COMMANDS)));
    await page.keyboard.type("/beta");
    expect(await textOf(".count")).toBe("1 of 18 events");
    expect(await textOf(".detail mark")).toBe("BETA");

    for (const key of ["ControlOrMeta+a", "Backspace", "Enter", "ArrowUp"]) await page.keyboard.press(key);
    expect(await textOf(".detail h2")).toContain("Started: bash printf");
    await page.keyboard.press("End");
    expect(await textOf(".detail h2")).toBe("Turn answered, after 3 replies");

    await page.keyboard.type("/(.*");
    expect(await textOf(".count")).toBe("0 of 18 events");
  });

  test("hostile text is shown as it was written, runs nothing and sends nothing", async () => {
    const hostile = (origin: string) =>
      `</script><script>window.ran=1</script><img src=${origin}/ onerror=window.ran=1><!--<script>`;
    const it = await library((_, number) =>
      number === 1 ? together(bash("cat text"), call(text)) : say(text),
    );
    const origin = it.provider.env.ANTHROPIC_BASE_URL;
    const text = hostile(origin);
    it.write("text", text);
    await (await it.create()).run(text);
    let connections = 0;
    it.provider.server.on("connection", () => connections++);

    const file = await reportOf(it);
    expect(fs.readFileSync(file, "utf8")).not.toContain("<img");
    const { page, url, requests, messages, textOf } = await open(file);
    for (const row of await page.getByRole("option").all()) await row.click();
    await page.getByRole("option", { name: "bash cat text: finished" }).click();
    expect([await textOf("h1"), await textOf(".detail pre")]).toEqual([text, text]);
    expect(await page.evaluate("[window.ran, document.images.length, document.scripts.length]")).toEqual([
      undefined,
      0,
      2,
    ]);
    expect({ requests, messages }).toEqual({ requests: [url], messages: [] });

    // The page's policy is the second guard.
    const sent = page.evaluate((to) => fetch(to, { mode: "no-cors" }).then(() => "sent"), origin);
    await expect(sent).rejects.toThrow("Failed to fetch");
    await expect(page.evaluate("document.body.innerHTML = '<b>'")).rejects.toThrow("TrustedHTML");
    expect(connections).toBe(0);
  });

  test("a click on a job in the timeline opens its end", async () => {
    const it = await library([bash(awaitFile("go")), say("Waiting."), say("Done.")]);
    const run = (await it.create()).run("the task");
    await it.seen("tool.started");
    it.clock.advance(30_000);
    await it.seen("turn.waiting");
    it.clock.advance(90_000);
    it.write("go", "");
    await run;

    const { page, textOf } = await open(await reportOf(it));
    const lane = await page.getByText("Jobs", { exact: true }).boundingBox();
    await page.mouse.click(900, (lane?.y ?? 0) + (lane?.height ?? 0) / 2);
    expect(await textOf(".detail h2")).toMatch(/^Job bash until.*finished after 120 s/);
  });

  test("a compaction and a run of the tests each get a lane, which a run without them lacks", async () => {
    const plain = await open(await reportOf(await afterRun([say("Done.")])));
    expect(await plain.textOf(".names")).not.toMatch(/Compaction|Tests/);

    const it = await outgrown({ verify: "exit 1" });
    const { page, textOf } = await open(await reportOf(it));
    expect(await textOf(".names")).toMatch(/Compaction\s+Tests/);
    expect(await textOf(".outcome")).toContain("Failed: the tests did not accept the answer");
    await page.getByRole("searchbox").fill("Compacted by a summary");
    await page.getByRole("option").first().click();
    expect(await textOf(".detail")).toMatch(
      /model\/limits\/compaction\.ts.*compacted_context_fits.*THE GIST/s,
    );
  });

  test("the cost prices input, cache reads, cache writes and output each at its own rate", async () => {
    // At $3, $0.30, $3.75 and $15 a million, that is $0.03, $0.03, $0.15 and $0.30.
    const usage = {
      input_tokens: 10_000,
      cache_read_tokens: 100_000,
      cache_creation_tokens: 40_000,
      output_tokens: 20_000,
    };
    const it = await afterRun([together(say("Done."), billing(usage))], { model: MODELS.anthropic });
    const { textOf } = await open(await reportOf(it));
    expect(await textOf(".figures")).toMatch(/170,000 tokens.*\$0\.51 estimated/s);
  });

  test.each(["anthropic/no-such-model", "compat/no-such-model"])(
    "%s has no known price, and no cost is shown",
    async (model) => {
      const { textOf } = await open(await reportOf(await afterRun([say("Done.")], { model })));
      expect(await textOf(".figures")).toContain(`no price is known for ${model}`);
      expect(await textOf("body")).not.toContain("$");
    },
  );

  test("what a rewind cut off is still listed, and marked", async () => {
    const it = await afterRun([...TWO_COMMANDS, say("Second try.")]);
    await it.session.rewind(9);
    await it.session.run("try again");
    const { page, textOf } = await open(await reportOf(it));
    expect(await page.locator(".cut-off .sequence").allInnerTexts()).toEqual(
      "10 11 12 13 14 15 16 17 18".split(" "),
    );
    await page.getByRole("option", { name: "exit 3 after" }).click();
    expect(await textOf(".detail")).toMatch(/cut this event off.*BETA/s);
    expect(await textOf(".outcome")).toContain("Second try.");
  });

  test("a long output keeps both ends, and says how much is left out", async () => {
    const script = [bash("echo FIRST; yes | head -n 50000; echo LAST"), say("Done.")];
    const { page, textOf } = await open(
      await reportOf(await afterRun(script, { settings: { truncation: "off" } })),
    );
    await page.getByRole("option", { name: "finished" }).click();
    expect(await textOf(".detail pre")).toMatch(/^FIRST\n.*36,011 characters left out.*LAST\n$/s);
  });

  test("a redacted journal shows sizes in place of its texts", async () => {
    const file = await reportOf(await afterRun(TWO_COMMANDS), withoutTexts);
    expect(fs.readFileSync(file, "utf8")).not.toMatch(/ALPHA|BETA|All done/);
    const { page, textOf } = await open(file);
    await page.getByRole("option", { name: "exit 3 after" }).click();
    expect(await textOf("h1")).toBe("(8 bytes, left out)");
    expect(await textOf(".detail .text")).toBe("Output 4 bytes, left out of this journal");
  });

  test("a damaged journal shows its sound part under a failed verdict", async () => {
    const it = await afterRun(TWO_COMMANDS);
    withDatabase(it.home, (db) => db.exec("UPDATE records SET body = body || ' ' WHERE sequence = 10"));
    const { textOf } = await open(await reportOf(it));
    expect(await textOf(".verdict")).toMatch(
      /Audit failed.*the 8 events before the damage.*Event 9 tampered/s,
    );
    expect(await textOf(".count")).toBe("8 events");
    expect(await textOf(".outcome")).toContain("Unfinished");
  });

  test("a journal that is damaged from its first record still gives a verdict", async () => {
    const it = await afterRun([say("Done.")]);
    withDatabase(it.home, (db) => db.exec("UPDATE records SET body = body || ' '"));
    const { textOf } = await open(await reportOf(it));
    expect(await textOf(".verdict")).toMatch(/Audit failed.*Event 1 tampered/s);
  });

  test("the page opens at a decision that the rules would not have made", async () => {
    const it = await afterRun([say("Done.")]);
    forge(it.home, (records) => Object.assign(records.at(-1)?.events.at(-1)?.data ?? {}, { iterations: 9 }));
    const { textOf } = await open(await reportOf(it));
    expect(await textOf(".verdict")).toMatch(/Audit failed.*Event 6 diverged/s);
    expect(await textOf(".detail")).toMatch(/Event 6.*The audit found here: diverged/s);
  });

  test("of 10,000 events only those in view are in the page, and search finds the last", async () => {
    const it = await afterRun([...TWO_COMMANDS, say("The needle.")]);
    await it.session.run("once more");
    // Running this many rounds would take the test most of a minute, so a real turn's records are repeated.
    const lengthened = (source: JournalSource): JournalSource => ({
      ...source,
      async *links() {
        const links: ChainLink[] = [];
        for await (const link of source.links()) links.push(link);
        for (let turn = 0; turn < 556; turn++) yield* links.slice(0, -2);
        yield* links.slice(-2);
      },
    });
    const { page, textOf } = await open(await reportOf(it, lengthened));
    expect(await textOf(".count")).toBe("10,013 events");
    expect(await page.getByRole("option").count()).toBeLessThan(60);

    await page.getByRole("listbox").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
    await page.locator("#event-5009").waitFor();
    expect(await page.locator("*").count()).toBeLessThan(600);

    await page.getByRole("searchbox").fill("needle");
    expect(await page.locator(".row .sequence").allInnerTexts()).toEqual(["10012", "10013"]);
  });
});
