// Random access to the lines of a text file, with one chunk in memory at a time.

import { characterStart, decode, type LineEncoding, unmarkedEncoding } from "../../../base/decode.ts";
import { type FileBytes, fileChangedError, SMALL_FILE_BYTES } from "./bytes.ts";
import { encodeCharacter, type TextFormat } from "./format.ts";
import { CHUNK_BYTES, type FileScan, lineEndsIn } from "./scan.ts";

/** The most bytes that a character takes, in any encoding. */
const CHARACTER_BYTES = 4;

/** A line, or a part of one. Columns count the file's bytes from the line's start. */
export interface LineSlice {
  text: string;
  encoding: LineEncoding;
  from: number;
  to: number;
  /** The column at which the line ends. */
  length: number;
}

export class Lines {
  readonly total: number;
  readonly format: TextFormat;
  readonly #bytes: FileBytes;
  readonly #endsBefore: number[];
  readonly #cr: Buffer;
  #chunk = { start: 0, endsBefore: 0, ends: [] as number[] };

  constructor(bytes: FileBytes, format: TextFormat, { endsBefore }: FileScan) {
    this.format = format;
    this.#bytes = bytes;
    this.#endsBefore = endsBefore;
    this.#cr = encodeCharacter("\r", format.marked);
    const ends = endsBefore.at(-1) ?? 0;
    this.total = this.#positionAfter(ends) < bytes.size ? ends + 1 : ends;
  }

  /** The byte offset after this many line ends. */
  #positionAfter(ends: number): number {
    if (ends === 0) return this.format.markBytes;
    if (ends <= this.#chunk.endsBefore || ends > this.#chunk.endsBefore + this.#chunk.ends.length) {
      const index = this.#endsBefore.findLastIndex((before) => before < ends);
      const start = index * CHUNK_BYTES;
      const found = lineEndsIn(this.#bytes.slice(start, start + CHUNK_BYTES), this.format.lineEnd);
      this.#chunk = { start, endsBefore: this.#endsBefore[index] ?? 0, ends: found };
    }
    const position = this.#chunk.ends[ends - this.#chunk.endsBefore - 1];
    if (position === undefined) throw fileChangedError();
    return this.#chunk.start + position;
  }

  /** A line's byte range, without its line end. */
  #span(number: number): { start: number; length: number } {
    const start = this.#positionAfter(number - 1);
    if (number > (this.#endsBefore.at(-1) ?? 0)) return { start, length: this.#bytes.size - start };
    const end = this.#positionAfter(number) - this.format.lineEnd.length;
    const crBytes = this.#cr.length;
    const hasCr = end > start && this.#bytes.slice(end - crBytes, end).equals(this.#cr);
    return { start, length: end - start - (hasCr ? crBytes : 0) };
  }

  /** The encoding of a very long line is detected from the part between `from` and `to`. */
  #encodingOf(start: number, length: number, from: number, to: number): LineEncoding {
    if (this.format.marked !== null) return this.format.marked;
    if (length <= SMALL_FILE_BYTES) return unmarkedEncoding(this.#bytes.slice(start, start + length));
    const part = this.#part(start, length, from, to, "utf-8");
    return unmarkedEncoding(part.bytes);
  }

  /** The bytes between two columns, each moved back to the start of a character. */
  #part(start: number, length: number, from: number, to: number, encoding: LineEncoding) {
    const base = Math.max(0, from - (from % 2) - CHARACTER_BYTES);
    const around = this.#bytes.slice(start + base, start + Math.min(length, to + CHARACTER_BYTES));
    const first = characterStart(around, from - base, encoding);
    const last = characterStart(around, to - base, encoding);
    return { bytes: around.subarray(first, last), from: base + first, to: base + last };
  }

  /** The line from `column`, cut to `maxBytes` of UTF-8 but to no less than one character. */
  piece(number: number, column = 0, maxBytes = Number.POSITIVE_INFINITY): LineSlice {
    const { start, length } = this.#span(number);
    const isWhole =
      column === 0 && length <= Math.min(maxBytes, SMALL_FILE_BYTES) && this.format.marked === null;
    const whole = isWhole ? this.#bytes.slice(start, start + length).toString() : null;
    // Most lines fit, and bytes that are not UTF-8 would have left a replacement character.
    if (whole?.includes("\uFFFD") === false)
      return { text: whole, encoding: "utf-8", from: 0, to: length, length };

    const from = Math.min(column, length);
    let take = Math.min(length - from, Math.max(CHARACTER_BYTES, maxBytes * this.format.lineEnd.length));
    for (;;) {
      const encoding = this.#encodingOf(start, length, from, from + take);
      const part = this.#part(start, length, from, from + take, encoding);
      const text = decode(part.bytes, encoding);
      const textBytes = Buffer.byteLength(text);
      if (textBytes <= maxBytes || take <= CHARACTER_BYTES) {
        return { text, encoding, from: part.from, to: part.to, length };
      }
      take = Math.max(CHARACTER_BYTES, Math.floor((take * maxBytes) / textBytes));
    }
  }
}
