// What the report holds. page.long.test.ts has how it is shown.
import fs from "node:fs";
import { expect, test } from "vitest";
import { openExport } from "../../engine/adapters/export/export-file.ts";
import { buildReport } from "../../engine/audit/page/build-report.ts";
import { TextTable } from "../../engine/audit/page/string-tables.ts";
import { verdictOf } from "../../engine/audit/page/verdict.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import { refTo } from "../../engine/core/texts.ts";
import { ROOT_TASK, scriptByTask } from "../subagents/support.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { ROOT } from "../support/project.ts";
import { sourceOf, withoutTexts } from "../support/sources.ts";
import { billing, call, MODELS, refuse, say, together } from "../support/strict-provider.ts";
import { outgrown } from "./outgrown.ts";
import { afterRun, dataOf, type Library, reportOf } from "./reports.ts";
import { collect, fileOf, linesOf, treeRun } from "./tree.ts";

test("only its owner can read a report, and one that cannot be written is bad input", async () => {
  const it = await afterRun([say("Done.")]);
  fs.writeFileSync(it.at("old.html"), "old", { mode: 0o644 });
  for (const name of ["new.html", "old.html"])
    expect(fs.statSync(await reportOf(it, undefined, it.at(name))).mode & 0o777).toBe(0o600);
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
    scope: ["Not listed: 3 more.", expect.stringMatching(/no request was rebuilt/)],
    head: audit.head,
  });
});

test("many long texts are all shortened alike, so that the file stays small, but an answer stays whole", () => {
  const texts = new TextTable();
  const answer = "a".repeat(200_000);
  texts.putWhole(refTo(answer), answer);
  for (let index = 0; index < 300; index++) {
    const content = `${index} `.padEnd(50_000, "x");
    texts.put(refTo(content), content);
  }
  const sizes = texts.all().map(({ start, rest }) => [start?.length, rest?.skipped, rest?.end.length]);
  expect(sizes).toEqual([[200_000, undefined, undefined], ...Array(300).fill([16_000, 18_000, 16_000])]);
});

test("an answer is not good while the tests are red, or a job was abandoned", async () => {
  const verify = "echo '1..1'; echo 'not ok 1 - adds'; exit 1";
  const red = await afterRun([bash("touch a"), say("Done.")], { settings: { verify, verifyAllowRed: true } });
  expect((await dataOf(red)).data.turns).toMatchObject([
    {
      outcome: {
        tone: "warning",
        text: expect.stringMatching(/^The only failing tests.*though the model answered$/),
      },
      tests: { groups: [{ names: ["adds"] }] },
    },
  ]);

  const it = await library((_, number) => (number === 1 ? bash(awaitFile("never")) : say("Done.")));
  const run = (await it.create()).run("the task");
  await it.seen("tool.started");
  const ticking = setInterval(() => it.clock.advance(600_000), 50);
  await run.finally(() => clearInterval(ticking));
  expect((await dataOf(it)).data.turns[0].outcome).toMatchObject({
    tone: "warning",
    text: "1 job was abandoned, though the model answered",
  });
});

test("the cost prices each kind of token at its own rate, and names the source of each price", async () => {
  // At $3, $0.30, $3.75 and $15 a million, that is $0.03, $0.03, $0.15 and $0.30.
  const usage = {
    input_tokens: 10_000,
    cache_read_tokens: 100_000,
    cache_creation_tokens: 40_000,
    output_tokens: 20_000,
  };
  const spendersOf = async (model: string) =>
    (await dataOf(await afterRun([together(say("Done."), billing(usage))], { model }))).data.spenders;
  expect(await spendersOf(MODELS.anthropic)).toMatchObject([
    { prices: "list prices", tokens: 170_000, cost: 0.51 },
  ]);
  expect((await spendersOf("anthropic/claude-sonnet-9"))[0].prices).toMatch(/a similar model, claude-sonnet/);
  expect(await spendersOf("compat/no-such-model")).toMatchObject([{ prices: null }]);
});

