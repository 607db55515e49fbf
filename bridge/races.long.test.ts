// A wait races its job's end through the real engine, and must come out as waitPoll and jobStep say.
import fc from "fast-check";
import { expect, test } from "vitest";
import { newId } from "../engine/base/ids.ts";
import { committedEventsOf } from "../engine/core/record.ts";
import { type JobEvent, jobStatus, jobStep, NEW_JOB } from "../model/calls/job.ts";
import { settleStatus } from "../model/calls/tool-call.ts";
import { waitPoll } from "../model/calls/wait.ts";
import { call, reply } from "./rig/actions.ts";
import { EngineInstance } from "./rig/engine-instance.ts";
import { type Home, journalOf, withHome } from "./rig/home.ts";

const WAITERS = ["call", "jobs wait", "jobs cancel", "user"] as const;

const races = fc
  .record({
    waiter: fc.constantFrom(...WAITERS),
    budgetMs: fc.integer({ min: 1, max: 60 }),
    graceMs: fc.integer({ min: 1, max: 60 }),
    pastDeadlineMs: fc.oneof(fc.constantFrom(-1, 0, 0, 1), fc.integer({ min: -60, max: 60 })),
    /** A late timer has not rung by the time that the end is heard. */
    timer: fc.constantFrom("punctual", "late"),
    end: fc.constantFrom("exit", "kill"),
    code: fc.nat(3),
    bytes: fc.nat(40),
  })
  .map((race) => ({ ...race, endsAfterMs: Math.max(0, race.budgetMs + race.pastDeadlineMs) }));
type Race = typeof races extends fc.Arbitrary<infer Value> ? Value : never;

const CAP = 16;

function predicted(race: Race) {
  const { waiter, budgetMs, graceMs, endsAfterMs } = race;
  const poll = waitPoll({ since: 0, budgetMs }, endsAfterMs, true);
  const events: JobEvent[] = [{ kind: "output", bytes: race.bytes }];
  if (waiter === "jobs cancel") events.push({ kind: "stop", now: 0 });
  events.push({ kind: "tick", now: endsAfterMs, graceMs });
  events.push(race.end === "exit" ? { kind: "exit", code: race.code } : { kind: "kill" });

  let job = NEW_JOB;
  const signals: string[] = [];
  for (const event of events) {
    const step = jobStep(CAP, job, event);
    job = step.state;
    if (step.signal !== null) signals.push(step.signal);
  }
  if (job.end === null) throw new Error("the job did not end");

  const wasJob = waiter !== "call" || poll === "detach";
  const isTaken = waiter !== "user" && poll === "settle";
  return {
    poll,
    waitedMs: poll === "detach" && race.timer === "punctual" ? budgetMs : endsAfterMs,
    signals,
    end: {
      wasJob,
      status: wasJob ? jobStatus(job.stop, job.end) : settleStatus(race.end === "kill", false),
      exitCode: job.end.kind === "exit" ? job.end.code : undefined,
      kept: job.kept,
      dropped: job.dropped,
      mailed: !isTaken && waiter !== "jobs cancel",
    },
  };
}

async function run(home: Home, race: Race) {
  const { waiter, budgetMs, graceMs, endsAfterMs } = race;
  const id = newId("session");
  const signals: string[] = [];
  const life = new EngineInstance({
    ...home,
    id,
    settings: { toolBlockingBudgetMs: budgetMs, killGraceMs: graceMs, truncation: { bytes: CAP } },
    onEffect: ({ kind }) => (kind === "TERM" || kind === "KILL") && signals.push(kind),
  });
  const perform = (act: Parameters<EngineInstance["perform"]>[0]) => {
    life.perform(act);
    return life.settle();
  };

  await life.begin();
  if (waiter === "user") {
    await perform({ kind: "command" });
  } else {
    await perform({ kind: "prompt", text: "Go." });
    await perform(reply([call("deploy")]));
  }
  if (waiter === "jobs wait" || waiter === "jobs cancel") {
    await life.pass(budgetMs);
    await perform(reply([call("jobs", { action: waiter === "jobs wait" ? "wait" : "cancel" })]));
  }

  const [work = ""] = life.gates.keys();
  const since = { now: life.clock.monotonic(), position: life.runtime.loop.head.position };
  await perform({ kind: "write", work, text: "x".repeat(race.bytes) });
  if (race.timer === "punctual") await life.pass(endsAfterMs);
  else life.clock.slipTo(since.now + endsAfterMs);
  await perform(race.end === "exit" ? { kind: "exit", work, code: race.code } : { kind: "throw", work });
  await life.end();

  const events = (await journalOf(home, id))
    .slice(since.position)
    .flatMap(({ record, texts }) =>
      committedEventsOf(record, 0, texts).map((it) => ({ ...it, now: record.input.now })),
    );
  return { events, signals, since: since.now };
}

function observed({ waiter }: Race, { events, signals, since }: Awaited<ReturnType<typeof run>>) {
  const releases = waiter === "user" ? ["job.detached", "job.ended"] : ["tool.completed"];
  const release = events.find(({ type }) => releases.includes(type));
  if (release === undefined) throw new Error("the wait never ended");
  const jobEnds = events.filter(({ type }) => type === "job.ended");
  expect(jobEnds.length).toBeLessThan(2);
  const end = jobEnds[0] ?? release;
  if (end.type !== "job.ended" && end.type !== "tool.completed") throw new Error("the work never ended");
  const { data } = end;
  return {
    poll:
      release.type === "job.detached" ||
      (release.type === "tool.completed" && release.data.status === "detached")
        ? "detach"
        : "settle",
    waitedMs: release.now - since,
    signals,
    end: {
      wasJob: jobEnds.length === 1,
      status: data.status,
      exitCode: data.exit_code,
      kept: data.output.kept_bytes,
      dropped: data.output.dropped_bytes,
      mailed: end.type === "job.ended" && end.data.mailed,
    },
  };
}

function caseOf({ budgetMs, endsAfterMs, end, timer }: Race): string {
  if (endsAfterMs < budgetMs) return `settles by ${end}`;
  return `ends ${endsAfterMs === budgetMs ? "at" : "after"} the deadline, with a ${timer} timer`;
}

test("300 races of a wait against its job's end come out as the rules say", async () => {
  const reached = new Set<string>();
  await withHome((home) => {
    const agrees = fc.asyncProperty(races, async (race) => {
      const outcome = observed(race, await run(home, race));
      expect(outcome).toEqual(predicted(race));
      reached.add(`${race.waiter} ${caseOf(race)}: ${outcome.poll}`);
    });
    // A fixed seed, since the cases that must be reached would otherwise be left to chance.
    return fc.assert(agrees, { numRuns: 300, seed: 1 });
  });

  const cases = [
    "settles by exit: settle",
    "settles by kill: settle",
    "ends at the deadline, with a punctual timer: detach",
    "ends at the deadline, with a late timer: detach",
    "ends after the deadline, with a punctual timer: detach",
    "ends after the deadline, with a late timer: detach",
  ];
  expect(reached).toEqual(new Set(WAITERS.flatMap((waiter) => cases.map((it) => `${waiter} ${it}`))));
});
