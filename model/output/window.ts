// The part of an output that is kept. A line includes its LF, and an unterminated remainder is a line.
// The window is the most whole lines, from one end, that fit both caps. Only when no whole line fits
// is one cut, between characters. Everything is counted in raw bytes.
import * as z from "zod";
import { Count, PositiveCount } from "../common/count.ts";

/** No window is larger, even with truncation off: a larger text would not fit in a request. */
export const MAX_WINDOW_BYTES = 134_217_728;

export const Keep = z.enum(["head", "tail"]);
export type Keep = z.infer<typeof Keep>;

export const OutputLimits = z.strictObject({
  bytes: z.int().min(1).max(MAX_WINDOW_BYTES),
  lines: PositiveCount,
  keep: Keep,
});
export type OutputLimits = z.infer<typeof OutputLimits>;

export function fits(limits: OutputLimits, bytes: number, lines: number): boolean {
  return bytes <= limits.bytes && lines <= limits.lines;
}

/** The whole lines taken so far. Once one line does not fit, the run is full. */
export const LineRun = z.strictObject({ bytes: Count, lines: Count, full: z.boolean() });
export type LineRun = z.infer<typeof LineRun>;

export const NO_LINES: LineRun = { bytes: 0, lines: 0, full: false };

/** Folded over the lengths of an output's lines, starting from the end that is kept. */
export function keepLine(limits: OutputLimits, run: LineRun, lineBytes: number): LineRun {
  if (run.full || run.lines >= limits.lines || lineBytes > limits.bytes - run.bytes) {
    return { ...run, full: true };
  }
  return { bytes: run.bytes + lineBytes, lines: run.lines + 1, full: false };
}

/** What the engine read where the fold of `keepLine` stopped. */
export const Cut = z.strictObject({
  wholeBytes: Count,
  wholeLines: Count,
  /** The line that did not fit, as far as it was stored. */
  nextLineBytes: Count,
  /** The bytes inside the byte cap that belong to a character which crosses it. */
  splitBytes: z.int().min(0).max(3),
});
export type Cut = z.infer<typeof Cut>;

/** An output that fits has no cut. */
export const OutputFacts = z.strictObject({ bytes: Count, lines: Count, cut: Cut.nullable() });
export type OutputFacts = z.infer<typeof OutputFacts>;

/** Whether these facts were read under these limits, so that they settle the window. */
export function readUnder(limits: OutputLimits, output: OutputFacts): boolean {
  const { cut } = output;
  if (cut === null) return fits(limits, output.bytes, output.lines);

  const whole: LineRun = { bytes: cut.wholeBytes, lines: cut.wholeLines, full: false };
  return (
    fits(limits, whole.bytes, whole.lines) &&
    keepLine(limits, whole, cut.nextLineBytes).full &&
    whole.lines < output.lines &&
    cut.nextLineBytes > 0 &&
    cut.nextLineBytes <= output.bytes - whole.bytes
  );
}

export interface Window {
  keptBytes: number;
  droppedBytes: number;
  /** The lines that are not kept whole. */
  droppedLines: number;
}

function bytesAtCut(limits: OutputLimits, cut: Cut): number {
  if (cut.wholeLines > 0) return Math.min(cut.wholeBytes, limits.bytes);
  return Math.max(0, limits.bytes - cut.splitBytes);
}

export function outputWindow(limits: OutputLimits, output: OutputFacts): Window {
  if (fits(limits, output.bytes, output.lines)) {
    return { keptBytes: output.bytes, droppedBytes: 0, droppedLines: 0 };
  }
  if (output.cut === null) return { keptBytes: 0, droppedBytes: output.bytes, droppedLines: output.lines };

  const keptBytes = Math.min(bytesAtCut(limits, output.cut), output.bytes);
  return {
    keptBytes,
    droppedBytes: output.bytes - keptBytes,
    droppedLines: Math.max(0, output.lines - output.cut.wholeLines),
  };
}

export const Notice = z.strictObject({
  kept: Keep,
  dropped_lines: Count,
  produced_lines: Count,
  /** The bytes at the output's end that the artifact file lacks. */
  unsaved_bytes: Count,
});
export type Notice = z.infer<typeof Notice>;

/** What the reader must be told about a window: nothing, unless something was dropped. */
export function noticeOf(limits: OutputLimits, output: OutputFacts, savedBytes: number): Notice | null {
  const window = outputWindow(limits, output);
  if (window.droppedBytes === 0) return null;
  return {
    kept: limits.keep,
    dropped_lines: window.droppedLines,
    produced_lines: output.lines,
    unsaved_bytes: Math.max(0, output.bytes - savedBytes),
  };
}
