import { expect, test } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { rebuildRequest } from "../../engine/audit/requests.ts";
import type { JournalRecord } from "../../engine/core/record.ts";
import { storedSource } from "../../engine/core/source.ts";
import { bash } from "../support/commands.ts";
import { forge, withDatabase } from "../support/journal.ts";
import { heldTool, library, tool } from "../support/library.ts";
import { project, until } from "../support/project.ts";
import { call, MODELS, refuse, say, stall, think, together } from "../support/strict-provider.ts";

const look = tool("look", () => "what it saw: é\u009b");

test.each([
  [MODELS.anthropic, MODELS.responses],
  [MODELS.responses, MODELS.chat],
  [MODELS.chat, MODELS.anthropic],
])(
  "the requests to %s are rebuilt over a retry, a job, a change to %s, a rewind and a fork",
  async (model, other) => {
    const opening = [together(think("hm"), call("look"), call("look")), refuse(503, "busy"), call("held")];
    const it = await library((_, n) => opening[n - 1] ?? say(`answer ${n}`));
    const held = heldTool();
    const tools = [look, held.tool];
    const first = await it.create({ model, tools });
    const run = first.run("go");
    await held.started;
    it.clock.advance(30_000);
    await it.seen("turn.waiting");
    held.end("late");
    await run;
    await first.close();

    const second = await it.engine.openSession("main", { model: other, tools });
    await second.run("with another model");
    const waited = Number(it.events.find(({ type }) => type === "turn.waiting")?.sequence);
    await second.rewind(waited);
    await second.run("after the rewind");
    await second.close();
    const inMain = it.requests.map(({ raw }) => raw);
    expect(inMain).toHaveLength(7);

    const insideBatch = it.events.find(({ type }) => type === "tool.completed")?.sequence;
    (await it.lawful("fork", "main", "--at", `${insideBatch}`, "--name", "branch")).exits(0);
    await (await it.engine.openSession("branch", { tools })).run("in the fork");

    for (const [name, sent] of [
      ["main", inMain],
      ["branch", [inMain[0], it.requests.at(-1)?.raw]],
    ] as const) {
      const { store, row } = await it.engine.find(name);
      const source = storedSource(store, row);
      const audit = await auditJournal(source);
      expect(audit).toMatchObject({ ok: true, findings: [], head: row.head.hash });
      expect(audit.requests_rebuilt).toBe(sent.length);
      expect((await rebuildRequest(source, audit.requests)).body.toString()).toBe(sent.at(-1));
      for (const [index, raw] of sent.slice(0, -1).entries()) {
        expect((await rebuildRequest(source, index + 1)).body.toString()).toBe(raw);
      }
    }
  },
);

test("a request that a crash cut short is printed, with a note that it has no hash", async () => {
  const it = await project([bash("echo é"), stall(say("so")), say("done")]);
  const { child, done } = it.begin();
  await until("the second request is sent", () => it.provider.requests.length === 2);
  child.kill("SIGKILL");
  await done;
  (await it.resume()).exits(0);

  const printed = await Promise.all(
    ["2", "3", "4", "two"].map((n) => it.lawful("replay", "main", "--request", n)),
  );
  const [, cut, last] = it.provider.requests;
  expect(printed).toMatchObject([
    { code: 0, stdout: cut?.raw, stderr: expect.stringMatching(/no recorded hash/) },
    { code: 0, stdout: last?.raw, stderr: "" },
    { code: 2, stdout: "", stderr: expect.stringMatching(/holds 3 requests; give a number from 1 to 3/) },
    { code: 2, stdout: "", stderr: expect.stringMatching(/takes a number/) },
  ]);
  const audit = (await it.lawful("replay", "main", "--json", "--set", "firstTokenMs=500000")).exits(1).last;
  expect(audit).toMatchObject({
    requests: 3,
    requests_rebuilt: 2,
    findings: [],
    not_checked: [{ what: "requests", count: 1 }],
  });
  expect(audit.undetermined).toMatchObject([{ message: expect.stringMatching(/no recorded end/) }]);
});

async function recorded() {
  const it = await library([call("look"), say("the answer")]);
  const session = await it.create({ tools: [look] });
  await session.run("go");
  await session.close();
  return it;
}

function redigest(records: JournalRecord[], change: object) {
  for (const { input, events } of records) {
    for (const holder of [input, ...events.map(({ data }) => data)]) {
      if ("request" in holder) Object.assign(holder.request ?? {}, change);
    }
  }
}

test.each([{ sha256: "0".repeat(64) }, { bytes: 70_000 }])(
  "a request that was not the journal's is found once, and not printed: %j",
  async (change) => {
    const { home, audit, lawful } = await recorded();
    forge(home, (records) => redigest(records, change));
    expect(await audit()).toMatchObject({
      ok: false,
      requests_rebuilt: 0,
      findings: [{ kind: "diverged", sequence: 4, rule: "next-move", path: "request", recorded: change }],
    });
    const printed = (await lawful("replay", "main", "--request", "2")).exits(1);
    expect(printed).toMatchObject({
      stdout: "",
      stderr: expect.stringMatching(/request 2 was sent as .* rebuilds to/),
    });
  },
);

test("a request that is smaller than its own prompt is also a false fact of each reply", async () => {
  const { home, audit } = await recorded();
  forge(home, (records) => redigest(records, { bytes: 7 }));
  const paths = (await audit()).findings.map(({ path }) => path);
  expect(paths).toEqual(["input.promptBytes", "request", "input.promptBytes"]);
});

test("a renderer that this release lacks is no damage, and no pass", async () => {
  const { home, audit, lawful } = await recorded();
  forge(home, (records) => redigest(records, { renderer: 99, bytes: 70_000 }));
  expect(await audit()).toMatchObject({
    ok: false,
    requests_rebuilt: 0,
    findings: [{ kind: "unknown_version" }],
  });
  expect((await lawful("replay", "main", "--request", "1")).exits(2).stderr).toMatch(/renderer 99.*upgrade/);
});

test("a request is not printed from past the damage", async () => {
  const { home, lawful, requests } = await recorded();
  withDatabase(home, (db) => db.exec("UPDATE texts SET body = 'a lie' WHERE body LIKE 'what it saw%'"));
  const [before, after] = await Promise.all(["1", "2"].map((n) => lawful("replay", "main", "--request", n)));
  expect(before).toMatchObject({ code: 0, stdout: requests[0]?.raw });
  expect(after).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/record 5 is damaged/) });
});

test("a journal without its texts replays, and says that no request was rebuilt", async () => {
  const it = await recorded();
  (await it.lawful("rewind", "main", "--to", "8")).exits(0);
  const { store, row } = await it.engine.find("main");
  const whole = storedSource(store, row);
  async function* links() {
    for await (const link of whole.links()) yield { ...link, texts: new Map() };
  }
  const redacted = { ...whole, redacted: true, links };
  expect(await auditJournal(redacted)).toMatchObject({
    ok: true,
    findings: [],
    redacted: true,
    requests: 2,
    requests_rebuilt: 0,
  });
  expect(await auditJournal(redacted, { settings: { maxRounds: 1 } })).toMatchObject({
    findings: [{ kind: "diverged" }],
  });

  const refusal = { code: "bad_input", message: expect.stringMatching(/without --redact/) };
  const law = { kind: "lawful.trace-law", says: "anything goes", holds: () => true } as const;
  await expect(rebuildRequest(redacted, 1)).rejects.toMatchObject(refusal);
  await expect(auditJournal(redacted, { laws: [{ name: "any", law }] })).rejects.toMatchObject(refusal);
});
