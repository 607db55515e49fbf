// The small worlds in which `decide` is tried on every trace.
import * as z from "zod";
import type { RuleSettings } from "../../model/session/schema/config.ts";
import { machine } from "../law.ts";
import { EffectMove, inputFor, Move, TOOLS, type World } from "./moves.ts";
import {
  creationOf,
  type Opened,
  played,
  remembering,
  type Script,
  take,
  UNBORN,
  type WorldStep,
} from "./stepping.ts";

/** The times differ, so that an alarm rings while other waits are still under way. */
export const RULES: RuleSettings = {
  truncation: null,
  toolBlockingBudgetMs: 10,
  killGraceMs: 15,
  jobWaitMs: 20,
  maxRounds: 4,
  timeoutMs: null,
  retryDeadlineMs: 1000,
  firstTokenMs: 1,
  streamGapMs: 1,
  quietMs: 1,
};

const Scene = z.enum([
  "new",
  "in_batch",
  "with_job",
  "job_ended",
  "stopping",
  "crashed",
  "short_of_time",
  "impatient",
  "two_rounds",
  "before_rewind",
]);
export type Scene = z.infer<typeof Scene>;

interface Opening extends Script<Move> {
  rules?: Partial<RuleSettings>;
}

/** A trace starts after a scene's opening, so that a short one reaches what only a long one would. */
const SCENES: Record<Scene, Opening> = {
  new: { rules: { maxRounds: 1 }, opening: [] },
  in_batch: { opening: ["message", "call_mixed_batch"] },
  with_job: { opening: ["message", "call_unsafe", "alarm"] },
  job_ended: { opening: ["message", "call_unsafe", "alarm", "oldest_work_returns"] },
  stopping: { opening: ["message", "call_unsafe", "alarm", "call_mixed_batch", "cancel"] },
  crashed: { opening: ["message", "call_mixed_batch", "crash"] },
  short_of_time: {
    rules: { timeoutMs: 25, maxRounds: 3 },
    opening: ["message", "call_unsafe", "alarm", "answer"],
  },
  impatient: {
    rules: { toolBlockingBudgetMs: 0, killGraceMs: 0, jobWaitMs: 0 },
    opening: ["message", "call_unsafe"],
  },
  two_rounds: { rules: { maxRounds: 2 }, opening: ["message"] },
  // One job from before a target inside a batch, and one from after it.
  before_rewind: {
    opening: ["message", "call_unsafe", "alarm", "call_badly", "command", "rewind", "passing_failure"],
    target: "call_badly",
  },
};

function takeMove(world: World, move: Move): WorldStep {
  return take(world, inputFor(world, move));
}

/** From the session's creation to where the scene's traces start. */
export function openingOf(scene: Scene): Opened {
  const { rules, ...script } = SCENES[scene];
  const config = { model: "model", rules: { ...RULES, ...rules }, tools: TOOLS };
  return played(take(UNBORN, creationOf(config)), script, takeMove);
}

const stepped = { state: z.custom<World>(), ...remembering(openingOf, takeMove) };

/** Anything may happen. */
export const world = machine({ ...stepped, setting: Scene.exclude(["two_rounds"]), event: Move, depth: 3 });

/** More than a round of these scenes can take, with its retry, its batch and its jobs. */
export const REPORTS_IN_A_ROUND = 10;

/** Nobody steps in, and effects report in any way and any order. */
export const unattended = machine({
  ...stepped,
  setting: Scene.extract(["two_rounds", "short_of_time"]),
  event: EffectMove,
  // Past what three rounds and the rest of an opening can take, so every trace is tried to its end.
  depth: 4 * (REPORTS_IN_A_ROUND + 1),
});
