import { expect, test } from "vitest";
import { gate, tool } from "../support/library.ts";
import { until } from "../support/project.ts";
import { billing, call, refuse, say, together } from "../support/strict-provider.ts";
import { after, agents, HANGS, ROOT_TASK, spawn, subagentProject } from "./support.ts";

const DONE = say("Done.");

test("subagents run side by side, and a report wakes the parent that waits", async () => {
  const names = ["a", "b", "c"];
  const allAtWork = () =>
    names.every((name) => it.asked(name).length > 0) && it.data("turn.waiting").length > 0;
  const answers = names.map((name) => [name, [after(allAtWork, say(`${name} says so`))]]);
  const it = await subagentProject({
    [ROOT_TASK]: [together(...names.map((name) => spawn(name))), DONE],
    ...Object.fromEntries(answers),
  });
  const result = await it.run();

  expect(
    it
      .mail()
      .map((text) => text.trim().split("\n").at(-1))
      .sort(),
  ).toEqual(["a says so", "b says so", "c says so"]);
  expect(result.children).toMatchObject(names.map((name) => ({ name, status: "answered" })));
  expect(result.usage.output_tokens).toBe(10 * it.requests.length);
  expect(it.anywhere("turn.completed")).toHaveLength(4);
  const parents = (await it.engine.sessions()).map(({ parent_id }) => parent_id);
  expect(parents.filter((id) => id === result.session_id)).toHaveLength(3);
  await it.allReplayClean();
});

test("a report starts a turn in a parent that had stopped waiting, unless it was cancelled", async () => {
  const late = gate<ReturnType<typeof say>>();
  const it = await subagentProject({
    [ROOT_TASK]: [together(spawn("late"), spawn("never")), DONE, say("Heard.")],
    late: [() => late.opened],
    never: [HANGS],
  });
  const session = await it.create({ settings: { jobWaitMs: 1000 } });
  const first = session.run(ROOT_TASK);
  await it.seen("turn.waiting");
  it.clock.advance(1000);
  expect((await first).abandoned_jobs).toHaveLength(2);

  late.open(say("At last."));
  await it.seen("turn.waiting", 2);
  it.clock.advance(1000);
  await it.seen("turn.completed", 2);
  expect(await session.resume()).toMatchObject({ answer: "Heard." });
  expect(it.mail()).toEqual([expect.stringContaining("At last.")]);

  await session.cancel();
  expect([it.statuses(), it.data("turn.started").length]).toEqual([["answered", "cancelled"], 2]);
  await it.allReplayClean();
});

test("a subagent reports once, whether it answers, fails, is cancelled or stalls", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(spawn("answers"), spawn("fails"), spawn("unwanted"), spawn("stuck")),
      after(() => it.statuses().length === 2, agents("cancel", "unwanted")),
      DONE,
    ],
    answers: [say("Yes.")],
    fails: [refuse(401, "the key is revoked")],
    unwanted: [HANGS],
    stuck: [HANGS],
  });
  const running = it.run({ settings: { children: { stallMs: 5000 } } });
  await it.seen("turn.waiting");
  it.clock.advance(4999);
  expect(it.data("child.stalled")).toEqual([]);
  it.clock.advance(1);

  const { children } = await running;
  expect(children?.map(({ status }) => status)).toEqual(["answered", "failed", "cancelled", "stalled"]);
  expect(it.statuses()).toHaveLength(4);
  const conversation = it.asked(ROOT_TASK).at(-1)?.raw ?? "";
  for (const words of ["has answered", "the key is revoked", ") was cancelled", "no progress for 5000 ms"])
    expect(conversation.split(words), words).toHaveLength(2);
  await it.allReplayClean();
});

