import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  ChunkOutcome,
  FIRST_CHUNK,
  isWholeSummary,
  Summarizing,
  summaryStep,
  summaryTokens,
} from "../../model/limits/summary.ts";
import { Finish } from "../../model/turn/reply.ts";
import { invariant, law, machine } from "../law.ts";

/** One summary, from its first request until it is done or given up. */
const summary = machine({
  setting: z.null(),
  state: z.strictObject({ summarizing: Summarizing, isOver: z.boolean() }),
  event: ChunkOutcome,
  initial: () => ({ summarizing: FIRST_CHUNK, isOver: false }),
  step: (_, { summarizing }, outcome) => {
    const verdict = summaryStep(summarizing, outcome);
    if (verdict.kind !== "ask") return { state: { summarizing, isOver: true } };
    return { state: { summarizing: verdict.state, isOver: false } };
  },
});

export const summary_requests_are_bounded = invariant(summary, {
  says: "a summary takes at most 24 requests and 2 retries of a chunk, and each request starts where the last written chunk ended",
  ghost: z.strictObject({ requests: Count, retries: Count, covered: Count }),
  start: () => ({ requests: 1, retries: 0, covered: 0 }),
  given: ({ state }) => !state.isOver,
  track: ({ ghost, event, step }) => {
    if (step.state.isOver) return ghost;
    const requests = ghost.requests + 1;
    if (event.kind === "written") return { requests, retries: 0, covered: event.readTo };
    return { ...ghost, requests, retries: ghost.retries + (event.kind === "too_long" ? 0 : 1) };
  },
  holds: ({ state: { summarizing }, ghost }) =>
    ghost.requests <= 24 &&
    ghost.retries <= 2 &&
    summarizing.requests === ghost.requests &&
    summarizing.retries === ghost.retries &&
    summarizing.offset === ghost.covered,
});

const anyOutcome = { state: Summarizing, outcome: ChunkOutcome };

export const summary_is_done_only_when_whole = law({
  says: "a summary is done exactly when a written chunk reaches the end of the transcript",
  restates: true,
  forAll: anyOutcome,
  holds: ({ state, outcome }) =>
    (summaryStep(state, outcome).kind === "done") ===
    (outcome.kind === "written" && outcome.readTo >= outcome.length),
});

function isHopeless(outcome: ChunkOutcome, retries: number): boolean {
  if (outcome.kind === "written") return false;
  if (outcome.kind === "too_long") return outcome.window < 1024;
  return retries === 2 || (outcome.kind === "failed" && (!outcome.mayHeal || outcome.retryAfterMs > 30_000));
}

export const summary_gives_way_to_a_trim = law({
  says: "a summary is given up exactly when its requests or retries are used up, the window is under 1,024 tokens, or a failure will not pass within 30 seconds",
  restates: true,
  forAll: anyOutcome,
  holds: ({ state, outcome }) => {
    const { kind } = summaryStep(state, outcome);
    return (
      kind === "done" ||
      kind === (state.requests === 24 || isHopeless(outcome, state.retries) ? "trim" : "ask")
    );
  },
});

export const summary_waits_only_after_a_failure = law({
  says: "only a failure is waited out: for one second and then two, or for as long as the provider asks",
  restates: true,
  forAll: anyOutcome,
  holds: ({ state, outcome }) => {
    const verdict = summaryStep(state, outcome);
    if (verdict.kind !== "ask") return true;
    if (outcome.kind !== "failed") return verdict.waitMs === 0;
    return verdict.waitMs === Math.max(state.retries === 0 ? 1000 : 2000, outcome.retryAfterMs);
  },
});

export const summary_leaves_room_for_a_chunk = law({
  says: "a summary is asked to fill the digest's share, or an eighth of the summariser's window if that is less",
  restates: true,
  forAll: { digestTokens: Count, window: Count },
  holds: ({ digestTokens, window }) => {
    const tokens = summaryTokens(digestTokens, window);
    const fitsBoth = tokens <= digestTokens && 8 * tokens <= window;
    return fitsBoth && (tokens === digestTokens || window - 8 * tokens < 8);
  },
});

export const only_finished_text_is_a_summary = law({
  says: "a reply counts as a summary only if it is text that the model finished by itself, with no call",
  restates: true,
  forAll: { hasText: z.boolean(), finish: Finish, hasCalls: z.boolean() },
  holds: ({ hasText, finish, hasCalls }) =>
    isWholeSummary({ hasText, finish, hasCalls }) === !(!hasText || hasCalls || finish !== "stop"),
});
