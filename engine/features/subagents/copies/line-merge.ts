// The three-way merge of a text file's lines. Contents are latin1 strings, so every byte is kept.
import { diffArrays } from "diff";
import { editsCollide, type LineRange } from "../../../../model/subagents/line-merge.ts";

/** Lines added and removed by one side. The comparison takes time in the square of this. */
const MAX_CHANGED_LINES = 2000;

interface Edit extends LineRange {
  lines: string[];
}

function linesOf(content: string): string[] {
  return content.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function editsBetween(base: string[], side: string[]): Edit[] | undefined {
  const parts = diffArrays(base, side, { maxEditLength: MAX_CHANGED_LINES });
  if (parts === undefined) return undefined;
  const edits: Edit[] = [];
  let line = 0;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      const last = edits.at(-1);
      const edit = last && last.first + last.count === line ? last : { first: line, count: 0, lines: [] };
      if (edit !== last) edits.push(edit);
      if (added) edit.lines = [...edit.lines, ...value];
      else edit.count += value.length;
    }
    if (!added) line += value.length;
  }
  return edits;
}

/**
 * Among repeated lines, an insertion or a deletion could stand in several places with the same result. Its range is
 * widened to all of them, so that the same edit by both sides is never applied twice.
 */
function possibleRange(base: string[], { first, count, lines }: Edit): LineRange {
  if (count > 0 && lines.length > 0) return { first, count };
  const moved = count > 0 ? base.slice(first, first + count) : lines;
  let [before, after] = [0, 0];
  while (base[first - before - 1] === moved.at(-1 - (before % moved.length))) before++;
  while (base[first + count + after] === moved[after % moved.length]) after++;
  return { first: first - before, count: before + count + after };
}

function keyOf({ first, count, lines }: Edit): string {
  return `${first} ${count} ${lines.join("")}`;
}

function without(edits: Edit[], others: Edit[]): Edit[] {
  const keys = new Set(others.map(keyOf));
  return edits.filter((edit) => !keys.has(keyOf(edit)));
}

/** Null if the edits collide, a file is binary, or a side has changed too many lines. */
export function mergeLines(base: string, parent: string, subagent: string): string | null {
  if ([base, parent, subagent].some((content) => content.includes("\0"))) return null;
  const lines = linesOf(base);
  const ours = editsBetween(lines, linesOf(parent));
  const theirs = ours && editsBetween(lines, linesOf(subagent));
  if (!ours || !theirs) return null;

  const onlyTheirs = without(theirs, ours);
  const ourRanges = without(ours, theirs).map((edit) => possibleRange(lines, edit));
  for (const edit of onlyTheirs) {
    const range = possibleRange(lines, edit);
    if (ourRanges.some((ourRange) => editsCollide(ourRange, range))) return null;
  }

  let [merged, line] = ["", 0];
  for (const edit of [...ours, ...onlyTheirs].sort((one, other) => one.first - other.first)) {
    merged += lines.slice(line, edit.first).join("") + edit.lines.join("");
    line = edit.first + edit.count;
  }
  return merged + lines.slice(line).join("");
}
