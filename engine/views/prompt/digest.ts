// The digest: the text that replaces the rounds that were dropped. As in messages.ts, a change to `digestText` needs a new
// renderer version.

import { clip, oneLine } from "../../base/text.ts";
import type { ConversationEntry } from "../../core/provider.ts";
import { labelOf } from "./messages.ts";

const CALLS_LISTED = 60;

/** The largest number up to `most` that passes `fits`, or 0. */
export function largestFitting(most: number, fits: (size: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

export interface Digest {
  summary: string;
  /** What was dropped with no summary, a line for each call or message, oldest first. */
  trimmed: readonly string[];
}

export function digestLinesOf(entry: ConversationEntry): string[] {
  if (entry.role === "results") return [];
  const at = `#${entry.origin?.sequence}`;
  if (entry.role === "user") return [`${at} message: ${clip(oneLine(entry.text.slice(0, 400)), 100)}`];
  return entry.parts.flatMap((part) =>
    part.type === "tool_call"
      ? [`${at} ${labelOf({ tool_name: part.name, arguments: part.arguments }, 100)}`]
      : [],
  );
}

export function digestText({ summary, trimmed }: Digest): string {
  return [
    "[Earlier rounds were left out to save room. query_history searches all of them.]",
    ...(summary === "" ? [] : ["[A summary of them, which is not a message from the user:]", summary]),
    ...(trimmed.length === 0 ? [] : ["[The latest that no summary covers:]", ...trimmed]),
  ].join("\n");
}

/** Keeps as much as fits of the summary's start, and then of the list's end. */
export function fitDigest(digest: Digest, fits: (text: string) => boolean): Digest {
  const start = (length: number): string => (length === 0 ? "" : clip(digest.summary, length));
  const summary = start(
    largestFitting(digest.summary.length, (length) =>
      fits(digestText({ summary: start(length), trimmed: [] })),
    ),
  );
  const last = (count: number): string[] => digest.trimmed.slice(digest.trimmed.length - count);
  const most = Math.min(digest.trimmed.length, CALLS_LISTED);
  return {
    summary,
    trimmed: last(largestFitting(most, (count) => fits(digestText({ summary, trimmed: last(count) })))),
  };
}

/** An entry as the summariser reads it. */
export function transcriptOf(entry: ConversationEntry): string[] {
  if (entry.role === "user") return [`${entry.origin?.from === "engine" ? "ENGINE" : "USER"}: ${entry.text}`];
  if (entry.role === "results")
    return entry.results.map(({ origin, text }) => `RESULT of ${origin?.from}: ${text}`);
  return entry.parts.flatMap((part) => {
    if (part.type === "tool_call") return [`CALL of ${part.name}: ${part.arguments}`];
    return part.type === "text" ? [`AGENT: ${part.text}`] : [];
  });
}
