import { describe, expect, test } from "vitest";
import type { JournalRecord } from "../../engine/core/record.ts";
import { forge, recordsIn, withDatabase } from "../support/journal.ts";
import { library, tool } from "../support/library.ts";
import { project } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

/** Five records: the session, the prompt, a call, its end and the answer. They end at events 1, 4, 6, 8, 10. */
async function recorded() {
  const scratch = await library([call("look"), say("the answer")]);
  const session = await scratch.create({ tools: [tool("look", () => "what it saw", { readOnly: true })] });
  await session.run("go");
  await session.close();
  expect(await scratch.audit()).toMatchObject({ ok: true, records: 5, events: 10, findings: [] });
  return scratch;
}

function claimFailure(records: JournalRecord[]) {
  Object.assign(records[3]?.events[0]?.data ?? {}, { success: false });
}

describe("a journal that was changed is tampered, and does not open", () => {
  test.each([
    [
      "an edited record",
      "UPDATE records SET body = replace(body, 'finished', 'failed') WHERE sequence = 8",
      7,
      /record 4 .*hash/,
    ],
    ["an overwritten record", "UPDATE records SET body = 'junk' WHERE sequence = 6", 5, /record 3 .*hash/],
    ["a removed record", "DELETE FROM records WHERE sequence = 6", 5, /record 4 stands in its place/],
    [
      "reordered records",
      "UPDATE records SET sequence = 9 WHERE sequence = 6",
      5,
      /record 4 stands in its place/,
    ],
    ["a cut-off end", "DELETE FROM records WHERE sequence > 6", 7, /record 4 .*missing, of 5/],
    [
      "an edited text",
      "UPDATE texts SET body = 'a lie' WHERE body = 'what it saw'",
      7,
      /text .* does not match/,
    ],
    ["a removed text", "DELETE FROM texts WHERE body = 'the answer'", 9, /text .* missing/],
    ["another head", "UPDATE sessions SET head = 'x'", 9, /not the last record/],
    ["another last sequence", "UPDATE sessions SET sequence = 3", 9, /not the last record/],
    [
      "a head moved back",
      "UPDATE sessions SET position = 4, sequence = 8, head = (SELECT hash FROM records WHERE sequence = 8)",
      9,
      /record 5 .*past the/,
    ],
    ["a head moved to the start", "UPDATE sessions SET position = 0", 1, /record 1 .*past the/],
  ])("%s", async (_, sql, sequence, cause) => {
    const { home, audit, engine } = await recorded();
    withDatabase(home, (db) => db.exec(sql));
    const message = expect.stringMatching(cause);
    expect(await audit()).toMatchObject({ ok: false, findings: [{ kind: "tampered", sequence, message }] });
    await expect(engine.openSession("main")).rejects.toMatchObject({ code: "journal_unreadable", message });
  });
});

test("a rewritten decision is found even when the chain is computed again", async () => {
  const { home, lawful } = await recorded();
  forge(home, claimFailure);
  expect((await lawful("replay", "main", "--json")).exits(1).last.findings).toEqual([
    {
      sequence: 7,
      kind: "diverged",
      rule: "tool-call",
      message: "tool.completed has data.success false where the rules give true",
      path: "data.success",
      recorded: false,
      derived: true,
    },
  ]);
});

test("an event that was dropped or made up is found", async () => {
  const { home, audit } = await recorded();
  forge(home, (records) => records[4]?.events.pop());
  expect((await audit()).findings).toMatchObject([
    { kind: "diverged", message: expect.stringMatching(/no event/) },
  ]);
  forge(home, (records) => records[4]?.events.push(...(records[3]?.events ?? [])));
  expect((await audit()).findings).toMatchObject([
    { kind: "diverged", sequence: 10, recorded: "tool.completed", derived: "turn.completed" },
    { kind: "law_broken", sequence: 10, rule: "tool-call", law: "call_settles_exactly_once" },
  ]);
});

