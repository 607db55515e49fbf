// Each kind of report that an errand can bring, and the real input that it stands for.
import * as z from "zod";
import { NO_USAGE } from "../../model/common/usage.ts";
import type { Outline, Round } from "../../model/limits/compaction.ts";
import { configOf, modelOf } from "../../model/session/lookup.ts";
import type { Input, InputOf } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { InternalTask } from "../../model/session/schema/tasks.ts";
import type { FailureKind } from "../../model/turn/retry.ts";
import type { Difference } from "../../model/workspace/changes.ts";
import type { TestState } from "../../model/workspace/verify.ts";
import { TEXT, type World } from "./moves.ts";

export const OutlineMove = z.enum([
  "context_fits",
  "context_bulky",
  "context_long",
  "huge_prompt",
  "huge_batch",
]);
export const SummaryMove = z.enum([
  "summary_whole",
  "summary_part",
  "summary_blank",
  "summary_fails",
  "summary_overflows",
]);
export const TreeMove = z.enum(["tree_same", "tree_changed", "tree_partial"]);
export const SuiteMove = z.enum([
  "tests_pass",
  "tests_stay_red",
  "tests_regress",
  "test_vanishes",
  "tests_hang",
]);

export const TaskMove = z.enum([
  ...OutlineMove.options,
  ...SummaryMove.options,
  ...TreeMove.options,
  ...SuiteMove.options,
]);
export type TaskMove = z.infer<typeof TaskMove>;

export const WINDOW = 10_000;

/** A request is refused far below the window, so that two refusals leave no room at all. */
export function refusedTokens(session: SessionState, model = modelOf(session)): number {
  return Math.floor((session.windows?.[model] ?? WINDOW) / 4);
}

function round(full: number, masked: number): Round {
  return { messages: 2, outputs: 1, full, masked };
}

function outline({ now }: World, parts: Partial<Outline>): Input {
  const small = { fixed: 500, digest: 0, newest: round(100, 50), older: [] };
  return { type: "outline", now, outline: { ...small, ...parts }, density: 250 };
}

function summary({ now }: World, outcome: InputOf<"summary">["outcome"]): InputOf<"summary"> {
  return { type: "summary", now, outcome, usage: NO_USAGE };
}

function written(world: World, readTo: number): Input {
  return {
    ...summary(world, { kind: "written", text: TEXT, readTo, length: 2 }),
    bill: { tokens: 5, usd: 0 },
  };
}

function unwritten(world: World, kind: FailureKind): Input {
  const failure = { kind, retryAfterMs: null, silentMs: 0 };
  const summarizer = configOf(world.session).compaction?.summarizer ?? undefined;
  const contextTokens = refusedTokens(world.session, summarizer);
  return { ...summary(world, { kind: "failed", failure, error: TEXT }), contextTokens };
}

const EDITED: Difference = {
  before: "present",
  after: "present",
  sameShape: true,
  content: "different",
  clock: "written",
};

function tree({ session, now }: World, { changed = false, partial = false }): Input {
  const digest = changed ? String(session.sequence).padStart(64, "0") : (session.tree?.latest ?? TEXT.$text);
  const differences = changed && session.tree ? [EDITED] : [];
  return { type: "tree", now, reading: { digest, files: 1, partial }, paths: TEXT, differences };
}

function suite({ now }: World, exit_code: number | null, before: TestState, after: TestState): Input {
  const run = { command: TEXT, exit_code, timed_out: exit_code === null, tests: 1, output_end: TEXT };
  return { type: "suite", now, run, groups: [{ before, after, count: 1, names: TEXT }], roster: TEXT };
}

const REPORTS: Record<TaskMove, [InternalTask["kind"], (world: World) => Input]> = {
  context_fits: ["measure", (world) => outline(world, {})],
  context_bulky: ["measure", (world) => outline(world, { older: [round(WINDOW, 50)] })],
  context_long: ["measure", (world) => outline(world, { older: [round(100, 50), round(WINDOW, WINDOW)] })],
  huge_prompt: ["measure", (world) => outline(world, { fixed: WINDOW })],
  huge_batch: ["measure", (world) => outline(world, { newest: round(WINDOW, WINDOW) })],
  summary_whole: ["summary", (world) => written(world, 2)],
  summary_part: ["summary", (world) => written(world, 1)],
  summary_blank: ["summary", (world) => summary(world, { kind: "blank" })],
  summary_fails: ["summary", (world) => unwritten(world, "server")],
  summary_overflows: ["summary", (world) => unwritten(world, "overflow")],
  tree_same: ["tree", (world) => tree(world, {})],
  tree_changed: ["tree", (world) => tree(world, { changed: true })],
  tree_partial: ["tree", (world) => tree(world, { partial: true })],
  tests_pass: ["verify", (world) => suite(world, 0, "green", "green")],
  tests_stay_red: ["verify", (world) => suite(world, 1, "red", "red")],
  tests_regress: ["verify", (world) => suite(world, 1, "green", "red")],
  test_vanishes: ["verify", (world) => suite(world, 0, "green", "absent")],
  tests_hang: ["verify", (world) => suite(world, null, "green", "absent")],
};

export function isTaskMove(move: string): move is TaskMove {
  return move in REPORTS;
}

/** Null unless an errand of that kind is under way. */
export function reportFor(world: World, move: TaskMove): Input | null {
  const [kind, report] = REPORTS[move];
  return world.session.errand?.kind === kind ? report(world) : null;
}
