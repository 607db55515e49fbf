import * as z from "zod";
import { NO_CALLS, reaches, Tally, tallyStep } from "../../model/policies/at-least.ts";
import { Truth } from "../../model/policies/truth.ts";
import { invariant, machine } from "../law.ts";
import { allowsFor } from "./truth.ts";

const Small = z.int().min(0).max(1_000_000_000);
const Limit = z.int().min(1).max(1_000_000_000);

/** A call starts. The engine has read `matches` and `times`, and the call really does the thing `really` times. */
const Start = z.strictObject({ matches: Truth, times: Limit, really: Small });
type Start = z.infer<typeof Start>;

function isReadTruly({ matches, times, really }: Start): boolean {
  return really <= times && allowsFor(matches, really > 0);
}

const counter = machine({
  setting: Limit,
  state: Tally,
  event: Start,
  initial: () => NO_CALLS,
  step: (count, tally, { matches, times }) => ({ state: tallyStep(count, tally, matches, times) }),
});

export const at_least_is_never_wrong = invariant(counter, {
  says: "`atLeast` says yes only if that many such calls have really started, and no only if they have not",
  ghost: Small,
  start: () => 0,
  given: ({ event }) => isReadTruly(event),
  track: ({ setting: count, ghost: started, event }) => Math.min(count, started + event.really),
  holds: ({ setting: count, state, ghost: started }) => allowsFor(reaches(count, state, 0), started >= count),
});

export const at_least_counts_plain_calls_exactly = invariant(counter, {
  says: "while every call is read for certain and does the thing at most once, `atLeast` is a plain count",
  ghost: Small,
  start: () => 0,
  given: ({ event }) => event.matches !== "unknown" && event.times === 1,
  track: ({ setting: count, ghost: started, event }) =>
    Math.min(count, started + (event.matches === "yes" ? 1 : 0)),
  holds: ({ setting: count, state, ghost: started }) =>
    reaches(count, state, 0) === (started >= count ? "yes" : "no"),
});

export const count_is_a_finite_machine = invariant(counter, {
  says: "`atLeast` never counts past its own number, however long the session runs",
  holds: ({ setting: count, state }) => state.sure <= count && state.possible <= count,
});

export const cap_is_never_passed = invariant(counter, {
  says: "if a call starts only while `atLeast(n)` is surely false, the thing is done at most n times, also by commands that loop",
  ghost: z.int().min(0),
  start: () => 0,
  given: ({ setting: count, state, event }) =>
    isReadTruly(event) && (event.matches === "no" || reaches(count, state, event.times - 1) === "no"),
  track: ({ ghost: done, event }) => done + event.really,
  holds: ({ setting: count, ghost: done }) => done <= count,
});
