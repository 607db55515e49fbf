import { proof } from "../../laws/law.ts";
import {
  bound_counts_ignore_chunking,
  bound_look_exact,
  bound_out_exact,
  bound_spill_loses_nothing,
  bound_steps_whole,
  bound_tail_holds_later_windows,
} from "../../laws/output/stream.ts";
import { marginOf, type Stream } from "../../model/output/stream.ts";
import type { OutputLimits } from "../../model/output/window.ts";

/** At least a margin is stored, or else everything, and never more than was written. */
function storesEnough({ setting: limits, state }: { setting: OutputLimits; state: Stream }): boolean {
  const least = Math.min(state.bytes, marginOf(limits));
  return limits.keep === "head"
    ? state.stored === least
    : state.stored >= least && state.stored <= state.bytes;
}

export const outExact = proof(bound_out_exact, { using: storesEnough });

export const lookExact = proof(bound_look_exact, { using: storesEnough });

export const stepsWhole = proof(bound_steps_whole, { using: storesEnough });

export const spillLosesNothing = proof(bound_spill_loses_nothing, { using: storesEnough });

export const tailHoldsLaterWindows = proof(bound_tail_holds_later_windows, {
  using: (moment) => {
    const { setting, state, ghost } = moment;
    return (
      storesEnough(moment) &&
      ghost.to - ghost.from === state.stored &&
      ghost.to === (setting.keep === "head" ? state.stored : state.bytes)
    );
  },
});

export const countsIgnoreChunking = proof(bound_counts_ignore_chunking, {
  using: ({ state, ghost }) => state.newlines === ghost.newlines && state.inLine === ghost.remainder,
});
