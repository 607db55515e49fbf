// Finds what an old_text that matches nothing may have meant. It is only ever reported.
import { distance } from "fastest-levenshtein";
import { withinTime } from "../../../base/timeout.ts";
import { cutAtEnd, cutAtStart } from "./cut-ends.ts";
import { lineAt, startsOf } from "./matches.ts";

const SEARCHED_CHARACTERS = 4 * 1024 * 1024;
const SEARCH_MS = 1000;
/** The longest lines of old_text stand for it, each by its start. */
const PROBES = 4;
const PROBE_LENGTH = 120;
const LEAST_LIKENESS = 0.45;
const LINES_SHOWN = 10;
const LINE_LENGTH = 300;
const LEAD_IN = 100;
const LINE_NUMBER = /^ *\d+\|/;

export interface NearMiss {
  cause: "line_numbers" | "whitespace" | "normalization" | "unknown";
  /** Empty if nothing is near. */
  lines: { number: number; text: string }[];
}

interface Place {
  /** Both count from 0. */
  line: number;
  column: number;
}

function squashed(text: string): string {
  return text.replace(/\s+/g, "");
}

function findIgnoringWhitespace(text: string, sought: string): Place | undefined {
  const visible = squashed(sought);
  let [before] = visible === "" ? [] : startsOf(squashed(text), visible);
  if (before === undefined) return undefined;
  for (const { 0: word, index } of text.matchAll(/\S+/g)) {
    if (before < word.length) {
      const offset = index + before;
      return { line: lineAt(text, offset) - 1, column: offset - text.lastIndexOf("\n", offset) - 1 };
    }
    before -= word.length;
  }
  return undefined;
}

/** From 0 to 1. */
function likeness(line: string, probe: string): number {
  if (line.includes(probe)) return 1;
  const start = line.trim().slice(0, PROBE_LENGTH);
  return 1 - distance(start, probe) / Math.max(start.length, probe.length);
}

function findMostAlike(lines: readonly string[], wanted: readonly string[]): Place | undefined {
  const probes = wanted
    .map((line, offset) => ({ offset, text: line.trim().slice(0, PROBE_LENGTH) }))
    .filter(({ text }) => text !== "")
    .sort((one, other) => other.text.length - one.text.length)
    .slice(0, PROBES);
  let best: Place | undefined;
  let bestScore = LEAST_LIKENESS * probes.length;
  // When time runs out, the best so far stands.
  withinTime(SEARCH_MS, () => {
    for (let line = 0; line < lines.length; line++) {
      let score = 0;
      for (const { offset, text } of probes) score += likeness(lines[line + offset] ?? "", text);
      if (score <= bestScore) continue;
      best = { line, column: 0 };
      bestScore = score;
    }
  });
  return best;
}

function partOf(line: string, column: number): string {
  if (line.length <= LINE_LENGTH) return line;
  const from = Math.max(0, column - LEAD_IN);
  const part = line.slice(from, from + LINE_LENGTH).toWellFormed();
  const started = from > 0 ? cutAtStart(part, LEAD_IN) : part;
  return from + LINE_LENGTH < line.length ? cutAtEnd(started, LINE_LENGTH - LEAD_IN - 1) : started;
}

/** The lines at `place`. Of a long old_text, those around the first that differs. */
function excerpt(lines: readonly string[], wanted: readonly string[], place: Place): NearMiss["lines"] {
  const differs = wanted.findIndex((line, offset) =>
    offset === 0 ? !lines[place.line]?.endsWith(line) : lines[place.line + offset] !== line,
  );
  const skipped = wanted.length > LINES_SHOWN ? Math.max(0, differs - 2) : 0;
  const first = place.line + skipped;
  return lines.slice(first, first + Math.min(wanted.length - skipped, LINES_SHOWN)).map((line, offset) => ({
    number: first + offset + 1,
    text: partOf(line, first + offset === place.line ? place.column : 0),
  }));
}

export function nearMiss(shown: string, sought: string): NearMiss {
  const lastWholeLineEnd =
    shown.length > SEARCHED_CHARACTERS ? shown.lastIndexOf("\n", SEARCHED_CHARACTERS) : -1;
  const text = shown.slice(0, lastWholeLineEnd > 0 ? lastWholeLineEnd : SEARCHED_CHARACTERS);
  const lines = text.replace(/\n$/, "").split("\n");
  const given = sought
    .slice(0, SEARCHED_CHARACTERS)
    .replace(/^\n+|\n$/g, "")
    .split("\n");
  // A paste often starts after the first line's number.
  const numbered = given.length > 1 ? given.slice(1) : given;
  const hasNumbers = numbered.every((line) => LINE_NUMBER.test(line));
  const wanted = hasNumbers ? given.map((line) => line.replace(LINE_NUMBER, "")) : given;

  const sameWords = findIgnoringWhitespace(text, wanted.join("\n"));
  const sameLetters = sameWords ?? findIgnoringWhitespace(text.normalize(), wanted.join("\n").normalize());
  const place = sameLetters ?? findMostAlike(lines, wanted);
  const near = place ? excerpt(lines, wanted, place) : [];
  if (hasNumbers) return { cause: "line_numbers", lines: near };
  if (sameWords) return { cause: "whitespace", lines: near };
  return { cause: sameLetters ? "normalization" : "unknown", lines: near };
}
