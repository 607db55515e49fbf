import * as z from "zod";
import {
  afterCrash,
  CallEvent,
  CallProgress,
  callOpen,
  callStep,
  ReplaySafety,
  ToolCall,
} from "../../model/calls/tool-call.ts";
import { Count, plus } from "../../model/common/count.ts";
import { addUsage, type Usage } from "../../model/common/usage.ts";
import { invariant, law, machine, same } from "../law.ts";

/** One attempt. Its setting is how many came before it. */
const attempt = machine({
  setting: Count,
  state: ToolCall,
  event: CallEvent,
  initial: (earlier) => callOpen(earlier).state,
  step: (_, call, event) => callStep(call, event),
});

const UNSPENT: Usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_creation_tokens: 0 };
const NOTHING: CallProgress = { bytes: 0, warnings: 0, usage: UNSPENT };

export const tool_call_open_exact = law({
  says: "a first attempt journals a start and any later one a rerun, and both begin unsettled, with no progress",
  restates: true,
  forAll: { earlier: Count },
  holds: ({ earlier }) =>
    same(callOpen(earlier), {
      state: { settled: false, progress: NOTHING },
      journal: earlier > 0 ? "rerun" : "start",
    }),
});

export const tool_call_step_is_model = invariant(attempt, {
  says: "before the end a report is kept and the end settles; after it a report is refused and another end is ignored",
  restates: true,
  ghost: z.strictObject({ ended: z.boolean(), wrong: z.boolean() }),
  start: () => ({ ended: false, wrong: false }),
  track: ({ ghost, event, step }) => {
    const due = ghost.ended ? { report: "refuse", end: "ignore" } : { report: "keep", end: "settle" };
    return {
      ended: ghost.ended || event.kind === "end",
      wrong: ghost.wrong || step.reply !== due[event.kind],
    };
  },
  holds: ({ ghost }) => !ghost.wrong,
});

export const tool_call_settles_as_it_ended = law({
  says: "a result is finished, a throw is failed, and a throw after an abort is cancelled",
  restates: true,
  forAll: { progress: CallProgress, threw: z.boolean(), aborted: z.boolean() },
  holds: ({ progress, threw, aborted }) => {
    const status = callStep({ settled: false, progress }, { kind: "end", threw, aborted }).settle?.status;
    return (
      (status === "finished") === !threw &&
      (status === "failed") === (threw && !aborted) &&
      (status === "cancelled") === (threw && aborted)
    );
  },
});

export const stream_journals_two = invariant(attempt, {
  says: "beside its opening, an attempt journals at most one event, and never for a report",
  ghost: z.strictObject({ journaled: Count, forReport: z.boolean() }),
  start: () => ({ journaled: 1, forReport: false }),
  track: ({ ghost, event, step }) =>
    step.settle === null
      ? ghost
      : { journaled: ghost.journaled + 1, forReport: ghost.forReport || event.kind === "report" },
  holds: ({ ghost }) => ghost.journaled <= 2 && !ghost.forReport,
});

export const stream_settles_once = invariant(attempt, {
  says: "an attempt at a tool call gets exactly one result, at its first end, whatever comes after",
  ghost: z.strictObject({ ended: z.boolean(), settles: Count }),
  start: () => ({ ended: false, settles: 0 }),
  track: ({ ghost, event, step }) => ({
    ended: ghost.ended || event.kind === "end",
    settles: ghost.settles + (step.settle === null ? 0 : 1),
  }),
  holds: ({ ghost }) => ghost.settles === (ghost.ended ? 1 : 0),
});

export const stream_settle_carries_all = invariant(attempt, {
  says: "the settle carries every byte, warning and token reported before the end, aborted or not, and none from after",
  ghost: z.strictObject({ ended: z.boolean(), reported: CallProgress, carried: CallProgress.nullable() }),
  start: () => ({ ended: false, reported: NOTHING, carried: null }),
  track: ({ ghost, event, step }) => {
    const carried = step.settle?.progress ?? ghost.carried;
    if (event.kind === "end" || ghost.ended) return { ...ghost, ended: true, carried };
    const reported = {
      bytes: plus(ghost.reported.bytes, event.progress.bytes),
      warnings: plus(ghost.reported.warnings, event.progress.warnings),
      usage: addUsage(ghost.reported.usage, event.progress.usage),
    };
    return { ended: false, reported, carried };
  },
  holds: ({ state, ghost }) =>
    same(state.progress, ghost.reported) && same(ghost.carried, ghost.ended ? ghost.reported : null),
});

export const unsafe_call_is_never_rerun = law({
  says: "after a crash, a call is interrupted if it is unsafe or its turn was being stopped",
  restates: true,
  forAll: { replay: ReplaySafety, wasStopping: z.boolean() },
  given: ({ replay, wasStopping }) => replay === "unsafe" || wasStopping,
  holds: ({ replay, wasStopping }) => afterCrash(replay, wasStopping) === "interrupted",
});

export const safe_call_is_rerun = law({
  says: "after a crash, a safe call of a turn that continues runs again",
  restates: true,
  forAll: {},
  holds: () => afterCrash("safe", false) === "rerun",
});
