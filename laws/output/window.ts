import * as z from "zod";
import { Count, PositiveCount, plus } from "../../model/common/count.ts";
import {
  fits,
  keepLine,
  LineRun,
  MAX_WINDOW_BYTES,
  NO_LINES,
  noticeOf,
  OutputFacts,
  OutputLimits,
  outputWindow,
  readUnder,
} from "../../model/output/window.ts";
import { invariant, law, machine, same } from "../law.ts";

/** An output's lines, from the end that is kept. */
const lines = machine({
  setting: OutputLimits,
  state: LineRun,
  event: PositiveCount,
  initial: () => NO_LINES,
  step: (limits, run, lineBytes) => ({ state: keepLine(limits, run, lineBytes) }),
});

const Size = z.strictObject({ bytes: Count, lines: Count });
type Size = z.infer<typeof Size>;

export const isWithinLimits = (limits: OutputLimits, size: Size): boolean =>
  !(size.bytes > limits.bytes || size.lines > limits.lines);

export const bound_keep_exact = invariant(lines, {
  says: "the lines kept are the longest run from the kept end that fits both caps",
  ghost: z.strictObject({ all: Size, longestFitting: Size }),
  start: () => ({ all: { bytes: 0, lines: 0 }, longestFitting: { bytes: 0, lines: 0 } }),
  track: ({ setting: limits, ghost, event: lineBytes }) => {
    const all = { bytes: plus(ghost.all.bytes, lineBytes), lines: plus(ghost.all.lines, 1) };
    return { all, longestFitting: isWithinLimits(limits, all) ? all : ghost.longestFitting };
  },
  holds: ({ setting: limits, state, ghost }) =>
    same(state, { ...ghost.longestFitting, full: !isWithinLimits(limits, ghost.all) }),
});

export const bound_window_within = law({
  says: "a window never has more bytes than the cap, nor, read under that cap, more whole lines",
  forAll: { limits: OutputLimits, output: OutputFacts },
  holds: ({ limits, output }) => {
    const { keptBytes, droppedLines } = outputWindow(limits, output);
    return (
      keptBytes <= limits.bytes && (!readUnder(limits, output) || output.lines - droppedLines <= limits.lines)
    );
  },
});

export const bound_window_keeps_what_fits = law({
  says: "output within both caps is kept whole",
  restates: true,
  forAll: { limits: OutputLimits, output: OutputFacts },
  given: ({ limits, output }) => isWithinLimits(limits, output),
  holds: ({ limits, output }) =>
    same(outputWindow(limits, output), { keptBytes: output.bytes, droppedBytes: 0, droppedLines: 0 }),
});

export const bound_slice_conserves = law({
  says: "the bytes kept and the bytes dropped are all the bytes, and no count is negative",
  forAll: { limits: OutputLimits, output: OutputFacts },
  holds: ({ limits, output }) => {
    const { keptBytes, droppedBytes, droppedLines } = outputWindow(limits, output);
    return keptBytes + droppedBytes === output.bytes && Math.min(keptBytes, droppedBytes, droppedLines) >= 0;
  },
});

export const bound_slice_exact = law({
  says: "a line is cut only when no whole line fits, and then at the last character boundary inside the cap",
  restates: true,
  forAll: { limits: OutputLimits, output: OutputFacts },
  given: ({ limits, output }) => output.cut !== null && readUnder(limits, output),
  holds: ({ limits, output }) => {
    const { cut } = output;
    const { keptBytes, droppedLines } = outputWindow(limits, output);
    if (cut === null || droppedLines !== output.lines - cut.wholeLines) return false;
    if (cut.wholeLines > 0) return keptBytes === cut.wholeBytes;
    return cut.splitBytes > limits.bytes ? keptBytes === 0 : keptBytes + cut.splitBytes === limits.bytes;
  },
});

