// Chooses the lines of a page, so that with their footer they fit the window.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { briefCutNote, briefFooterOf, cutNote, footerOf, type PageFacts } from "./footer.ts";
import type { LineSlice, Lines } from "./lines.ts";

const LINES_BETWEEN_PAUSES = 4096;
/** The most of the window that a repeated header takes. */
const HEADER_SHARE = 1 / 3;
const MAX_WORD_LENGTH = 256;
const LAST_WORD = /[^\w-]([\w-]+)$/;

const FULL = { footerOf, cutNote };
const BRIEF = { footerOf: briefFooterOf, cutNote: briefCutNote };
type Wording = typeof FULL;

export interface PageSpace {
  bytes: number;
  lines: number;
}

export interface PageRequest {
  lines: Lines;
  size: number;
  hash: string;
  /** Null for the file's last lines. */
  offset: number | null;
  limit: number;
  column: number;
  /** How many of the first lines are on every page. */
  headerLines: number;
  signal: AbortSignal;
}

export interface Page {
  /** The numbered lines. */
  body: string;
  footer: string;
  facts: PageFacts;
  /** Whether its last line was cut. */
  endsInLine: boolean;
  /** Whether it ran out of space before reaching the limit or the end of the file. */
  isFull: boolean;
  /** The space left. It is negative only if not even one character fitted. */
  spare: PageSpace;
}

interface Row {
  number: number;
  piece: LineSlice;
  text: string;
}

const isCut = ({ piece }: Row) => piece.to < piece.length;
const textOf = (rows: Row[]) => rows.map(({ text }) => text).join("");
const bytesOf = (text: string) => Buffer.byteLength(text);

function wholeRow(lines: Lines, number: number, column: number, maxBytes: number): Row | null {
  const piece = lines.piece(number, column, maxBytes);
  const row = { number, piece, text: `${number}|${piece.text}\n` };
  return isCut(row) || bytesOf(row.text) > maxBytes ? null : row;
}

function cutRow(lines: Lines, number: number, column: number, maxBytes: number, wording: Wording): Row {
  const { length } = lines.piece(number, column, 0);
  const frame = `${number}|${wording.cutNote(number, length, length)}\n`;
  let piece = lines.piece(number, column, maxBytes - bytesOf(frame));
  // Half of a secret would escape masking, so the cut moves to the start of a word.
  const word = piece.to < length ? LAST_WORD.exec(piece.text.slice(-MAX_WORD_LENGTH))?.[1] : undefined;
  if (word !== undefined) piece = lines.piece(number, column, bytesOf(piece.text) - word.length);
  const note = piece.to < length ? wording.cutNote(number, piece.to, length) : "";
  return { number, piece, text: `${number}|${piece.text}${note}\n` };
}

function headerOf({ lines, offset, headerLines }: PageRequest, space: PageSpace): Row[] {
  const count = Math.min(headerLines, offset ?? 0);
  if (count === 0 || count + 2 > space.lines) return [];
  const share = Math.floor((space.bytes * HEADER_SHARE) / count);
  const rowAt = (number: number) =>
    wholeRow(lines, number, 0, share) ?? cutRow(lines, number, 0, share, FULL);
  const rows = Array.from({ length: count }, (_, index) => rowAt(index + 1));
  return rows.filter(({ text }) => bytesOf(text) <= share);
}

/** `rows` are in the order in which they were taken, so a tail's run backwards. */
function factsOf(request: PageRequest, header: Row[], rows: Row[]): PageFacts {
  const { lines, size, hash, offset, limit } = request;
  const [first, last] = offset === null ? [rows.at(-1), rows[0]] : [rows[0], rows.at(-1)];
  const shown = first && last ? { start: first.number, end: last.number } : null;
  let next: PageFacts["next"] = null;
  if (shown !== null && shown.end < lines.total) next = { offset: shown.end };
  if (shown !== null && offset === null && shown.start > 1) {
    const earlier = Math.min(limit, shown.start - 1);
    next = { offset: shown.start - 1 - earlier, limit: earlier };
  }
  const legacyLines = [...header, ...rows].filter(({ piece }) => piece.encoding === "windows-1252").length;
  const column = first?.piece.from ?? 0;
  return { shown, total: lines.total, column, next, legacyLines, format: lines.format, size, hash };
}

async function layOut(
  request: PageRequest,
  space: PageSpace,
  header: Row[],
  wording: Wording,
): Promise<Page> {
  const { lines, offset, column, signal } = request;
  const wanted = Math.max(0, Math.min(request.limit, lines.total - (offset ?? 0)));
  const numberAt = (index: number) => (offset === null ? lines.total - index : offset + 1 + index);
  const rowsAllowed = Math.min(wanted, space.lines - header.length - 1);
  const rows: Row[] = [];
  let left = space.bytes - bytesOf(textOf(header));
  const take = (row: Row) => {
    rows.push(row);
    left -= bytesOf(row.text);
  };
  const footer = (taken = rows) => wording.footerOf(factsOf(request, header, taken));

  while (rows.length < rowsAllowed) {
    const row = wholeRow(lines, numberAt(rows.length), rows.length === 0 ? column : 0, left);
    if (row === null) break;
    take(row);
    if (rows.length % LINES_BETWEEN_PAUSES === 0) await yieldToEventLoop(undefined, { signal });
  }
  // The footer's length depends on where the page ends.
  while (rows.length > 0 && bytesOf(footer()) > left) left += bytesOf(rows.pop()?.text ?? "");
  if (rows.length === 0 && wanted > 0) {
    const cutTo = (maxBytes: number) => cutRow(lines, numberAt(0), column, maxBytes, wording);
    const longest = wholeRow(lines, numberAt(0), column, left) ?? cutTo(left);
    const fitsWhole = !isCut(longest) && bytesOf(longest.text + footer([longest])) <= left;
    take(fitsWhole ? longest : cutTo(left - bytesOf(footer([longest]))));
  }

  const inOrder = [...header, ...(offset === null ? rows.toReversed() : rows)];
  const body = textOf(inOrder);
  const endsInLine = rows.some(isCut);
  return {
    // In a window of one line, the footer shares it.
    body: space.lines === 1 ? body.replace(/\n$/, " ") : body,
    footer: footer(),
    facts: factsOf(request, header, rows),
    endsInLine,
    isFull: endsInLine || rows.length < wanted,
    spare: { bytes: left - bytesOf(footer()), lines: Math.max(0, space.lines - inOrder.length - 1) },
  };
}

/** If space is short, the header is dropped first, and then the totals and the hash. */
export async function buildPage(request: PageRequest, space: PageSpace): Promise<Page> {
  const header = headerOf(request, space);
  let page = await layOut(request, space, header, FULL);
  if (page.spare.bytes < 0 && header.length > 0) page = await layOut(request, space, [], FULL);
  return page.spare.bytes < 0 ? layOut(request, space, [], BRIEF) : page;
}
