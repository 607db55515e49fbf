// A small world in which a session has children.
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../model/output/truncation.ts";
import type { Config, RuleSettings } from "../../model/session/schema/config.ts";
import type { ToolTraits } from "../../model/session/schema/facts.ts";
import { machine } from "../law.ts";
import { ParentMove, type ParentWorld, takeParentMove } from "./child-moves.ts";
import { TOOLS } from "./moves.ts";
import { creationOf, type Opened, played, remembering, type Script, take, UNBORN } from "./stepping.ts";
import { RULES } from "./world.ts";

export const AGENTS: ToolTraits = {
  name: "agents",
  replay: "safe",
  readOnly: false,
  detaches: false,
  truncation: NO_OWN_TRUNCATION,
};

export const ParentScene = z.enum([
  "two_children",
  "collecting",
  "waiting",
  "idle",
  "stopping",
  "crashed",
  "before_rewind",
]);
export type ParentScene = z.infer<typeof ParentScene>;

interface Opening extends Script<ParentMove> {
  rules?: Partial<RuleSettings>;
}

const SPAWNED: ParentMove[] = ["message", "spawn"];

const SCENES: Record<ParentScene, Opening> = {
  two_children: { opening: [...SPAWNED, "spawn"] },
  collecting: { opening: [...SPAWNED, "call_collect"] },
  waiting: { rules: { timeoutMs: 15, killGraceMs: 0 }, opening: [...SPAWNED, "answer"] },
  idle: { opening: [...SPAWNED, "answer", "alarm"] },
  stopping: { opening: [...SPAWNED, "answer", "cancel"] },
  crashed: { opening: [...SPAWNED, "call_collect", "crash"] },
  // One child from before the target, and one from after it.
  before_rewind: {
    opening: [...SPAWNED, "call_collect", "spawn", "collect_returns", "lasting_failure"],
    target: "call_collect",
  },
};

/** A child stalls later than a turn stops waiting for it. */
export const PARENT: Config = {
  model: "model",
  rules: RULES,
  tools: [...TOOLS, AGENTS],
  children: { maxDepth: 1, maxAtOnce: 2, stallMs: 30 },
};

/** From the session's creation to where the scene's traces start. */
export function parentOpeningOf(scene: ParentScene): Opened<ParentWorld> {
  const { rules, ...script } = SCENES[scene];
  const config = { ...PARENT, rules: { ...RULES, ...rules } };
  return played<ParentWorld, ParentMove>(take(UNBORN, creationOf(config)), script, takeParentMove);
}

/** Anything may happen. */
export const parent = machine({
  setting: ParentScene,
  state: z.custom<ParentWorld>(),
  event: ParentMove,
  ...remembering(parentOpeningOf, takeParentMove),
  depth: 3,
});