test("where the provider gives no count, the cost is the engine's estimate, as in the run's result", async () => {
  const it = await library([together(say("Done."), billing({ input_tokens: 0, output_tokens: 0 }))]);
  const { cost_usd } = await (await it.create({ model: MODELS.anthropic })).run("the task");
  expect(cost_usd).toBeGreaterThan(0);
  expect((await dataOf(it)).data.spenders).toMatchObject([{ uncounted: 1, cost: cost_usd }]);
});

test("tests that passed before the last change are not green, and an undo is said first", async () => {
  const settings = { verify: "true" };
  const failed = await afterRun([bash("touch a"), refuse(401)], { settings });
  expect((await dataOf(failed)).data.turns[0].tests).toMatchObject({
    tone: "quiet",
    verdict: "Passed earlier",
  });

  const undone = await afterRun([bash("touch a"), say("Done.")], { settings });
  await undone.session.undo();
  const { data, changes } = await dataOf(undone);
  expect(data.turns).toMatchObject([
    { outcome: { tone: "warning", text: expect.stringMatching(/^An undo/) }, tests: { tone: "quiet" } },
  ]);
  expect(changes.map(({ change }) => change)).toEqual(["added", "deleted"]);
});

test("a missing subagent makes the totals partial", async () => {
  const it = await treeRun();
  const source = { ...it.source, children: async () => [] };
  const { data } = await dataOf(it, source, { audit: await auditJournal(source) });
  expect(data.damage).toMatchObject([{ childId: it.child }]);
});

test("a cell's calls are shown inside it, and its edit as a diff", async () => {
  const code = 'fs.edit("a.txt", "two", "2")\nbash("echo NESTED")';
  const { data, phrase, changes } = await dataOf(
    await afterRun([call("python", { code }), say("Done.")], {}, FILES),
  );
  expect(data.calls[0].nested.map((id) => phrase(data.calls[id].name))).toEqual(["edit_file", "bash"]);
  expect(changes).toMatchObject([{ path: "a.txt", patch: expect.stringContaining("-two\n+2") }]);
});

/** Holds the report's requests against what the provider received. */
async function expectRequestsAsSent(it: Library) {
  const { data, text, phrase } = await dataOf(it);
  const shown = data.entries.flatMap(({ request }) => request ?? []);
  const received = it.requests
    .filter(({ tools }) => tools.length > 0)
    .map(({ raw }) => JSON.parse(raw).messages);
  const textsOf = ({ list, length }) =>
    data.sent.lists[list]
      .slice(0, length)
      .map((id) => data.sent.parts[id])
      .filter(({ from }) => phrase(from) !== "Tools")
      .flatMap(({ texts }) => texts.filter(([heading]) => phrase(heading) === "").map(([, id]) => text(id)));
  // The encoder joins a user's messages that follow each other.
  const joined = (texts: string[]) => texts.join("").replaceAll("\n", "");
  expect(shown.map((request) => joined(textsOf(request)))).toEqual(
    received.map((messages) => joined(messages.map(({ content }) => content ?? ""))),
  );
  return shown;
}

test("each request is shown as the provider received it, after cuts, compactions and a rewind", async () => {
  const compacted = await expectRequestsAsSent(await outgrown());
  expect(compacted.some(({ isRewritten }) => isRewritten)).toBe(true);

  const it = await afterRun([bash("echo ONE"), bash("seq 90000; exit 3"), say("Done."), say("Again.")]);
  await it.session.rewind(it.events.find(({ type }) => type === "tool.completed").sequence);
  await it.session.run("try again");
  const shown = await expectRequestsAsSent(it);
  expect(shown.map(({ isRewritten = false }) => isRewritten)).toEqual([false, false, false, true]);
});

const EDIT = call("edit_file", { path: "a.txt", old_text: "two", new_text: "2" });
const FILES = { "a.txt": "one\ntwo\n" };

