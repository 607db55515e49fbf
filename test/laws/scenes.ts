// Records of the session model, for tests that need a journal without an engine.

import {
  compacting,
  configWith,
  DOLLAR_BUDGET,
  FALLBACK,
  fundsOf,
  GUARDS,
  MOUNTS,
  SUBAGENTS,
  TOKEN_BUDGET,
  verifying,
} from "../../laws/session/worlds/configs.ts";
import { type Move, openingOf, type Step, stepsFrom } from "../../laws/session/worlds/steps.ts";
import { WORLDS } from "../../laws/session/worlds/worlds.ts";
import type { SessionRecord } from "../../laws/session-law.ts";
import type { Config } from "../../model/session/schema/config.ts";

const longRun = (maxRounds: number, allowRed = false): Config =>
  configWith({ maxRounds }, compacting({ proactive: false }), GUARDS, FALLBACK, verifying(allowRed));
const PARENT = configWith({ maxRounds: 4 }, SUBAGENTS);

const ASKING: Move[] = ["message", "tests_pass"];
const WRITING: Move[] = [...ASKING, "call_bash", "tree_same"];
const TESTING: Move[] = [...WRITING, "work_returns", "answer", "tree_changed"];
const SPAWNED: Move[] = ["message", "spawn"];

const SCENES = {
  asking: [longRun(4), ASKING],
  measuring: [longRun(4), [...WRITING, "work_returns", "overflow"]],
  job_outlasts_answer: [longRun(4), [...WRITING, "alarm", "answer", "alarm"]],
  testing: [longRun(4, true), TESTING],
  last_repair: [longRun(5), [...TESTING, "tests_regress", "answer", "answer"]],
  two_children: [PARENT, [...SPAWNED, "spawn"]],
  collecting: [PARENT, [...SPAWNED, "call_collect"]],
  waiting: [PARENT, [...SPAWNED, "answer"]],
  idle: [PARENT, [...SPAWNED, "answer", "alarm"]],
  stopping: [PARENT, [...SPAWNED, "answer", "cancel"]],
  crashed: [PARENT, [...SPAWNED, "call_collect", "crash"]],
  client_crashed: [configWith(), ["message", "call_client", "work_returns", "crash"]],
  nested_crashed: [configWith(), ["message", "call_slow", "nest", "alarm", "crash"]],
  tests_overdue: [longRun(4), ["message", "alarm"]],
  checkpoints: [configWith({}, { readsTree: true, checkpoints: true }), ["message", "call_bash"]],
  remembering: [configWith({}, MOUNTS), ["message", "call_bash", "alarm", "work_remembers"]],
} satisfies Record<string, [Config, Move[]]>;
export type Scene = keyof typeof SCENES;

const recordsIn = (steps: Step[]): SessionRecord[] => steps.flatMap(({ record }) => record ?? []);

/** From the session's creation, through the scene and then these moves. */
export function recordsOf(scene: Scene, ...moves: Move[]): SessionRecord[] {
  const [config, opening] = SCENES[scene];
  const funds = fundsOf([TOKEN_BUDGET, DOLLAR_BUDGET]);
  const bounds = { jobs: 0, messages: 0, subagents: 0, nestedCalls: 0 };
  return recordsIn(
    openingOf({ name: scene, config, funds, bounds, opening: [...opening, ...moves], moves: [] }),
  );
}

/** The opening of one of the checker's worlds, and then these moves. */
export function recordsInWorld(name: string, ...moves: Move[]): SessionRecord[] {
  const [world] = WORLDS.filter((each) => each.name === name);
  return recordsIn(openingOf({ ...world, opening: [...world.opening, ...moves] }));
}

/** A seeded source of whole numbers below a bound. */
export function dice(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

/** Seeded runs of the worlds, each to an event of a kind that is new. */
export function* sampleRuns(): Generator<SessionRecord[]> {
  const roll = dice(1);
  const seen = new Set<string>();
  const isNew = ({ record }: Step): boolean => {
    const count = seen.size;
    for (const { type, rule, data } of record?.events ?? []) {
      const { status, cause, reason, kind, stage } = data as Record<string, unknown>;
      seen.add([type, rule, status, cause, reason, kind, stage].join());
    }
    return seen.size > count;
  };
  // The one world that makes up its mail has no journal which could have led there.
  const openings = WORLDS.filter(({ name }) => name !== "most_mail").map((world) => ({
    world,
    opening: openingOf(world),
  }));
  for (let round = 0; round < 2; round++) {
    for (const { world, opening } of openings) {
      const run = [...opening];
      for (let count = 0; count < 10; count++) {
        const { state } = run.at(-1) as Step;
        const steps = stepsFrom(world, state).filter((step) => step.state !== state);
        const news = steps.filter(isNew);
        for (const step of news) yield recordsIn([...run, step]);
        const next = news[0] ?? steps[roll(steps.length)];
        if (next === undefined) break;
        run.push(next);
      }
    }
  }
}
