// Replay, explanations, the transcript and the page of a session with children.
import { expect, test } from "vitest";
import { eventContextsOf } from "../../engine/audit/explain/event-context.ts";
import { explain } from "../../engine/audit/explain/explain.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import { layerOfFlags } from "../../engine/base/settings/layers.ts";
import { forkStored } from "../../engine/session/fork.ts";
import type { SessionEvent } from "../../engine/views/events.ts";
import { TreeTranscript } from "../../engine/views/transcript/tree-transcript.ts";
import { traceLaw } from "../../laws/trace-law.ts";
import { ROOT_TASK, scriptByTask } from "../subagents/support.ts";
import { withDatabase } from "../support/journal.ts";
import { gate, library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { sourceOf } from "../support/sources.ts";
import { type Answer, call, say } from "../support/strict-provider.ts";
import { collect, HOSTILE, linesOf, treeRun } from "./tree.ts";

test("replay audits the whole tree, with a user's laws and other settings", async () => {
  const { source, root, child, grandchild, events } = await treeRun();
  expect(await auditJournal(source)).toMatchObject({
    findings: [],
    requests: 3,
    children: [
      { session_id: child, parent_id: root, ok: true, requests_rebuilt: 4 },
      { session_id: grandchild, parent_id: child, ok: true, requests_rebuilt: 2 },
    ],
  });

  const sequence = events.find(({ type }) => type === "child.spawned")?.sequence;
  const law = traceLaw({
    says: "nothing grand runs",
    holds: (event) => event.type !== "tool.started" || !JSON.stringify(event.data).includes("GRAND"),
  });
  expect(await auditJournal(source, { laws: [{ name: "modest", law }] })).toMatchObject({
    ok: false,
    findings: [
      { law: "modest", sequence, child_id: grandchild, message: expect.stringContaining(grandchild) },
    ],
  });

  const under = async (flag: string) =>
    (await auditJournal(source, { settings: layerOfFlags([flag]) })).findings;
  expect(await under("children.maxDepth=1")).toMatchObject([{ child_id: child, derived: "child.refused" }]);
  expect(await under("children.maxAtOnce=1")).toMatchObject([{ child_id: child, derived: "child.refused" }]);
  expect(await under("children.maxAtOnce=2")).toEqual([]);
  expect(await under("jobWaitMs=5")).toEqual([]);
  expect(await under('policy.denyCommands=["echo GRAND*"]')).toMatchObject([{ child_id: grandchild }]);
  expect(await under('policy.denyTools=["spawn_agent"]')).toContainEqual(
    expect.objectContaining({ rule: "admission" }),
  );
  expect((await under("truncation.bytes=200"))[0].message).toMatch(
    /output of spawn_agent .* would have been cut/,
  );
  await expect(under("children.stallMs=5")).rejects.toThrow(/cannot tell what another "children.stallMs"/);
});

test("a subagent that was cut short, altered, swapped or removed is named, and a fork answers for none", async () => {
  const it = await treeRun();
  const { store, row } = await it.engine.find("main");
  const sql = (text: string) => withDatabase(it.home, (db) => db.exec(text));
  const breaches = async () => (await auditJournal(await sourceOf(it.engine))).findings;
  const breach = (child_id: string, words: RegExp) => ({
    kind: "tampered",
    child_id,
    message: expect.stringMatching(words),
  });

  const resumed = await it.engine.openSession(it.grandchild);
  await resumed.run("more");
  await resumed.close();
  expect(await breaches()).toEqual([]);

  sql(`DELETE FROM records WHERE session = 3 AND sequence > 2;
    UPDATE sessions SET position = 1, sequence = 2, head = (SELECT hash FROM records WHERE session = 3) WHERE number = 3`);
  expect(await breaches()).toMatchObject([breach(it.grandchild, /rewritten or cut short/)]);
  sql("UPDATE texts SET body = 'other' WHERE session = 3 AND body = 'look'");
  expect(await breaches()).toMatchObject([breach(it.grandchild, /does not match its hash/)]);
  expect((await it.lawful("show", "main")).exits(2).stdout).toContain("All done.");

  const stranger = await sourceOf(it.engine, it.grandchild);
  sql("UPDATE texts SET body = 'look' WHERE session = 3 AND body = 'other'");
  const swapped = { ...it.source, children: async () => [{ ...stranger, sessionId: it.child }] };
  expect((await auditJournal(swapped)).findings[0]).toMatchObject(
    breach(it.child, /does not name .* as its parent/),
  );

  sql("UPDATE sessions SET parent_id = NULL");
  expect(await breaches()).toMatchObject([breach(it.child, /is missing/)]);
  await forkStored(it.engine.host, store, row, row.head.sequence, "branch");
  const fork = await auditJournal(await sourceOf(it.engine, "branch"));
  expect([fork.findings, fork.children]).toEqual([[], undefined]);
});

test("what-if sees the waits for a subagent, and the cut of its report, whose whole text an export holds", async () => {
  const answered = gate<Answer>();
  const spawn = call("spawn_agent", { prompt: "slow" });
  const it = await library(
    scriptByTask({ [ROOT_TASK]: [spawn, collect, say("Done.")], slow: [() => answered.opened] }),
  );
  const run = (await it.create({ settings: { truncation: { bytes: 1000 }, firstTokenMs: 1e9 } })).run(
    ROOT_TASK,
  );
  await it.seen("tool.started", 2);
  await until("the wait ends", () => {
    it.clock.advance(10_000);
    return it.data("tool.completed").length === 2;
  });
  await it.seen("turn.waiting");
  it.clock.advance(5000);
  answered.open(say("long ".repeat(400)));
  await run;

  const source = await sourceOf(it.engine);
  const under = async (flag: string) =>
    (await auditJournal(source, { settings: layerOfFlags([flag]) })).findings;
  expect((await under("toolBlockingBudgetMs=20000"))[0].message).toMatch(
    /would have ended the wait of agents/,
  );
  expect((await under("toolBlockingBudgetMs=9000000"))[0].message).toMatch(
    /waited longer for|would not yet have ended the wait/,
  );
  expect((await under("jobWaitMs=4000"))[0].message).toMatch(/answered without waiting longer/);
  expect(await under("truncation.bytes=9000")).toMatchObject([
    { rule: "window", derived: expect.any(Number) },
  ]);
  expect((await linesOf(it, source, { artifacts: true })).join()).toMatch(/"type":"artifact","name":"job_/);
});

function unwrapped(event: SessionEvent, path = ""): [string, SessionEvent] {
  return event.type === "child.event"
    ? unwrapped(event.data.event, `${path}/${event.data.child_id}`)
    : [path, event];
}

test("a hand-back is explained path by path, and show gives what a live run gave", async () => {
  const it = await treeRun();
  const explanations = [];
  for await (const moment of eventContextsOf(it.source.links())) explanations.push(explain(moment));
  expect(explanations.find(({ event }) => event === "child.merged")?.state).toEqual([
    { name: "Paths that the subagent changed", value: "2" },
    {
      name: "both.txt",
      value: expect.stringMatching(/^in conflict \(base: file v\d; parent: file v\d; subagent: file v\d/),
    },
    {
      name: "new.txt",
      value: expect.stringMatching(/^taken \(base: nothing; parent: nothing \(unchanged\)/),
    },
  ]);

  const [json, words, listing] = await Promise.all([
    it.journal(),
    it.lawful("show", "main"),
    it.lawful("sessions"),
  ]);
  const journaled = (events: SessionEvent[]) =>
    events.map((event) => unwrapped(event)).filter(([, { sequence }]) => sequence !== undefined);
  const byPath = (events: SessionEvent[]) =>
    journaled(events).sort(([one], [other]) => one.localeCompare(other));
  expect(byPath(json.lines)).toEqual(byPath(it.events));
  const types = json.lines.map(({ type }) => type);
  expect(types.indexOf("child.event")).toBeGreaterThan(types.indexOf("child.spawned"));
  expect(types.slice(types.lastIndexOf("child.event") + 1).slice(0, 3)).toEqual([
    "checkpoint.taken",
    "files.changed",
    "child.merged",
  ]);

  const transcript = new TreeTranscript();
  const live = it.events.flatMap((event) => transcript.linesOf(event).map(({ text }) => text)).join("\n");
  for (const text of [live, words.stdout]) {
    expect(text).toContain(`[${HOSTILE}]   [scout] ✓ bash echo`);
    expect(text).toMatch(/1 conflict, where the parent's version stays: both.txt\n.*are in .*conflicts/);
    expect(text).toContain(`✓ subagent ${HOSTILE}  (answered, 5400 tokens in, 600 out)`);
  }
  expect(listing.stdout).toMatch(new RegExp(`${it.child} +\\(child of main\\)`));
});
