// What an audit cannot know is never fine, and what it leaves out is said.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openExport } from "../../engine/adapters/export/export-file.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import { KNOWN_RULES } from "../../engine/audit/versions.ts";
import { RULES_VERSION } from "../../model/session/decide.ts";
import { frozen } from "../support/frozen.ts";
import { forge, recordsIn } from "../support/journal.ts";
import { library, tool } from "../support/library.ts";
import { sourceOf, withoutTexts } from "../support/sources.ts";
import { call, say } from "../support/strict-provider.ts";
import { first, forged, set } from "./forgery.ts";
import { fileOf, linesOf, treeRun } from "./tree.ts";

async function recorded() {
  const it = await library([call("look"), say("the answer")]);
  const session = await it.create({ tools: [tool("look", () => "what it saw", { readOnly: true })] });
  await session.run("go");
  await session.close();
  return it;
}

const claim = (rules: number) => (records) => {
  for (const record of records) record.rules = rules;
};

test("rules that no release has had are never ok, and newer ones are not continued", async () => {
  const { home, audit, engine, lawful } = await recorded();
  for (const rules of [1, 2, 99]) {
    forge(home, claim(rules));
    const { records, ...rest } = await audit();
    const findings = [{ kind: "unknown_version", sequence: 1, recorded: rules }];
    expect(rest).toMatchObject({
      ok: false,
      verdict: "unknown_version",
      records_not_derived: records,
      findings,
    });
  }
  expect((await lawful("replay", "main")).exits(1).stdout).not.toMatch(/Audit passed/);
  const before = recordsIn(home);
  await expect(engine.openSession("main")).rejects.toThrow(/rules 99.*upgrade lawful/);
  expect(recordsIn(home)).toEqual(before);
});

test("versions never go down", async () => {
  const { home, audit } = await recorded();
  forge(home, (records) => set(records[3], { rules: 3 }));
  expect(await audit()).toMatchObject({
    ok: false,
    findings: [{ path: "rules", recorded: 3, derived: RULES_VERSION }],
  });
});

test("under rules too old to derive, the laws still apply and the records are counted", async () => {
  const { home, engine } = await recorded();
  const known = { ...KNOWN_RULES, oldestDerived: RULES_VERSION + 1, newest: RULES_VERSION + 1 };
  const audit = await auditJournal(await sourceOf(engine), { known });
  const not_checked = [{ what: "records", count: audit.records }];
  expect(audit).toMatchObject({ verdict: "passed_in_part", records_not_derived: audit.records, not_checked });
  expect((await auditJournal(await sourceOf(engine), { known, settings: { maxRounds: 9 } })).verdict).toBe(
    "undetermined",
  );
  forge(home, (records) => {
    const ended = records.find(({ input }) => input.type === "end");
    ended.events.push(ended.events[0]);
  });
  expect((await auditJournal(await sourceOf(engine), { known })).findings).toContainEqual(
    expect.objectContaining({ kind: "law_broken", law: "call_settles_exactly_once" }),
  );
});

test("an unknown renderer is never ok, with or without texts", async () => {
  const { engine } = await recorded();
  const source = await forged(
    await sourceOf(engine),
    first("reply", ({ request }) => set(request, { renderer: 99 })),
  );
  for (const each of [source, withoutTexts(source)])
    expect(await auditJournal(each)).toMatchObject({
      ok: false,
      findings: [{ kind: "unknown_version", recorded: 99 }],
    });
});

test("a redacted export shows no name, path or guessable hash, and says what was not checked", async () => {
  const policy = { denyTools: ["acme_*"] };
  const it = await library([call("acme_deploy"), ...Array(6).fill(call("payroll")), say("ok")]);
  await it.engine.memories.create({ name: "dossier" });
  const session = await it.create({
    name: "takeover",
    tools: [tool("acme_deploy", () => ""), tool("payroll", () => "line\n".repeat(9000))],
    settings: { policy, memories: [{ memory: "dossier" }], budgetSubjects: { user: "ada-l" } },
  });
  await session.run("go");
  const source = await sourceOf(it.engine, "takeover");
  const [whole, lines] = [(await linesOf(it, source)).join(), await linesOf(it, source, { redact: true })];
  expect(whole).toMatch(/tool_denied.*no_progress/);
  for (const hidden of ["takeover", "dossier", "ada-l", "acme", "payroll", ".log", it.cwd, it.home]) {
    expect(whole).toContain(hidden);
    expect(lines.join()).not.toContain(hidden);
  }
  expect(whole.match(/[0-9a-f]{64}/g).filter((hash) => lines.join().includes(hash))).toEqual([]);
  const audit = await auditJournal(await fileOf(it, lines));
  expect(audit).toMatchObject({
    ok: true,
    verdict: "passed_in_part",
    findings: [],
    not_checked: [{ what: "texts" }],
  });
});

test("a redacted tree keeps its links, and a forged decision stays forged", async () => {
  const it = await treeRun();
  const lines = await linesOf(it, it.source, { redact: true });
  expect(lines.join()).not.toContain(path.dirname(it.home));
  expect(await auditJournal(await fileOf(it, lines))).toMatchObject({
    findings: [],
    children: [{ ok: true }, { ok: true }],
  });

  const single = await recorded();
  forge(single.home, (records) =>
    set(records.find(({ input }) => input.type === "end").events[0].data, { success: false }),
  );
  const redacted = await fileOf(
    single,
    await linesOf(single, await sourceOf(single.engine), { redact: true }),
  );
  expect((await auditJournal(redacted)).findings).toMatchObject([{ kind: "diverged", path: "data.success" }]);
});

test.each(["long", "notebook", "chat-fork", "parent"])(
  "the released %s replays when redacted",
  async (name) => {
    const it = await library();
    const lines = await linesOf(it, await openExport(frozen(`${name}.jsonl`)), { redact: true });
    expect(lines.join()).not.toMatch(/"\/\w/);
    expect(await auditJournal(await fileOf(it, lines))).toMatchObject({ ok: true, findings: [] });
  },
);

test("an export nested 10,000 deep is refused, with the limit", async () => {
  const it = await recorded();
  const lines = await linesOf(it, await sourceOf(it.engine));
  const deep = `${"[".repeat(10_000)}${"]".repeat(10_000)}`;
  const nested = (at: number, key: string) =>
    lines.with(at, lines[at].replace(`"${key}":`, `"deep":${deep},"${key}":`));
  for (const changed of [nested(0, "format"), nested(1, "hash"), nested(2, "input"), [lines[0], deep]])
    await expect(fileOf(it, changed).then((file) => auditJournal(file))).rejects.toThrow(
      /line \d, is nested more than 128/,
    );
  fs.writeFileSync(path.join(it.cwd, "deep.jsonl"), nested(1, "input").join("\n"));
  expect((await it.lawful("import", "deep.jsonl")).exits(2).stderr).toMatch(/nested more than 128/);
});
