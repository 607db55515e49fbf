// Finds a few lines that look like errors in the part of an output that the window dropped.
import { closeSync, openSync, readSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { type OutputFacts, type OutputLimits, outputWindow } from "../../../model/output/window.ts";
import { clip, oneLine } from "../../base/text.ts";
import { countNewlines, LF } from "./newlines.ts";

/** Read at each end of the dropped part. The first error is often the cause, and the last is often a summary. */
const SCAN_BYTES = 2 * 1024 * 1024;
const MAX_MATCHES = 200;
const MAX_LINES_SHOWN = 5;
const LINE_LENGTH = 200;

const HINT = /error|fail|fatal|panic|exception|traceback|not ok|ERR!|segmentation fault/gi;
const ERROR_LINE =
  /(?<![\w/.-])(error|fail(ed|ure)?|fatal|panic(ked)?|exception|traceback|not ok|npm ERR!|segmentation fault)(?![\w/-]|\.\w)/i;
const ERROR_CLASS = /[a-z](Error|Exception)\b/;
const NO_ERRORS = /\b(0|no) (errors?|fail(ed|ures?))\b|\bfail(ed)?:? 0\b/i;

interface ErrorLine {
  number: number;
  text: string;
}

function looksLikeError(line: string): boolean {
  return (ERROR_LINE.test(line) || ERROR_CLASS.test(line)) && !NO_ERRORS.test(line);
}

/** `firstLine` is the number of the line in which `bytes` start. */
function* errorLinesIn(bytes: Buffer, firstLine: number): Generator<ErrorLine> {
  const [hint, haystack] = [new RegExp(HINT), bytes.toString("latin1")];
  let [number, countedTo] = [firstLine, 0];
  for (let found = hint.exec(haystack); found !== null; found = hint.exec(haystack)) {
    const start = bytes.lastIndexOf(LF, found.index) + 1;
    const end = bytes.indexOf(LF, found.index) + 1 || bytes.length;
    number += countNewlines(bytes.subarray(countedTo, start));
    [countedTo, hint.lastIndex] = [start, end];
    const from = Math.max(start, found.index - LINE_LENGTH / 2);
    const near = bytes.toString("utf8", from, Math.min(end, from + 2 * LINE_LENGTH));
    const text = clip(oneLine(stripVTControlCharacters(near).replace(/\p{Cc}/gu, " ")), LINE_LENGTH);
    if (looksLikeError(text)) yield { number, text };
  }
}

function read(file: string, start: number, end: number): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}

function distinct(lines: Iterable<ErrorLine>): ErrorLine[] {
  const byText = new Map<string, ErrorLine>();
  let count = 0;
  for (const line of lines) {
    if (!byText.has(line.text)) byText.set(line.text, line);
    if (++count === MAX_MATCHES) break;
  }
  return [...byText.values()];
}

interface TruncatedOutput {
  limits: OutputLimits;
  facts: OutputFacts;
  kept: Buffer;
  /** Every LF of the whole output. */
  newlines: number;
  artifact: { path: string; bytes: number };
}

function scan({ limits, facts, kept, newlines, artifact }: TruncatedOutput): ErrorLine[] {
  const keptNewlines = countNewlines(kept);
  const [start, firstLine] = limits.keep === "head" ? [kept.length, keptNewlines + 1] : [0, 1];
  const end = start + outputWindow(limits, facts).droppedBytes;
  const frontEnd = Math.min(end, artifact.bytes, start + (end - start > 2 * SCAN_BYTES ? SCAN_BYTES : end));
  const front = distinct(errorLinesIn(read(artifact.path, start, frontEnd), firstLine));
  if (frontEnd === end || artifact.bytes < end) return front;

  const back = read(artifact.path, end - SCAN_BYTES, end);
  const newlinesAfter = countNewlines(back) + (limits.keep === "head" ? 0 : keptNewlines);
  return distinct([
    ...front.slice(0, MAX_LINES_SHOWN),
    ...distinct(errorLinesIn(back, newlines - newlinesAfter + 1)),
  ]);
}

/** Lines as `read_file` numbers them, or null if there are none or the artifact cannot be read. */
export function errorLinesOf(output: TruncatedOutput): string | null {
  let lines: ErrorLine[];
  try {
    lines = scan(output);
  } catch {
    return null;
  }
  const chosen =
    lines.length <= MAX_LINES_SHOWN ? lines : [...lines.slice(0, MAX_LINES_SHOWN - 2), ...lines.slice(-2)];
  return chosen.map(({ number, text }) => `${number}|${text}`).join("\n") || null;
}
