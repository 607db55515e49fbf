import * as z from "zod";
import { Count, MAX_COUNT, plus } from "../../model/common/count.ts";
import {
  artifactShare,
  Chunk,
  EMPTY_STREAM,
  marginOf,
  overflows,
  Stream,
  streamLines,
  streamStep,
  windowSourceBytes,
} from "../../model/output/stream.ts";
import { OutputLimits } from "../../model/output/window.ts";
import { invariant, law, machine, same } from "../law.ts";
import { isWithinLimits } from "./window.ts";

const stream = machine({
  setting: OutputLimits,
  state: Stream,
  event: Chunk,
  initial: () => EMPTY_STREAM,
  step: streamStep,
});

/** The laws speak of outputs of up to 2^53 - 1 bytes. */
const isCountable = ({ state, event }: { state: Stream; event: Chunk }): boolean =>
  event.bytes <= MAX_COUNT - state.bytes;

/** Which of the output's bytes the engine holds, by their offsets, and whether it ever spliced two pieces. */
const Held = z.strictObject({ from: Count, to: Count, spliced: z.boolean() });
type Held = z.infer<typeof Held>;

interface Move {
  setting: OutputLimits;
  state: Stream;
  ghost: Held;
  event: Chunk;
  step: { release: number; take: number };
}

function trackHeld({ setting: limits, state, ghost, event, step }: Move): Held {
  const from = ghost.from + step.release;
  if (step.take === 0) return { ...ghost, from };
  const start = limits.keep === "head" ? state.bytes : state.bytes + event.bytes - step.take;
  const to = start + step.take;
  return from === ghost.to
    ? { ...ghost, from: start, to }
    : { from, to, spliced: ghost.spliced || start !== ghost.to };
}

const holdsNothing = (): Held => ({ from: 0, to: 0, spliced: false });

export const bound_margin_exact = law({
  says: "the margin is the least that shows every byte inside the cap and the first one beyond it",
  restates: true,
  forAll: { limits: OutputLimits, depth: Count },
  holds: ({ limits, depth }) => depth < marginOf(limits) === depth <= limits.bytes,
});

export const bound_out_exact = invariant(stream, {
  says: "what is stored is one unbroken piece of the output, at the end that is kept",
  ghost: Held,
  start: holdsNothing,
  given: isCountable,
  track: trackHeld,
  holds: ({ setting: limits, state, ghost }) =>
    !ghost.spliced &&
    ghost.to - ghost.from === state.stored &&
    (limits.keep === "head" ? ghost.from === 0 : ghost.to === state.bytes),
});

export const bound_memory_is_bounded = invariant(stream, {
  says: "however much is written, a head stores at most its margin, and a tail at most twice that",
  holds: ({ setting: limits, state }) => state.stored <= (limits.keep === "head" ? 1 : 2) * marginOf(limits),
});

export const bound_skip_exact = law({
  says: "a tail skips the start of a chunk only if the rest fills its margin, and then discards all that it had",
  restates: true,
  forAll: { limits: OutputLimits, state: Stream, chunk: Chunk },
  given: ({ limits }) => limits.keep === "tail",
  holds: ({ limits, state, chunk }) => {
    const { release, take } = streamStep(limits, state, chunk);
    if (chunk.bytes < marginOf(limits))
      return take === chunk.bytes && release >= 0 && release <= state.stored;
    return take === marginOf(limits) && release === state.stored;
  },
});

export const bound_trims_rarely = law({
  says: "a tail discards bytes for a small chunk only when it must, and then all but its margin",
  restates: true,
  forAll: { limits: OutputLimits, state: Stream, chunk: Chunk },
  given: ({ limits, chunk }) => limits.keep === "tail" && chunk.bytes < marginOf(limits),
  holds: ({ limits, state, chunk }) => {
    const step = streamStep(limits, state, chunk);
    return state.stored <= 2 * marginOf(limits) - chunk.bytes
      ? step.release === 0
      : step.state.stored === marginOf(limits);
  },
});

export const bound_look_exact = invariant(stream, {
  says: "a window is read from the whole output or one margin of it, whichever is less",
  given: isCountable,
  holds: ({ setting: limits, state }) =>
    windowSourceBytes(limits, state) === Math.min(state.bytes, marginOf(limits)),
});

export const bound_steps_whole = invariant(stream, {
  says: "an output that came in chunks has the counts and the window's bytes that it would have had as one chunk",
  ghost: Chunk.nullable(),
  start: () => null,
  given: isCountable,
  track: ({ ghost: whole, event }) => ({
    bytes: (whole?.bytes ?? 0) + event.bytes,
    newlines: plus(whole?.newlines ?? 0, event.newlines),
    endsInLine: event.endsInLine,
  }),
  holds: ({ setting: limits, state, ghost: whole }) => {
    const atOnce = whole === null ? EMPTY_STREAM : streamStep(limits, EMPTY_STREAM, whole).state;
    return same(
      { ...state, stored: windowSourceBytes(limits, state) },
      { ...atOnce, stored: windowSourceBytes(limits, atOnce) },
    );
  },
});

export const bound_counts_ignore_chunking = invariant(stream, {
  says: "the counts are those of the whole output: its bytes, and a line for each LF and for a remainder",
  restates: true,
  ghost: z.strictObject({ bytes: Count, newlines: Count, remainder: z.boolean() }),
  start: () => ({ bytes: 0, newlines: 0, remainder: false }),
  track: ({ ghost, event }) => ({
    bytes: plus(ghost.bytes, event.bytes),
    newlines: plus(ghost.newlines, event.newlines),
    remainder: event.endsInLine,
  }),
  holds: ({ setting: limits, state, ghost }) => {
    const lines = ghost.remainder ? plus(ghost.newlines, 1) : ghost.newlines;
    return (
      state.bytes === ghost.bytes &&
      streamLines(state) === lines &&
      overflows(limits, state) === !isWithinLimits(limits, { bytes: ghost.bytes, lines })
    );
  },
});

export const bound_head_full_keeps = law({
  says: "a head never discards a stored byte, and skips a chunk's bytes only beyond its margin",
  forAll: { limits: OutputLimits, state: Stream, chunk: Chunk },
  given: ({ limits }) => limits.keep === "head",
  holds: ({ limits, state, chunk }) => {
    const step = streamStep(limits, state, chunk);
    const wasFull = state.stored >= marginOf(limits);
    return (
      step.release === 0 &&
      (wasFull ? step.take === 0 : step.take === chunk.bytes || step.state.stored === marginOf(limits))
    );
  },
});

export const bound_tail_holds_later_windows = invariant(stream, {
  says: "no byte that a tail has discarded or skipped lies within a margin of the end, now or later",
  ghost: Held,
  start: holdsNothing,
  given: isCountable,
  track: trackHeld,
  holds: ({ setting: limits, state, ghost }) =>
    limits.keep === "head" || ghost.from === 0 || state.bytes - ghost.from >= marginOf(limits),
});

export const bound_spill_loses_nothing = invariant(stream, {
  says: "while an output fits, all of it is stored, so an artifact that starts later is still whole",
  holds: ({ setting: limits, state }) => overflows(limits, state) || state.stored === state.bytes,
});

export const artifact_fills_to_its_limit = law({
  says: "an artifact takes all that it is offered up to its limit, and nothing beyond",
  restates: true,
  forAll: { maxBytes: Count, saved: Count, bytes: Count },
  holds: ({ maxBytes, saved, bytes }) => {
    const share = artifactShare(maxBytes, saved, bytes);
    return saved >= maxBytes ? share === 0 : saved + share === Math.min(plus(saved, bytes), maxBytes);
  },
});
