import { expect, test } from "vitest";
import { heldTool, library } from "../support/library.ts";
import { isAlive } from "../support/project.ts";
import { call, say, stall } from "../support/strict-provider.ts";
import { expectSound } from "./support.ts";

type Library = Awaited<ReturnType<typeof library>>;

const lastOf = (it: Library, type: string) =>
  it.events.findLast((event) => event.type === type)?.sequence ?? 0;

/** Two real commands, with the target between their starts. */
async function twoJobs(beforeLate = "") {
  const it = await library(() => say("Fine."));
  const session = await it.create({ settings: { toolBlockingBudgetMs: 100, killGraceMs: 500 } });
  const start = async (name: string, first = "") => {
    const result = session.bash(`${first}echo $$ > ${name}; exec sleep 600`);
    return { result, pid: await it.pidIn(name), id: it.data("job.started").at(-1)?.job_id };
  };
  const early = await start("early");
  const target = lastOf(it, "job.started");
  return { it, session, target, early, late: await start("late", beforeLate) };
}

test("a rewind kills the job that started after its target, and keeps the other", async () => {
  const { it, session, target, early, late } = await twoJobs();
  expect(await session.rewind(target)).toEqual({ to: target, stoppedJobs: [late.id], stoppingJobs: [] });
  expect([early.pid, late.pid].map(isAlive)).toEqual([true, false]);
  expect((await late.result).status).toBe("cancelled");
  await session.run("Go.");
  expect(it.requests[0]?.raw).toContain(early.id);
  expect(it.requests[0]?.raw).not.toContain(late.id);
  await expectSound(it.engine, "main");
});

test("a rewind to before a call's result kills the job that the call became", async () => {
  const it = await library([call("bash", { command: "echo $$ > pid; exec sleep 600" }), say("Waiting.")]);
  const session = await it.create();
  const running = session.run("Go.");
  const pid = await it.pidIn("pid");
  it.clock.advance(30_000);
  await it.seen("turn.waiting");
  expect((await session.rewind(lastOf(it, "tool.started"))).stoppedJobs).toHaveLength(1);
  expect([isAlive(pid), (await running).reason]).toEqual([false, "rewind"]);
});

test("a job that ignores TERM is named as stopping, and is killed after the grace", async () => {
  const { it, session, target, late } = await twoJobs("trap '' TERM; ");
  const rewinding = session.rewind(target);
  await it.seen("job.stopping");
  it.clock.advance(100);
  expect(await rewinding).toMatchObject({ stoppedJobs: [], stoppingJobs: [late.id] });
  expect(isAlive(late.pid)).toBe(true);
  it.clock.advance(400);
  await it.seen("job.ended");
  expect(isAlive(late.pid)).toBe(false);
});

test("a fork stops its source's later jobs only with leave, and not one started after the call", async () => {
  const { it, session, target, early, late } = await twoJobs();
  expect((await session.fork(target)).stoppedJobs).toEqual([]);
  expect(isAlive(late.pid)).toBe(true);
  const [fork, next] = await Promise.all([session.fork(target, { leave: true }), session.bash("sleep 0.1")]);
  expect([fork.stoppedJobs, next.success]).toEqual([[late.id], true]);
  expect([early.pid, late.pid].map(isAlive)).toEqual([true, false]);
  await expectSound(it.engine, "main");
});

test("a fork that is rewound still tells the model of a job that stayed with its source", async () => {
  const { it, session, target, early } = await twoJobs();
  const fork = await session.fork(target + 1);
  for (const to of [lastOf(it, "session.forked") || target + 2, target]) {
    await fork.rewind(to);
    await fork.run("Go.");
    expect(it.requests.at(-1)?.raw).toMatch(new RegExp(`forked, and ${early.id}`));
  }
  await expectSound(it.engine, fork.id);
});

test("the model is told of a job's end at a target just before the jobs tool got it", async () => {
  const held = heldTool();
  const replies = [call("held"), call("jobs", { action: "wait" })];
  const it = await library((_, number) => replies[number - 1] ?? say("Fine."));
  const session = await it.create({ tools: [held.tool] });
  const running = session.run("Go.");
  await held.started;
  it.clock.advance(30_000);
  await it.seen("tool.started", 2);
  held.end("The job's output.");
  await running;

  for (const type of ["job.ended", "session.rewound"]) {
    await session.rewind(lastOf(it, type));
    await session.resume();
    expect(it.requests.at(-1)?.raw.split("The job's output.")).toHaveLength(2);
  }
  await expectSound(it.engine, "main");
});

test("a rewind cancels an open turn, a bad one does not, and a watcher misses nothing", async () => {
  const it = await library([stall(say("Hm")), say("Done.")]);
  const session = await it.create();
  const watcher = session.watch();
  const first = session.run("Old.");
  await expect.poll(() => it.requests.length, { timeout: 30_000 }).toBe(1);
  for (const bad of [-1, 1.5, 999, Number.NaN, "2" as never]) {
    await expect(session.rewind(bad)).rejects.toMatchObject({ code: "bad_input" });
    await expect(session.fork(bad)).rejects.toMatchObject({ code: "bad_input" });
  }
  expect(it.data("turn.stopping")).toEqual([]);

  const [, second] = await Promise.all([session.rewind(0), session.run("New.")]);
  expect([await first, second]).toMatchObject([
    { status: "cancelled", reason: "rewind" },
    { answer: "Done." },
  ]);
  expect(it.requests[1]?.userTexts).toEqual(["New."]);
  await session.close();
  const watched = [];
  for await (const { sequence } of watcher) if (sequence) watched.push(sequence);
  expect(watched).toEqual(it.events.flatMap(({ sequence }) => sequence ?? []).slice(1));
});
