// The checker's verdicts, in this process and in small worlds. checker.long.test.ts has the threads and the command.

import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { eventually, sessionLaw } from "../../laws/index.ts";
import { BUILT_IN_LAWS } from "../../laws/session/trace.ts";
import type { World } from "../../laws/session/worlds/state.ts";
import { type Move, openingOf, stepsFrom } from "../../laws/session/worlds/steps.ts";
import type { Eventually, SessionLaw } from "../../laws/session-law.ts";
import { checkWorld } from "../../proofs/checker/check-world.ts";
import { firstFairCycle } from "../../proofs/checker/cycles.ts";
import { outerStateIn } from "../../proofs/checker/outer-state.ts";
import { untriedValueIn } from "../../proofs/checker/untried-values.ts";
import { ROOT } from "../support/project.ts";
import { worldNamed } from "./merging.ts";

const MOVES: Move[] = ["message", "resume", "answer", "call_bash", "work_returns", "alarm", "crash"];
const calls = worldNamed("calls");
const TINY: World<Move> = {
  ...calls,
  config: { ...calls.config, rules: { ...calls.config.rules, maxRounds: 1 } },
  moves: MOVES,
};

function verdictOf<Memory>(law: SessionLaw<Memory> | Eventually, world = TINY) {
  const search = { law: law as SessionLaw, shortest: () => Infinity, onEnter() {} };
  return checkWorld(world, [search]).verdicts[0];
}

function storyOf<Memory>(law: SessionLaw<Memory> | Eventually, world = TINY) {
  const verdict = verdictOf(law, world);
  if (verdict?.kind !== "refuted") throw new Error(`it is not refuted: ${JSON.stringify(verdict)}`);
  return verdict.story;
}

const HOLDS = { kind: "holds", isVacuous: false };
const undecided = (words: RegExp) => ({ kind: "undecided", reason: expect.stringMatching(words) });