test("without checkpoints, and in a plain export, an edit is still a diff, and what is missing is said", async () => {
  const script = [EDIT, bash("echo new > b.txt"), say("Done.")];
  const edit = { path: "a.txt", tool: "edit_file", patch: "@@\n-two\n+2" };
  const off = await dataOf(await afterRun(script, { settings: { checkpoints: false } }, FILES));
  expect(off.changes).toMatchObject([
    edit,
    { path: "b.txt", change: "added", tool: undefined, patch: undefined },
  ]);
  expect(off.data.changesNotes).toEqual([expect.stringContaining("took no checkpoints")]);

  const it = await afterRun(script, {}, FILES);
  const plain = await dataOf(it, await fileOf(it, await linesOf(it, await sourceOf(it.engine))));
  expect(plain.changes).toMatchObject([edit, { path: "b.txt", tool: "bash", patch: undefined }]);
  expect(plain.data.changesNotes).toEqual([expect.stringContaining("export --changes")]);
});

test("a diff masks secrets, shows a change of line ends, and describes what it cannot show", async () => {
  const secret = "made-up-9f8e7d6c5b4a39281706";
  const command =
    "cp .env copy.txt; printf 'a\\r\\n' > ends.txt; printf '\\0' > blob; chmod +x a.txt; seq 900000 > big";
  const it = await afterRun(
    [bash(command), say("Done.")],
    {},
    { ...FILES, ".env": `API_TOKEN=${secret}\n`, "ends.txt": "a\n" },
  );
  const { data, changes } = await dataOf(it);
  expect(JSON.stringify(data)).not.toContain(secret);
  expect(Object.fromEntries(changes.map(({ path, note, patch }) => [path, note ?? patch]))).toEqual({
    "a.txt": "Its mode went from 644 to 755.",
    big: expect.stringContaining("too large"),
    blob: "A binary file.",
    "copy.txt": "Secrets are masked in it.",
    "ends.txt": "@@ -1,1 +1,1 @@\n-a\n+a\\u{d}",
  });
});

test("a subagent's change is listed once, with its own call, though its parent records it too", async () => {
  const spawn = call("spawn_agent", { prompt: "edit" });
  const it = await afterRun(
    scriptByTask({ [ROOT_TASK]: [spawn, collect, say("Done.")], edit: [EDIT, say("Edited.")] }),
    {},
    FILES,
  );
  expect((await dataOf(it)).changes).toMatchObject([
    { path: "a.txt", tool: "edit_file", patch: "@@ -1,2 +1,2 @@\n one\n-two\n+2" },
  ]);
});

test("characters that hide or reorder text are shown by their codes", async () => {
  const { data, text, changes } = await dataOf(
    await afterRun([bash("echo a\u202eb > a.txt #\r\u200b"), say("Done.")]),
  );
  expect(text(data.calls[0].fields[0][1])).toBe("echo a\\u{202e}b > a.txt #\\u{d}\\u{200b}");
  expect(changes[0].patch).toContain("+a\\u{202e}b");
});

test("a diff hides no character that ends a comment, and leaves CRLF plain", async () => {
  const content = "# note\rrun()\r\n// note\u2028run()\r\n";
  const { data, text, changes } = await dataOf(
    await afterRun([call("write_file", { path: "a.py", content }), say("Done.")]),
  );
  const patch = "\n+# note\\u{d}run()\n+// note\\u{2028}run()";
  expect([text(data.calls[0].patch), changes[0].patch]).toEqual([
    `@@ -0,0 +1,2 @@${patch}`,
    expect.stringContaining(patch),
  ]);
});

test("an answer is not good if a subagent failed", async () => {
  const spawn = call("spawn_agent", { prompt: "look" });
  const it = await afterRun(
    scriptByTask({ [ROOT_TASK]: [spawn, collect, say("Done.")], look: [refuse(400, "no")] }),
  );
  expect((await dataOf(it)).data.turns[0].outcome).toMatchObject({
    tone: "warning",
    text: "A subagent failed, though the model answered",
  });
});

test("every export of the first release gives a report with its turns and requests", async () => {
  const folder = `${ROOT}/test/frozen/0.1.0`;
  for (const name of fs.readdirSync(folder).filter((file) => file.endsWith(".jsonl"))) {
    const { turns, entries, damage } = await buildReport(await openExport(`${folder}/${name}`));
    const unknown = entries.filter(({ request }) => request && "problem" in request);
    expect([name, damage, turns.length > 0, unknown.length > 0]).toEqual([
      name,
      [],
      true,
      name.includes("redacted"),
    ]);
  }
});
