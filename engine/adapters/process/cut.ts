// Reads the facts that the window rule needs from the stored end of an output.
import { type Cut, keepLine, NO_LINES, type OutputLimits } from "../../../model/output/window.ts";
import { LF } from "./newlines.ts";

function* linesFromHead(bytes: Buffer): Generator<number> {
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(LF, start) + 1 || bytes.length;
    yield end - start;
    start = end;
  }
}

function* linesFromTail(bytes: Buffer): Generator<number> {
  for (let end = bytes.length; end > 0; ) {
    const start = end === 1 ? 0 : bytes.lastIndexOf(LF, end - 2) + 1;
    yield end - start;
    end = start;
  }
}

function continuesCharacter(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80;
}

function splitBytes(limits: OutputLimits, bytes: Buffer): number {
  if (bytes.length <= limits.bytes) return 0;
  const [at, inward] = limits.keep === "head" ? [limits.bytes, -1] : [bytes.length - limits.bytes, 1];
  let split = 0;
  while (split < Math.min(3, limits.bytes) && continuesCharacter(bytes[at + inward * split])) split++;
  return split;
}

/** `bytes` are the margin at the kept end of an output that does not fit. */
export function readCut(limits: OutputLimits, bytes: Buffer): Cut {
  let run = NO_LINES;
  for (const lineBytes of limits.keep === "head" ? linesFromHead(bytes) : linesFromTail(bytes)) {
    run = keepLine(limits, run, lineBytes);
    if (run.full) {
      const whole = { wholeBytes: run.bytes, wholeLines: run.lines };
      return { ...whole, nextLineBytes: lineBytes, splitBytes: splitBytes(limits, bytes) };
    }
  }
  throw new Error("an output that does not fit has no line at which to cut");
}
