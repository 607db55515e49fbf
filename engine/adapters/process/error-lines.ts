// Finds a few lines that look like errors in the part of an output that the window dropped.
import { closeSync, openSync, readSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { type OutputFacts, type OutputLimits, outputWindow } from "../../../model/output/window.ts";
import { clip, oneLine } from "../../base/text.ts";
import { countNewlines, LF } from "./newlines.ts";

/** So much is read at each end of the dropped part. The first error is often the cause, and the last the verdict. */
const SCAN_BYTES = 2 * 1024 * 1024;
const MATCHES_WEIGHED = 200;
const LINES_QUOTED = 5;
const LINE_LENGTH = 200;

const HINT = /error|fail|fatal|panic|exception|traceback|not ok|ERR!|segmentation fault/gi;
const ERROR_LINE =
  /(?<![\w/.-])(error|fail(ed|ure)?|fatal|panic(ked)?|exception|traceback|not ok|npm ERR!|segmentation fault)(?![\w/-]|\.\w)/i;
const ERROR_CLASS = /[a-z](Error|Exception)\b/;
const ALL_WELL = /\b(0|no) (errors?|fail(ed|ures?))\b|\bfail(ed)?:? 0\b/i;

interface Quote {
  number: number;
  text: string;
}

function looksLikeError(line: string): boolean {
  return (ERROR_LINE.test(line) || ERROR_CLASS.test(line)) && !ALL_WELL.test(line);
}

/** `firstLine` is the number of the line in which `bytes` start. */
function* quotesIn(bytes: Buffer, firstLine: number): Generator<Quote> {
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

function distinct(quotes: Iterable<Quote>): Quote[] {
  const byText = new Map<string, Quote>();
  let weighed = 0;
  for (const quote of quotes) {
    if (!byText.has(quote.text)) byText.set(quote.text, quote);
    if (++weighed === MATCHES_WEIGHED) break;
  }
  return [...byText.values()];
}

interface CutOutput {
  limits: OutputLimits;
  facts: OutputFacts;
  kept: Buffer;
  /** Every LF of the whole output. */
  newlines: number;
  artifact: { path: string; bytes: number };
}

function scan({ limits, facts, kept, newlines, artifact }: CutOutput): Quote[] {
  const keptNewlines = countNewlines(kept);
  const [start, firstLine] = limits.keep === "head" ? [kept.length, keptNewlines + 1] : [0, 1];
  const end = start + outputWindow(limits, facts).droppedBytes;
  const frontEnd = Math.min(end, artifact.bytes, start + (end - start > 2 * SCAN_BYTES ? SCAN_BYTES : end));
  const front = distinct(quotesIn(read(artifact.path, start, frontEnd), firstLine));
  if (frontEnd === end || artifact.bytes < end) return front;

  const back = read(artifact.path, end - SCAN_BYTES, end);
  const newlinesAfter = countNewlines(back) + (limits.keep === "head" ? 0 : keptNewlines);
  return distinct([
    ...front.slice(0, LINES_QUOTED),
    ...distinct(quotesIn(back, newlines - newlinesAfter + 1)),
  ]);
}

/** Lines as `read_file` numbers them, or null if there are none or the artifact cannot be read. */
export function errorLinesOf(output: CutOutput): string | null {
  let quotes: Quote[];
  try {
    quotes = scan(output);
  } catch {
    return null;
  }
  const chosen =
    quotes.length <= LINES_QUOTED ? quotes : [...quotes.slice(0, LINES_QUOTED - 2), ...quotes.slice(-2)];
  return chosen.map(({ number, text }) => `${number}|${text}`).join("\n") || null;
}
