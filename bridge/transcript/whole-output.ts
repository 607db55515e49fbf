// The window rule applied to a whole output at once. The engine, which streams, must come to the same.
import type { PutText } from "../../engine/core/texts.ts";
import {
  keepLine,
  NO_LINES,
  type OutputFacts,
  type OutputLimits,
  outputWindow,
} from "../../model/output/window.ts";
import type { Report } from "../../model/session/schema/facts.ts";

/** The sizes of `pieces`, from the end that is kept. */
function sizes(limits: OutputLimits, pieces: string[]): number[] {
  return (limits.keep === "head" ? pieces : pieces.toReversed()).map((piece) => Buffer.byteLength(piece));
}

function factsOf(limits: OutputLimits, text: string): OutputFacts {
  const lines = sizes(limits, text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const totals = { bytes: Buffer.byteLength(text), lines: lines.length };
  const whole = lines.reduce((run, bytes) => keepLine(limits, run, bytes), NO_LINES);
  if (!whole.full) return { ...totals, cut: null };

  let characterBytes = 0;
  for (const bytes of sizes(limits, [...text])) {
    if (characterBytes + bytes > limits.bytes) break;
    characterBytes += bytes;
  }
  const splitBytes = Math.min(limits.bytes, totals.bytes) - characterBytes;
  const nextLineBytes = lines[whole.lines] ?? 0;
  return { ...totals, cut: { wholeBytes: whole.bytes, wholeLines: whole.lines, nextLineBytes, splitBytes } };
}

export function reportOn(limits: OutputLimits, text: string, put: PutText): Report {
  const output = factsOf(limits, text);
  const { keptBytes } = outputWindow(limits, output);
  const start = limits.keep === "head" ? 0 : output.bytes - keptBytes;
  const kept = put(Buffer.from(text).toString("utf8", start, start + keptBytes));
  return { output, text: kept, ...(output.cut && { artifact: { path: "artifact", bytes: output.bytes } }) };
}