test("real work puts off a stall, a nested subagent's too, and polling does not", async () => {
  let step = 0;
  const steps = (reply: (at: number) => ReturnType<typeof call>) =>
    [1, 2, 3].map((at) => after(() => step >= at, reply(at)));
  const it = await subagentProject({
    [ROOT_TASK]: [together(spawn("polls"), spawn("delegates")), DONE],
    polls: [...steps((at) => call(at === 1 ? "jobs" : "agents", { action: "list" })), HANGS],
    delegates: [spawn("works"), DONE],
    works: [...steps((at) => call("list_directory", { path: `no-${at}` })), DONE],
  });
  const running = it.run({ settings: { children: { stallMs: 1000 } } });
  await until(
    "all are at rest",
    () => it.anywhere("turn.waiting").length === 2 && it.asked("works").length === 1,
  );
  for (const next of [1, 2]) {
    it.clock.advance(400);
    step = next;
    await until("both have moved", () => ["polls", "works"].every((task) => it.asked(task).length > next));
  }
  it.clock.advance(400);
  await it.seen("child.reported");
  step = 3;

  expect((await running).children?.map(({ status }) => status)).toEqual(["stalled", "answered"]);
  expect(it.data("child.progressed")).toMatchObject([{ quiet_ms: 400 }]);
  await it.allReplayClean();
});

test("agents lists and collects, and a report that was collected is not delivered again", async () => {
  const isCollecting = () => it.data("tool.started").length === 6;
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(agents("list"), spawn("a"), spawn("b"), agents("list"), agents("collect", "nobody")),
      agents("collect"),
      together(agents("collect"), agents("collect", "a"), agents("cancel")),
      DONE,
    ],
    a: [after(isCollecting, say("From a."))],
    b: [after(isCollecting, say("From b."))],
  });
  await it.run();
  expect(it.told()).toEqual([
    "You have no subagents.",
    expect.stringMatching(/^Started a \(session_\w+\) in your directory/),
    expect.stringMatching(/^Started b/),
    expect.stringMatching(/^- a .*: running, shared\n- b .*: running, shared$/),
    expect.stringMatching(/no subagent "nobody".* a \(session_/),
    expect.stringMatching(/From a\..*From b\./s),
    expect.stringMatching(/^No report is outstanding.\n- a .*: answered/),
    expect.stringContaining("From a."),
    expect.stringContaining("No subagent was specified"),
  ]);
  expect(it.mail()).toEqual([]);
  await it.allReplayClean();
});

test("collect gives up at the blocking budget, and a long report keeps its heading", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [together(spawn("slow"), agents("collect")), DONE],
    slow: [after(() => it.data("turn.waiting").length > 0, say("a line\n".repeat(500)))],
  });
  const running = it.run({ settings: { truncation: { lines: 20 } } });
  await it.seen("tool.started", 2);
  await until("collect has given up", () => {
    it.clock.advance(10_000);
    return it.data("tool.completed").length === 2;
  });
  await running;
  expect(it.told()[1]).toMatch(/when they have reported:\n- slow .*: running/);
  expect(it.mail()).toEqual([expect.stringMatching(/has answered.*a line.*artifacts/s)]);
});

test("a message joins a running subagent's turn, and sets one that has reported to work again", async () => {
  const sent = gate();
  const costing = (text: string) => together(say(text), billing({ output_tokens: 100 }));
  const it = await subagentProject({
    [ROOT_TASK]: [
      spawn("a"),
      after(() => it.asked("a").length > 0, together(agents("message", "a", "ALSO"), call("sent"))),
      agents("collect", "a"),
      together(agents("message", "a", " "), agents("message", "a", "AGAIN"), agents("collect", "a")),
      DONE,
    ],
    a: [() => sent.opened.then(() => costing("First.")), costing("With that too."), costing("Once more.")],
  });
  const { children } = await it.run({ tools: [tool("sent", () => sent.open())] });

  expect(it.asked("a").at(-1)?.userTexts).toEqual(["a", "ALSO", "AGAIN"]);
  expect(it.told().slice(3)).toEqual([
    expect.stringContaining("With that too."),
    expect.stringContaining("Nothing was sent"),
    expect.stringContaining("has the message"),
    expect.stringContaining("Once more."),
  ]);
  expect(it.data("child.reported").map(({ usage }) => usage.output_tokens)).toEqual([200, 100]);
  expect(children).toMatchObject([{ usage: { output_tokens: 300 } }]);
  await it.allReplayClean();
});
