// An output that arrives in chunks. The engine stores only what a window can still need, and this rule
// says which bytes those are, from each chunk's counts alone.
import * as z from "zod";
import { Count, PositiveCount, plus } from "../common/count.ts";
import { fits, type OutputLimits } from "./window.ts";

export const Stream = z.strictObject({
  bytes: Count,
  newlines: Count,
  /** Whether bytes follow the last LF. */
  inLine: z.boolean(),
  /** How many bytes the engine holds: the first of the output for a head, the last for a tail. */
  stored: Count,
});
export type Stream = z.infer<typeof Stream>;

export const Chunk = z.strictObject({ bytes: PositiveCount, newlines: Count, endsInLine: z.boolean() });
export type Chunk = z.infer<typeof Chunk>;

export const EMPTY_STREAM: Stream = { bytes: 0, newlines: 0, inLine: false, stored: 0 };

/** One byte more than the cap, which shows whether a line or a character ends right at the cap. */
export function marginOf(limits: OutputLimits): number {
  return limits.bytes + 1;
}

export function streamLines(stream: Stream): number {
  return plus(stream.newlines, stream.inLine ? 1 : 0);
}

export function overflows(limits: OutputLimits, stream: Stream): boolean {
  return !fits(limits, stream.bytes, streamLines(stream));
}

export interface StreamStep {
  state: Stream;
  /** The stored bytes to discard first, from the front. */
  release: number;
  /** The bytes of the chunk to store: its first for a head, its last for a tail. */
  take: number;
}

function tailRelease(margin: number, stored: number, chunkBytes: number): number {
  if (chunkBytes >= margin) return stored;
  // Trimming only at twice the margin moves each byte at most once.
  return stored > 2 * margin - chunkBytes ? stored - (margin - chunkBytes) : 0;
}

export function streamStep(limits: OutputLimits, stream: Stream, chunk: Chunk): StreamStep {
  const margin = marginOf(limits);
  const isHead = limits.keep === "head";
  const take = Math.min(chunk.bytes, isHead ? Math.max(0, margin - stream.stored) : margin);
  const release = isHead ? 0 : tailRelease(margin, stream.stored, chunk.bytes);
  const state: Stream = {
    bytes: plus(stream.bytes, chunk.bytes),
    newlines: plus(stream.newlines, chunk.newlines),
    inLine: chunk.endsInLine,
    stored: stream.stored - release + take,
  };
  return { state, release, take };
}

/** How many stored bytes, from the kept end, a window is read from. It does not depend on chunking. */
export function windowSourceBytes(limits: OutputLimits, stream: Stream): number {
  return Math.min(stream.stored, marginOf(limits));
}

/** How many of `bytes` more go to an artifact file that holds `saved` bytes. */
export function artifactShare(maxBytes: number, saved: number, bytes: number): number {
  return Math.min(bytes, Math.max(0, maxBytes - saved));
}