test("a cut that the limits in force did not make is found, though the decision follows from it", async () => {
  const { home, audit } = await recorded();
  const cut = { wholeBytes: 0, wholeLines: 0, nextLineBytes: 11, splitBytes: 0 };
  forge(
    home,
    ([, , , ended]) => ended?.input.type === "end" && Object.assign(ended.input.report.output, { cut }),
  );
  expect((await audit()).findings).toMatchObject([
    { kind: "diverged", sequence: 7, rule: "window", recorded: { cut }, derived: { bytes: 51_200 } },
  ]);
});

test("a rewind to a past that never was is found, though the decision follows from it", async () => {
  const { home, audit, lawful } = await recorded();
  (await lawful("rewind", "main", "--to", "8")).exits(0);
  forge(home, ([, , , , , rewind]) => {
    if (rewind?.input.type !== "rewind") throw new Error("the sixth record is no rewind");
    for (const told of [rewind.input.past.conversation, rewind.events[0]?.next])
      Object.assign(told ?? {}, { iterations: 40 });
  });
  expect((await audit()).findings).toMatchObject([
    {
      kind: "diverged",
      sequence: 11,
      rule: "rewind",
      path: "input.past.conversation.iterations",
      recorded: 40,
      derived: 1,
    },
  ]);
});

test("a head that was kept shows a rewritten journal, and tells it from one that has grown", async () => {
  const { home, audit, lawful } = await recorded();
  const head = String((await audit()).head);
  const against = (hash: string) => lawful("replay", "main", "--json", "--head", hash);
  const [same, grown, short] = await Promise.all([
    against(head.toUpperCase()),
    against(String(recordsIn(home)[4]?.previous)),
    against(head.slice(0, 12)),
  ]);
  expect(same.exits(0).last).toMatchObject({ head, requests_rebuilt: 2 });
  expect(grown.exits(1).last.findings).toMatchObject([
    {
      kind: "tampered",
      sequence: 9,
      message: expect.stringMatching(/only for events 1 to 8.*grown by 1 record/),
    },
  ]);
  expect(short.exits(2).stderr).toMatch(/64 hex digits/);

  forge(home, (records) => Object.assign(records[2] ?? {}, { ts: "2020-01-01T00:00:00.000Z" }));
  expect((await audit()).ok).toBe(true);
  expect((await against(head)).exits(1).last.findings).toMatchObject([
    { kind: "tampered", message: expect.stringMatching(/no record has the hash/) },
  ]);
});

test.each([
  [
    "an unknown event",
    (record: JournalRecord) => Object.assign(record.events[0] ?? {}, { type: "moon.landed" }),
    /record 3 .*moon\.landed.*upgrade/,
  ],
  [
    "a newer format",
    (record: JournalRecord) => Object.assign(record, { format: 99 }),
    /record 3 .*format 99.*upgrade/,
  ],
])("%s is named with its position, and nothing is appended", async (_, edit, cause) => {
  const { home, lawful } = await recorded();
  forge(home, (records) => edit(records[2] as JournalRecord));
  for (const ended of await Promise.all([lawful("replay", "main"), lawful("resume", "main", "more")])) {
    expect(ended.exits(2).stderr).toMatch(cause);
  }
  expect(recordsIn(home)).toHaveLength(5);
});

test("a home in a newer format is refused", async () => {
  const { home, lawful } = await recorded();
  withDatabase(home, (db) => db.pragma("user_version = 99"));
  expect((await lawful("sessions")).exits(2).stderr).toMatch(/version 99.*upgrade/);
});

test("a session that is still being written replays clean", async () => {
  const { create, audit } = await library((_, n) => (n <= 20 ? call("audit") : say("ok")));
  const audits: boolean[] = [];
  const session = await create({
    tools: [
      tool("audit", async () => {
        const [{ ok }] = await Promise.all([audit(), session.send("a"), session.send("b")]);
        return audits.push(ok);
      }),
    ],
  });
  await session.run("go");
  expect(audits).toEqual(Array(20).fill(true));
});

test("a record that newer rules wrote, with a field unknown here, asks for an upgrade and is not called damage", async () => {
  const p = await project([say("ok")]);
  (await p.run()).exits(0);
  forge(p.home, ([first]) => {
    first.rules += 1;
    first.input.config.rules.novelty = 1;
  });
  expect((await p.lawful("replay", "main")).exits(2).stderr).toMatch(/upgrade lawful/);
});