export const bound_cut_is_checked = law({
  says: "facts are accepted exactly when the output fits, or when the whole lines fit and a real next line does not",
  restates: true,
  forAll: { limits: OutputLimits, output: OutputFacts },
  holds: ({ limits, output }) => {
    const { cut } = output;
    if (cut === null) return readUnder(limits, output) === isWithinLimits(limits, output);
    const withNext = BigInt(cut.wholeBytes) + BigInt(cut.nextLineBytes);
    const nextIsReal =
      cut.nextLineBytes >= 1 && withNext <= BigInt(output.bytes) && cut.wholeLines < output.lines;
    const nextOverflows = withNext > BigInt(limits.bytes) || cut.wholeLines === limits.lines;
    const wholeFits = isWithinLimits(limits, { bytes: cut.wholeBytes, lines: cut.wholeLines });
    return readUnder(limits, output) === (wholeFits && nextIsReal && nextOverflows);
  },
});

export const bound_unread_output_is_dropped = law({
  says: "where facts lack the cut that a cap needs, nothing is claimed to be kept",
  restates: true,
  forAll: { limits: OutputLimits, size: Size },
  given: ({ limits, size }) => !isWithinLimits(limits, size),
  holds: ({ limits, size }) =>
    same(outputWindow(limits, { ...size, cut: null }), {
      keptBytes: 0,
      droppedBytes: size.bytes,
      droppedLines: size.lines,
    }),
});

const bytesOf = (lengths: number[]): number => lengths.reduce((sum, length) => sum + length, 0);

export const bound_window_exact = law({
  says: "of all runs of whole lines from the kept end that fit, the window is the longest",
  forAll: {
    limits: OutputLimits,
    lengths: z.array(
      z
        .int()
        .min(1)
        .max(2 ** 40),
    ),
    count: Count,
  },
  given: ({ limits, lengths, count }) =>
    count >= 1 &&
    count <= lengths.length &&
    isWithinLimits(limits, { bytes: bytesOf(lengths.slice(0, count)), lines: count }),
  holds: ({ limits, lengths, count }) => {
    const run = lengths.reduce((taken, length) => keepLine(limits, taken, length), NO_LINES);
    const cut = {
      wholeBytes: run.bytes,
      wholeLines: run.lines,
      nextLineBytes: lengths[run.lines] ?? 0,
      splitBytes: 0,
    };
    const output = {
      bytes: bytesOf(lengths),
      lines: lengths.length,
      cut: fits(limits, bytesOf(lengths), lengths.length) ? null : cut,
    };
    const { keptBytes, droppedLines } = outputWindow(limits, output);
    const keptLines = lengths.length - droppedLines;
    return (
      readUnder(limits, output) && keptLines >= count && keptBytes === bytesOf(lengths.slice(0, keptLines))
    );
  },
});

export const bound_notice_exact = law({
  says: "there is a notice exactly when bytes were dropped, and it gives the lines, the kept end and what the artifact lacks",
  restates: true,
  forAll: { limits: OutputLimits, output: OutputFacts, saved: Count },
  holds: ({ limits, output, saved }) => {
    const notice = noticeOf(limits, output, saved);
    const { keptBytes, droppedLines } = outputWindow(limits, output);
    if (notice === null) return keptBytes === output.bytes;
    return (
      keptBytes < output.bytes &&
      notice.kept === limits.keep &&
      notice.dropped_lines === droppedLines &&
      notice.produced_lines === output.lines &&
      output.bytes - notice.unsaved_bytes === Math.min(saved, output.bytes)
    );
  },
});

export const bound_drops_only_real_lines = law({
  says: "no more lines are dropped than were produced",
  forAll: { limits: OutputLimits, output: OutputFacts },
  holds: ({ limits, output }) => outputWindow(limits, output).droppedLines <= output.lines,
});

export const bound_has_a_ceiling = law({
  says: "a window may have up to 128 MiB, and no limits allow more",
  forAll: { limits: OutputLimits, output: OutputFacts },
  holds: ({ limits, output }) =>
    outputWindow(limits, output).keptBytes <= 2 ** 27 && MAX_WINDOW_BYTES >= 2 ** 27,
});