describe("a sessionLaw", () => {
  test("may remember ids, however they are renamed, and may change its memory in place", () => {
    const law = sessionLaw({
      says: "only an open job ends",
      start: [] as string[],
      holds: (open, { type, data }) => type !== "job.ended" || open.includes(data.job_id),
      track(open, { type, data }) {
        if (type === "job.started") open.push(data.job_id);
        return type === "job.ended" ? open.filter((id) => id !== data.job_id) : open;
      },
    });
    expect(verdictOf(law)).toEqual(HOLDS);
  });

  test("never takes a new id for one that has gone", () => {
    const law = sessionLaw<string | null>({
      says: "no call has the id of the one before",
      start: null,
      holds: (last, { type, data }) => type !== "tool.started" || data.tool_call.id !== last,
      track: (last, { type, data }) => (type === "tool.started" ? data.tool_call.id : last),
    });
    expect(verdictOf(law)).toEqual(HOLDS);
  });

  test.each<[string, (id: string) => string]>([
    ["embeds", (id) => `open:${id}`],
    ["cuts up", (id) => id.slice(-8)],
  ])("that is false and %s an id has no verdict", (_, keyOf) => {
    const law = sessionLaw({
      says: "the latest job never ends",
      start: "",
      holds: (last, { type, data }) =>
        type !== "job.ended" || data.status !== "lost" || keyOf(data.job_id) !== last,
      track: (last, { type, data }) => (type === "job.started" ? keyOf(data.job_id) : last),
    });
    expect(verdictOf(law)).toEqual(undecided(/how an id is spelled/));
  });

  test("may change its own variables, and no others", () => {
    const seen = new Set<string>();
    const outer = { count: 0 };
    expect(outerStateIn({ holds: () => ++outer.count < 1e6 })).toMatch(/its holds changes outer/);
    const inMethod = {
      track(_: null, id: string) {
        seen.add(id);
      },
    };
    expect(outerStateIn(inMethod)).toMatch(/its track changes seen/);
    const track = ({ open }: { open: string[] }, id: string) => {
      let count = outer.count;
      count += open.push(id);
      return seen.has(id) ? count : 0;
    };
    expect(outerStateIn({ track })).toBeNull();
  });

  test.each(["job.ended", "turn.limited", "turn.resumed"])(
    "that forbids %s gets a shortest run",
    (forbidden) => {
      // Every run, with nothing merged.
      let level = openingOf(TINY);
      let length = 1;
      for (; !level.some(({ record }) => record?.events.some(({ type }) => type === forbidden)); length++)
        level = level.flatMap(({ state }) => stepsFrom(TINY, state));

      const { steps } = storyOf(sessionLaw({ says: "", holds: (_, { type }) => type !== forbidden }));
      expect(steps).toHaveLength(length);
      expect(steps.at(-1)?.events.find(({ marked }) => marked)?.type).toBe(forbidden);
    },
  );

  test("is refuted however long the run must be", () => {
    const law = sessionLaw({
      says: "fewer than 40 crashes",
      start: 0,
      holds: (count) => count < 40,
      track: (count, { type }) => count + Number(type === "turn.interrupted"),
    });
    expect(storyOf(law).steps.filter(({ input }) => input === "open")).toHaveLength(40);
  });

  test.each<[string, unknown, (memory: never) => unknown, RegExp]>([
    ["counts without end", 0, (count: number) => count + 1, /never settles.*Math\.min/],
    ["is a Set", [], () => new Set(), /holds a Set/],
    ["holds a function", null, () => ({ ask: () => 1 }), /holds a function/],
  ])("whose memory %s has no verdict", (_, start, track, words) => {
    const world = { ...TINY, moves: ["message", "answer"] as Move[] };
    const law = sessionLaw<never>({
      says: "",
      start: start as never,
      holds: () => true,
      track: track as () => never,
    });
    expect(verdictOf(law, world)).toEqual(undecided(words));
  });

  test("that reads a text, a sequence or a duration has no verdict, even if it catches the error", () => {
    const reading = (read: Parameters<typeof eventually>[0]["whenever"]) =>
      verdictOf(sessionLaw({ says: "", holds: (_, event) => read(event) !== "never" }));
    expect(reading(({ type, data }) => type === "tool.started" && "rm" in data.tool_call.arguments)).toEqual(
      undecided(/tool\.started.*tool_call\.arguments.*replay --laws/),
    );
    expect(reading(({ sequence }) => sequence > 0)).toEqual(undecided(/sequence/));
    const careful = reading((event) => {
      try {
        return event.type === "job.ended" && event.data.duration_ms > 0;
      } catch {
        return true;
      }
    });
    expect(careful).toEqual(undecided(/duration_ms/));
  });

  test("that throws, or gives no boolean, is refuted, and one that keeps state elsewhere is not", () => {
    const asking = (holds: () => unknown) =>
      verdictOf(sessionLaw({ says: "", holds: holds as () => boolean }));
    expect(asking(() => JSON.parse("{"))).toMatchObject({
      kind: "refuted",
      reason: expect.stringMatching(/throws/),
    });
    expect(asking(() => 1)).toMatchObject({ kind: "refuted", reason: "it gives 1 rather than true" });
    let count = 0;
    expect(asking(() => ++count !== 10)).toEqual(undecided(/outside its memory/));
  });

  test("needs start and track together", () => {
    expect(() => sessionLaw({ says: "a", start: false, holds: () => true })).toThrow(/lacks track/);
    expect(() => sessionLaw<number>({ says: "a", holds: () => true, track: () => 1 })).toThrow(/lacks start/);
  });

  test("that reads records may remember times and sequences", () => {
    const detachesAfter = (ms: number) =>
      sessionLaw<{ at: number; sequence: number } | null>({
        says: "",
        reads: "records",
        start: null,
        holds: (call, { type }, before, { now }) =>
          type !== "job.started" ||
          (call !== null && now - call.at === ms && call.sequence < before.sequence),
        track: (call, { type }, { sequence }, { now }) =>
          type === "tool.started" ? { at: now, sequence } : call,
      });
    expect(verdictOf(detachesAfter(1000))).toEqual(HOLDS);
    expect(verdictOf(detachesAfter(999))?.kind).toBe("refuted");
  });
});

