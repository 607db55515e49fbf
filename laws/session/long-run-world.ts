// A small world in which compaction, budgets, progress guards, a fallback, the tree and the tests are all on.
import * as z from "zod";
import type { Compaction } from "../../model/session/schema/compaction.ts";
import type { Config, RuleSettings } from "../../model/session/schema/config.ts";
import { machine } from "../law.ts";
import { WINDOW } from "./errand-moves.ts";
import { BUDGETS, type FundedWorld, LongRunMove, takeMove } from "./long-run-moves.ts";
import { TEXT, TOOLS } from "./moves.ts";
import { creationOf, type Opened, played, remembering, type Script, take, UNBORN } from "./stepping.ts";
import { RULES } from "./world.ts";

const COMPACTION: Compaction = {
  percent: 80,
  proactive: true,
  tiers: { masks: true, hotMessages: 4, hotOutputs: 2, warmMessages: 4 },
  mask: "one_line",
  summarizes: true,
  summarizer: null,
  windows: { "a/main": WINDOW, "a/spare": WINDOW, "a/cheap": WINDOW },
};

export const LongRunScene = z.enum([
  "new",
  "asking",
  "measuring",
  "summarizing",
  "in_batch",
  "job_outlasts_answer",
  "testing",
  "last_repair",
  "circling",
  "paused",
  "before_rewind",
]);
export type LongRunScene = z.infer<typeof LongRunScene>;

interface Opening extends Script<LongRunMove> {
  rules?: Partial<RuleSettings>;
  compaction?: Partial<Compaction>;
  unpriced?: string[];
  allowRed?: boolean;
}

const ASKING: LongRunMove[] = ["message", "tests_pass"];
const WRITING: LongRunMove[] = [...ASKING, "call_unsafe", "tree_same"];
const TESTING: LongRunMove[] = [...WRITING, "oldest_work_returns", "answer", "tree_changed"];

const SCENES: Record<LongRunScene, Opening> = {
  new: { rules: { maxRounds: 1 }, opening: ["message"] },
  asking: { unpriced: ["a/spare"], opening: ASKING },
  measuring: {
    compaction: { proactive: false, summarizer: "a/cheap" },
    opening: [...WRITING, "oldest_work_returns", "overflow"],
  },
  summarizing: { opening: [...ASKING, "overflow", "context_long", "summary_part"] },
  in_batch: { rules: { timeoutMs: 12 }, opening: [...ASKING, "billed_batch"] },
  job_outlasts_answer: { opening: [...WRITING, "alarm", "answer", "alarm"] },
  testing: { allowRed: true, opening: TESTING },
  last_repair: { rules: { maxRounds: 5 }, opening: [...TESTING, "tests_regress", "answer", "answer"] },
  circling: { opening: [...WRITING, "oldest_work_returns", "call_unsafe", "oldest_work_returns"] },
  paused: { opening: [...WRITING, "another_session_spends", "oldest_work_returns", "tree_changed"] },
  // The target is a reply whose batch then waits for the first reading.
  before_rewind: {
    opening: [...WRITING, "oldest_work_returns", "lasting_failure", "tree_changed"],
    target: "call_unsafe",
  },
};

/** From the session's creation to where the scene's traces start. */
export function longRunOpeningOf(scene: LongRunScene): Opened<FundedWorld> {
  const { rules, compaction, unpriced = [], allowRed = false, ...script } = SCENES[scene];
  const config: Config = {
    model: "a/main",
    rules: { ...RULES, ...rules },
    tools: TOOLS,
    compaction: { ...COMPACTION, ...compaction },
    progress: { repeats: 2, timeouts: 2 },
    fallbacks: ["a/spare"],
    requestRules: 2,
    ...(scene === "new" && { standIns: { "a/main": "listed" } }),
    readsTree: true,
    verify: { command: TEXT.$text, limitMs: 100, allowRed },
  };
  const unborn = { ...UNBORN, funds: { budgets: BUDGETS, unpriced } };
  return played(take(unborn, creationOf(config)), script, takeMove);
}

/** Anything may happen. */
export const longRun = machine({
  setting: LongRunScene,
  state: z.custom<FundedWorld>(),
  event: LongRunMove,
  ...remembering(longRunOpeningOf, takeMove),
  depth: 3,
});
