// Compares two texts by lines. A text here is its bytes, one to a character, so any encoding passes through.
import { diffArrays } from "diff";

/** A search takes at most (lines × edits) steps. The bounds count, so a diff is the same on every machine. */
const MAX_EDITS = 2000;
const MAX_STEPS = 100_000_000;

const CONTEXT_LINES = 3;
const NO_FINAL_NEWLINE = "\\ No newline at end of file";

export interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  /** As in a unified diff: each starts with " ", "-", "+" or "\", and has no line feed. */
  lines: string[];
}

export function isBinary(content: Buffer): boolean {
  return content.includes(0);
}

/** Each line keeps its line feed. */
export function linesOf(content: Buffer): string[] {
  return content.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** The indexes, from `start` up to `end`, of the lines that the other text has too. No other line can match. */
function sharedLines(lines: readonly string[], start: number, end: number, other: Set<string>): number[] {
  const indexes: number[] = [];
  for (let index = start; index < end; index++) if (other.has(lines[index] as string)) indexes.push(index);
  return indexes;
}

/**
 * For each new line, the index of the old line that it continues, or -1. Past the bounds, all lines between the
 * first change and the last count as replaced: the diff is then longer than it need be, and still exact.
 */
export function matchLines(old: readonly string[], now: readonly string[]): Int32Array {
  const origins = new Int32Array(now.length).fill(-1);
  let [start, oldEnd, newEnd] = [0, old.length, now.length];
  for (; start < oldEnd && start < newEnd && old[start] === now[start]; start++) origins[start] = start;
  while (start < oldEnd && start < newEnd && old[oldEnd - 1] === now[newEnd - 1])
    origins[--newEnd] = --oldEnd;

  const oldShared = sharedLines(old, start, oldEnd, new Set(now.slice(start, newEnd)));
  const newShared = sharedLines(now, start, newEnd, new Set(old.slice(start, oldEnd)));
  if (oldShared.length === 0) return origins;
  const numbers = new Map(oldShared.map((index) => [old[index], index]));
  const parts = diffArrays(
    oldShared.map((index) => numbers.get(old[index])),
    newShared.map((index) => numbers.get(now[index])),
    { maxEditLength: Math.min(MAX_EDITS, Math.floor(MAX_STEPS / (oldShared.length + newShared.length))) },
  );
  let [oldAt, newAt] = [0, 0];
  for (const { added, removed, count } of parts ?? []) {
    for (let offset = 0; offset < count && !added && !removed; offset++)
      origins[newShared[newAt + offset] as number] = oldShared[oldAt + offset] as number;
    if (!added) oldAt += count;
    if (!removed) newAt += count;
  }
  return origins;
}

/** The old lines from `oldStart` up to `oldEnd` became the new lines from `newStart` up to `newEnd`. */
interface Edit {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** Edits whose contexts would touch share a group. */
function editGroups(origins: Int32Array, oldLength: number): Edit[][] {
  const groups: Edit[][] = [];
  let [oldStart, newStart] = [0, 0];
  for (let newEnd = 0; newEnd <= origins.length; newEnd++) {
    const oldEnd = origins[newEnd] ?? oldLength;
    if (oldEnd < 0) continue;
    if (oldEnd > oldStart || newEnd > newStart) {
      const edit = { oldStart, oldEnd, newStart, newEnd };
      const previous = groups.at(-1)?.at(-1);
      if (previous !== undefined && oldStart - previous.oldEnd <= 2 * CONTEXT_LINES)
        groups.at(-1)?.push(edit);
      else groups.push([edit]);
    }
    [oldStart, newStart] = [oldEnd + 1, newEnd + 1];
  }
  return groups;
}

function hunkOf(old: readonly string[], now: readonly string[], edits: readonly Edit[]): Hunk {
  const [first, last] = [edits[0] as Edit, edits.at(-1) as Edit];
  const above = Math.min(CONTEXT_LINES, first.oldStart);
  const below = Math.min(CONTEXT_LINES, old.length - last.oldEnd);
  const lines: string[] = [];
  const add = (sign: string, added: readonly string[]): void => {
    for (const line of added) {
      if (line.endsWith("\n")) lines.push(sign + line.slice(0, -1));
      else lines.push(sign + line, NO_FINAL_NEWLINE);
    }
  };
  let done = first.oldStart - above;
  for (const { oldStart, oldEnd, newStart, newEnd } of edits) {
    add(" ", old.slice(done, oldStart));
    add("-", old.slice(oldStart, oldEnd));
    add("+", now.slice(newStart, newEnd));
    done = oldEnd;
  }
  add(" ", old.slice(done, done + below));
  const oldLines = above + last.oldEnd - first.oldStart + below;
  const newLines = above + last.newEnd - first.newStart + below;
  // An empty range names the line before it.
  const oldStart = first.oldStart - above + Math.sign(oldLines);
  const newStart = first.newStart - above + Math.sign(newLines);
  return { oldStart, oldLines, newStart, newLines, lines };
}

export function hunksBetween(before: Buffer, after: Buffer): Hunk[] {
  const [old, now] = [linesOf(before), linesOf(after)];
  return editGroups(matchLines(old, now), old.length).map((edits) => hunkOf(old, now, edits));
}