describe("an eventually", () => {
  const after = (cause: string, effect: string) =>
    eventually({ says: "", whenever: ({ type }) => type === cause, follows: ({ type }) => type === effect });

  test("holds although crashes could put it off", () => {
    expect(verdictOf(after("output.message.started", "output.message.completed"))).toEqual(HOLDS);
  });

  test("is refuted where nothing more has to happen", () => {
    const { steps, loop } = storyOf(after("job.started", "job.ended"));
    expect(steps.map(({ input }) => input)).toEqual(["create", "message", "reply", "clock"]);
    expect(loop).toEqual([]);
  });

  test("tells one id from another", () => {
    const law = eventually({
      says: "",
      whenever: ({ type, data }) => type === "tool.started" && data.tool_call.id,
      follows: ({ type, data }, id) => type === "tool.completed" && data.tool_call_id !== id,
    });
    expect(verdictOf(law)?.kind).toBe("refuted");
  });

  test("that is false and cuts up an id has no verdict", () => {
    const law = eventually({
      says: "",
      whenever: ({ type, data }) => type === "tool.started" && data.tool_call.id.slice(5),
      follows: ({ type, data }, id) => type === "tool.completed" && data.tool_call_id.slice(5) !== id,
    });
    expect(verdictOf(law)).toEqual(undecided(/how an id is spelled/));
  });

  test("that nothing calls for is vacuous", () => {
    expect(verdictOf(after("child.spawned", "child.reported"))).toEqual({ kind: "holds", isVacuous: true });
  });

  test("has no verdict in a world where no run could be fair", () => {
    const stuck = { ...TINY, moves: MOVES.filter((move) => move !== "alarm") };
    expect(verdictOf(after("tool.started", "turn.failed"), stuck)).toEqual(undecided(/lacks a move.*clock/));
  });
});

test("a fair cycle is found exactly where some set of arcs makes one", () => {
  const vertex = fc.nat(3);
  const arcs = fc.array(fc.record({ from: vertex, to: vertex, fulfilled: fc.nat(3) }), { maxLength: 7 });
  const duties = fc.array(fc.constantFrom(1, 2, 3, 3, 3, 3, 0), { minLength: 4, maxLength: 4 });
  const property = fc.property(arcs, duties, (listed, duties) => {
    const all = listed.map((arc, step) => ({ ...arc, step }));
    const isFairAt = (start: number, used: typeof all): boolean => {
      const reaches = (from: number, to: number, steps = 4): boolean =>
        from === to || (steps > 0 && used.some((arc) => arc.from === from && reaches(arc.to, to, steps - 1)));
      const unmet = used.reduce((bits, { to, fulfilled }) => bits & duties[to] & ~fulfilled, duties[start]);
      return unmet === 0 && used.every(({ from, to }) => reaches(start, from) && reaches(to, start));
    };
    const subsets = Array.from({ length: 2 ** all.length }, (_, bits) =>
      all.filter((_, at) => bits & (1 << at)),
    );
    const expected = [0, 1, 2, 3].find((start) => subsets.some((used) => isFairAt(start, used)));

    const found = firstFairCycle({
      arcs: duties.map((_, from) => all.filter((arc) => arc.from === from)),
      dutiesOf: (at) => duties[at],
    });
    expect(found?.start).toBe(expected);
    if (found === null) return;
    const cycle = found.cycle.map(({ step }) => all[step]);
    expect(isFairAt(found.start, cycle)).toBe(true);
    expect([found.start, ...cycle.map(({ to }) => to)]).toEqual([
      ...cycle.map(({ from }) => from),
      found.start,
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("replay applies every built-in law that reads records and is not only for the model", async () => {
  const folder = path.join(ROOT, "laws/session");
  const files = await Promise.all(
    fs.readdirSync(folder).flatMap((name) => (name.endsWith(".ts") ? [import(path.join(folder, name))] : [])),
  );
  const wanted = files.flatMap((file) =>
    Object.keys(file).filter((name) => file[name].reads && !file[name].modelOnly),
  );
  expect(BUILT_IN_LAWS.map(({ name }) => name).sort()).toEqual(wanted.sort());
});

test("a law about a tool or an exit code that no world tries gets no verdict", () => {
  const reasonFor = (holds: (data) => boolean) => untriedValueIn({ holds });
  expect(reasonFor((data) => data.tool_call.name !== "edit_file")).toContain("name with edit_file");
  expect(reasonFor(({ tool_name }) => ["bash", "deploy"].includes(tool_name))).toContain("with deploy");
  expect(reasonFor((data) => 137 !== data.exit_code)).toContain("exit_code with 137");
  expect(
    reasonFor((data) => data.tool_name !== "bash" || data.exit_code === 0 || data.status === "x"),
  ).toBeNull();
});
