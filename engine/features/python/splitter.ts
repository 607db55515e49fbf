// Cuts a kernel's bytes into lines. Of one that is too long it keeps the head, and only counts the rest.
import { MAX_LINE_BYTES } from "../../../model/python/frames.ts";
import { LF } from "../../adapters/process/newlines.ts";

/** Of a line that is too long only this much is kept. The runtime writes `event` and `id` first. */
export const HEAD_BYTES = 4096;

export interface Line {
  /** Its whole length, without the LF. */
  bytes: number;
  /** All of it, or the head of one that is too long. */
  kept: Buffer;
}

const NOTHING = Buffer.alloc(0);

export class Splitter {
  readonly #maxBytes: number;
  readonly #headBytes: number;
  /** One buffer that doubles, as a list of pieces would cost far more than its bytes if each were tiny. */
  #store = NOTHING;
  #stored = 0;
  #bytes = 0;

  constructor(maxBytes = MAX_LINE_BYTES, headBytes = HEAD_BYTES) {
    this.#maxBytes = maxBytes;
    this.#headBytes = headBytes;
  }

  /** What is held of the line that has not ended. */
  get unfinished(): Buffer {
    return this.#store.subarray(0, this.#stored);
  }

  #add(piece: Buffer): void {
    const wasTooLong = this.#bytes > this.#maxBytes;
    this.#bytes += piece.length;
    if (wasTooLong) return;
    if (this.#bytes > this.#maxBytes) {
      this.#store = Buffer.concat([this.unfinished, piece], this.#headBytes);
      this.#stored = this.#headBytes;
      return;
    }
    if (this.#bytes > this.#store.length)
      this.#store = Buffer.concat([this.unfinished], Math.min(2 * this.#bytes, this.#maxBytes));
    this.#stored += piece.copy(this.#store, this.#stored);
  }

  #end(piece: Buffer): Line {
    if (this.#bytes === 0 && piece.length <= this.#maxBytes) return { bytes: piece.length, kept: piece };
    this.#add(piece);
    const line = { bytes: this.#bytes, kept: this.unfinished };
    [this.#store, this.#stored, this.#bytes] = [NOTHING, 0, 0];
    return line;
  }

  /** The lines that this chunk ends. */
  split(chunk: Buffer): Line[] {
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(LF); end !== -1; end = chunk.indexOf(LF, start)) {
      lines.push(this.#end(chunk.subarray(start, end)));
      start = end + 1;
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
    return lines;
  }
}
