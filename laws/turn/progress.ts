import * as z from "zod";
import { Count, MAX_COUNT, PositiveCount, plus } from "../../model/common/count.ts";
import {
  countRepeat,
  isNearLastRound,
  isNearLimit,
  RepeatCount,
  repeatsAfter,
  repeatVerdict,
} from "../../model/turn/progress.ts";
import { invariant, law, machine, same } from "../law.ts";

/** One loop. Before each request, the model has either repeated itself or not. */
const circle = machine({
  setting: PositiveCount,
  state: z.strictObject({ times: Count, warnedAt: Count.nullable(), stopped: z.boolean() }),
  event: z.enum(["repeats", "does_not"]),
  initial: () => ({ times: 0, warnedAt: null, stopped: false }),
  step: (limit, { times: earlier, warnedAt }, event) => {
    const times = event === "repeats" ? earlier + 1 : earlier;
    const verdict = repeatVerdict(limit, times, warnedAt);
    const state = { times, warnedAt: verdict === "warn" ? times : warnedAt, stopped: verdict === "stop" };
    return { state, verdict };
  },
});

export const circle_warns_before_it_stops = invariant(circle, {
  says: "a model that repeats itself is warned once, at the limit, and is stopped by the first repeat after that and by nothing else",
  ghost: Count,
  start: () => 0,
  given: ({ state }) => !state.stopped && state.times < MAX_COUNT,
  track: ({ ghost: warnings, step }) => warnings + (step.verdict === "warn" ? 1 : 0),
  holds: ({ setting: limit, state: { times, warnedAt, stopped }, ghost: warnings }) =>
    warnings === (times < limit ? 0 : 1) &&
    warnedAt === (times < limit ? null : limit) &&
    stopped === times > limit,
});

export const circle_verdict_is_exact = law({
  says: "however far a batch takes the count past the limit, the warning comes first, and a stop needs a higher count than the warning's",
  restates: true,
  forAll: { limit: PositiveCount, times: Count, warnedAt: Count.nullable() },
  holds: ({ limit, times, warnedAt }) => {
    const verdict = repeatVerdict(limit, times, warnedAt);
    if (verdict === "warn") return times >= limit && warnedAt === null;
    if (verdict === "stop") return times >= limit && warnedAt !== null && times > warnedAt;
    return verdict === "go_on" && (times < limit || (warnedAt !== null && times <= warnedAt));
  },
});

const anyCall = { counts: z.array(RepeatCount), print: Count };

export const repeat_is_counted = law({
  says: "a call that is remembered has its own count raised by one, and no other count changes",
  restates: true,
  forAll: anyCall,
  given: ({ counts, print }) => counts.some((count) => count.print === print),
  holds: ({ counts, print }) => {
    const raised = counts.map((count) => ({
      ...count,
      times: plus(count.times, count.print === print ? 1 : 0),
    }));
    return same(repeatsAfter(counts, print), raised) && same(countRepeat(counts, print), raised);
  },
});

export const new_result_restarts_the_count = law({
  says: "a call or a result that is new is remembered, and takes every count of repeats back to one",
  forAll: anyCall,
  given: ({ counts, print }) => counts.every((count) => count.print !== print),
  holds: ({ counts, print }) => {
    const after = repeatsAfter(counts, print);
    return after.every((count) => count.times === 1) && after.some((count) => count.print === print);
  },
});

export const eight_calls_are_remembered = law({
  says: "a new call is remembered with the seven before it, and leaves their counts of time-outs as they were",
  restates: true,
  forAll: { length: z.int().min(0).max(12), times: z.int().min(1).max(3) },
  holds: ({ length, times }) => {
    const counts = Array.from({ length }, (_, print) => ({ print, times }));
    return same(countRepeat(counts, length), [
      { print: length, times: 1 },
      ...counts.filter(({ print }) => print < 7),
    ]);
  },
});

export const wrap_up_comes_near_the_limit = law({
  says: "a limit is near exactly when four fifths of it are used; for rounds, also at most ten must be left",
  restates: true,
  forAll: { used: Count, limit: Count },
  holds: ({ used, limit }) => {
    const isNear = 5n * BigInt(used) >= 4n * BigInt(limit);
    return (
      isNearLimit(used, limit) === isNear && isNearLastRound(used, limit) === (isNear && limit - used <= 10)
    );
  },
});
