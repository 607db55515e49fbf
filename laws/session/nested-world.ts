// A small world in which running code makes nested calls, and a tool that is safe to repeat can become a job.
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../model/output/truncation.ts";
import { workOf } from "../../model/session/lookup.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { Intent, ToolTraits } from "../../model/session/schema/facts.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { machine } from "../law.ts";
import { calls, freshId, inItsTurn, inputFor, Move, REPORT, TEXT, TOOLS, type World } from "./moves.ts";
import { creationOf, type Opened, played, remembering, type Script, take, UNBORN } from "./stepping.ts";
import { RULES } from "./world.ts";

const SLOW: ToolTraits = {
  name: "slow",
  replay: "safe",
  readOnly: false,
  detaches: true,
  truncation: NO_OWN_TRUNCATION,
};
const RUN: Intent = { kind: "run", narrowTo: null };

const PlainMove = Move.extract([
  "answer",
  "call_unsafe",
  "call_jobs_wait",
  "call_jobs_cancel",
  "oldest_work_returns",
  "alarm",
  "message",
  "resume",
  "cancel",
  "close",
  "crash",
  "rewind",
]);
export const NestingMove = z.enum([
  ...PlainMove.options,
  "call_slow",
  "nest",
  "nest_denied",
  "nested_returns",
]);
export type NestingMove = z.infer<typeof NestingMove>;

export const NestingScene = z.enum(["in_call", "in_job", "safe_job", "safe_job_crashed", "before_rewind"]);
export type NestingScene = z.infer<typeof NestingScene>;

const SCENES: Record<NestingScene, Script<NestingMove>> = {
  in_call: { opening: ["message", "call_unsafe", "nest"] },
  in_job: { opening: ["message", "call_unsafe", "alarm", "nest", "answer"] },
  safe_job: { opening: ["message", "call_slow", "alarm"] },
  safe_job_crashed: { opening: ["message", "call_slow", "alarm", "answer", "crash"] },
  before_rewind: { opening: ["message", "call_slow", "nest", "alarm", "crash"], target: "message" },
};

function nestedCall(world: World, intent: Intent): Input {
  const [id, parent] = [freshId(world, "call"), freshId(world, "call", 1)];
  return { type: "nested_call", now: world.now, id, parent, name: "bash", arguments: TEXT, intent };
}

function inputOf(world: World, move: NestingMove): Input | null {
  switch (move) {
    case "call_slow":
      return calls(world, ["slow", RUN]);
    case "nest":
      return nestedCall(world, RUN);
    case "nest_denied":
      return nestedCall(world, { kind: "run", narrowTo: null, deniedBy: TEXT });
    case "nested_returns": {
      const [id] = Object.keys(world.session.nestedCalls ?? {});
      const end = { kind: "returned", exitCode: 0 } as const;
      return id === undefined ? null : { type: "end", now: world.now, work: workOf(id), end, report: REPORT };
    }
    default:
      return inputFor(world, move);
  }
}

const takeMove = (world: World, move: NestingMove) => take(world, inItsTurn(world, inputOf(world, move)));

export function nestingOpeningOf(scene: NestingScene): Opened {
  const config: Config = {
    model: "model",
    rules: RULES,
    tools: [...TOOLS, SLOW],
    progress: { repeats: 2, timeouts: 2 },
    judgesJobsAtEnd: true,
  };
  return played(take(UNBORN, creationOf(config)), SCENES[scene], takeMove);
}

/** Anything may happen. */
export const nesting = machine({
  setting: NestingScene,
  state: z.custom<World>(),
  event: NestingMove,
  ...remembering(nestingOpeningOf, takeMove),
  depth: 3,
});
