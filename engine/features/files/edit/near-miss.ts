// Finds the lines closest to an old_text that matched nothing. They are reported, and never edited.
import { distance } from "fastest-levenshtein";
import { withinTime } from "../../../base/timeout.ts";
import { cutAtEnd, cutAtStart } from "../ellipsis.ts";
import { findMatches, lineNumberAt } from "./matches.ts";

const SEARCHED_CHARACTERS = 4 * 1024 * 1024;
const SEARCH_MS = 1000;
/** The search compares only the starts of old_text's longest lines. */
const PROBES = 4;
const PROBE_LENGTH = 120;
const MIN_SIMILARITY = 0.45;
const LINES_SHOWN = 10;
const LINE_LENGTH = 300;
const CHARACTERS_BEFORE = 100;
const LINE_NUMBER = /^ *\d+\|/;

export interface NearMiss {
  cause: "line_numbers" | "whitespace" | "normalization" | "unknown";
  /** Empty if nothing is near. */
  lines: { number: number; text: string }[];
}

interface Position {
  /** Both count from 0. */
  line: number;
  column: number;
}

function withoutWhitespace(text: string): string {
  return text.replace(/\s+/g, "");
}

function findIgnoringWhitespace(text: string, needle: string): Position | undefined {
  const visible = withoutWhitespace(needle);
  let [before] = visible === "" ? [] : findMatches(withoutWhitespace(text), visible);
  if (before === undefined) return undefined;
  for (const { 0: word, index } of text.matchAll(/\S+/g)) {
    if (before < word.length) {
      const offset = index + before;
      return { line: lineNumberAt(text, offset) - 1, column: offset - text.lastIndexOf("\n", offset) - 1 };
    }
    before -= word.length;
  }
  return undefined;
}

/** From 0 to 1. */
function similarity(line: string, probe: string): number {
  if (line.includes(probe)) return 1;
  const start = line.trim().slice(0, PROBE_LENGTH);
  return 1 - distance(start, probe) / Math.max(start.length, probe.length);
}

function findMostSimilar(lines: readonly string[], wanted: readonly string[]): Position | undefined {
  const probes = wanted
    .map((line, offset) => ({ offset, text: line.trim().slice(0, PROBE_LENGTH) }))
    .filter(({ text }) => text !== "")
    .sort((one, other) => other.text.length - one.text.length)
    .slice(0, PROBES);
  let best: Position | undefined;
  let bestScore = MIN_SIMILARITY * probes.length;
  // On a timeout, the best position so far is used.
  withinTime(SEARCH_MS, () => {
    for (let line = 0; line < lines.length; line++) {
      let score = 0;
      for (const { offset, text } of probes) score += similarity(lines[line + offset] ?? "", text);
      if (score <= bestScore) continue;
      best = { line, column: 0 };
      bestScore = score;
    }
  });
  return best;
}

function clipLine(line: string, column: number): string {
  if (line.length <= LINE_LENGTH) return line;
  const from = Math.max(0, column - CHARACTERS_BEFORE);
  const part = line.slice(from, from + LINE_LENGTH).toWellFormed();
  const started = from > 0 ? cutAtStart(part, CHARACTERS_BEFORE) : part;
  return from + LINE_LENGTH < line.length ? cutAtEnd(started, LINE_LENGTH - CHARACTERS_BEFORE - 1) : started;
}

/** The lines at `position`. For a long old_text, the lines around the first difference. */
function excerpt(lines: readonly string[], wanted: readonly string[], position: Position): NearMiss["lines"] {
  const differs = wanted.findIndex((line, offset) =>
    offset === 0 ? !lines[position.line]?.endsWith(line) : lines[position.line + offset] !== line,
  );
  const skipped = wanted.length > LINES_SHOWN ? Math.max(0, differs - 2) : 0;
  const first = position.line + skipped;
  return lines.slice(first, first + Math.min(wanted.length - skipped, LINES_SHOWN)).map((line, offset) => ({
    number: first + offset + 1,
    text: clipLine(line, first + offset === position.line ? position.column : 0),
  }));
}

export function findNearMiss(shown: string, needle: string): NearMiss {
  const lastWholeLineEnd =
    shown.length > SEARCHED_CHARACTERS ? shown.lastIndexOf("\n", SEARCHED_CHARACTERS) : -1;
  const text = shown.slice(0, lastWholeLineEnd > 0 ? lastWholeLineEnd : SEARCHED_CHARACTERS);
  const lines = text.replace(/\n$/, "").split("\n");
  const given = needle
    .slice(0, SEARCHED_CHARACTERS)
    .replace(/^\n+|\n$/g, "")
    .split("\n");
  // A paste often starts after the first line's number.
  const numbered = given.length > 1 ? given.slice(1) : given;
  const hasNumbers = numbered.every((line) => LINE_NUMBER.test(line));
  const wanted = hasNumbers ? given.map((line) => line.replace(LINE_NUMBER, "")) : given;

  const sameWords = findIgnoringWhitespace(text, wanted.join("\n"));
  const sameLetters = sameWords ?? findIgnoringWhitespace(text.normalize(), wanted.join("\n").normalize());
  const position = sameLetters ?? findMostSimilar(lines, wanted);
  const near = position ? excerpt(lines, wanted, position) : [];
  if (hasNumbers) return { cause: "line_numbers", lines: near };
  if (sameWords) return { cause: "whitespace", lines: near };
  return { cause: sameLetters ? "normalization" : "unknown", lines: near };
}
