// Splits a kernel's output into lines. If a line is too long, it keeps the head and only counts the rest.
import { MAX_LINE_BYTES } from "../../../model/python/frames.ts";
import { LF } from "../../adapters/process/newlines.ts";

/** How much of an oversized line is kept. The runtime writes `event` and `id` first. */
export const LINE_HEAD_BYTES = 4096;

export interface RawLine {
  /** Its whole length, without the LF. */
  bytes: number;
  /** All of it, or the head of one that is too long. */
  kept: Buffer;
}

const EMPTY = Buffer.alloc(0);

export class LineSplitter {
  readonly #maxBytes: number;
  readonly #headBytes: number;
  /** One buffer that doubles, as a list of pieces would cost far more than its bytes if each were tiny. */
  #buffer = EMPTY;
  #buffered = 0;
  #bytes = 0;

  constructor(maxBytes = MAX_LINE_BYTES, headBytes = LINE_HEAD_BYTES) {
    this.#maxBytes = maxBytes;
    this.#headBytes = headBytes;
  }

  /** The buffered part of the current line. */
  get unfinished(): Buffer {
    return this.#buffer.subarray(0, this.#buffered);
  }

  #add(piece: Buffer): void {
    const wasTooLong = this.#bytes > this.#maxBytes;
    this.#bytes += piece.length;
    if (wasTooLong) return;
    if (this.#bytes > this.#maxBytes) {
      this.#buffer = Buffer.concat([this.unfinished, piece], this.#headBytes);
      this.#buffered = this.#headBytes;
      return;
    }
    if (this.#bytes > this.#buffer.length)
      this.#buffer = Buffer.concat([this.unfinished], Math.min(2 * this.#bytes, this.#maxBytes));
    this.#buffered += piece.copy(this.#buffer, this.#buffered);
  }

  #end(piece: Buffer): RawLine {
    if (this.#bytes === 0 && piece.length <= this.#maxBytes) return { bytes: piece.length, kept: piece };
    this.#add(piece);
    const line = { bytes: this.#bytes, kept: this.unfinished };
    [this.#buffer, this.#buffered, this.#bytes] = [EMPTY, 0, 0];
    return line;
  }

  /** Returns the lines that this chunk completes. */
  split(chunk: Buffer): RawLine[] {
    const lines: RawLine[] = [];
    let start = 0;
    for (let end = chunk.indexOf(LF); end !== -1; end = chunk.indexOf(LF, start)) {
      lines.push(this.#end(chunk.subarray(start, end)));
      start = end + 1;
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
    return lines;
  }
}
