// Holds a streaming output in bounded memory, moving the bytes that the stream rule names.
import {
  EMPTY_STREAM,
  overflows,
  streamLines,
  streamStep,
  windowSourceBytes,
} from "../../../model/output/stream.ts";
import { type OutputFacts, type OutputLimits, outputWindow } from "../../../model/output/window.ts";
import { ByteQueue } from "../../base/byte-queue.ts";
import { readCut } from "./cut.ts";
import { countNewlines, LF } from "./newlines.ts";

interface CaptureSnapshot {
  facts: OutputFacts;
  /** The window. Valid until the next `add`. */
  kept: Buffer;
  newlines: number;
}

export class Capture {
  readonly #limits: OutputLimits;
  readonly #spill: (bytes: Uint8Array) => void;
  readonly #stored = new ByteQueue();
  #stream = EMPTY_STREAM;

  /** `spill` gets the whole output, in order, but only once it no longer fits. */
  constructor(limits: OutputLimits, spill: (bytes: Uint8Array) => void) {
    this.#limits = limits;
    this.#spill = spill;
  }

  get storedBytes(): number {
    return this.#stored.bytes.length;
  }

  #fromKeptEnd<Bytes extends Uint8Array>(bytes: Bytes, count: number): Bytes {
    const start = this.#limits.keep === "head" ? 0 : bytes.length - count;
    return bytes.subarray(start, start + count) as Bytes;
  }

  add(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    const limits = this.#limits;
    const chunk = { bytes: bytes.length, newlines: countNewlines(bytes), endsInLine: bytes.at(-1) !== LF };
    const { state, release, take } = streamStep(limits, this.#stream, chunk);

    if (overflows(limits, state)) {
      // While the output fitted, all of it was stored.
      if (!overflows(limits, this.#stream)) this.#spill(this.#stored.bytes);
      this.#spill(bytes);
    }
    this.#stored.release(release);
    this.#stored.add(this.#fromKeptEnd(bytes, take));
    this.#stream = state;
  }

  snapshot(): CaptureSnapshot {
    const limits = this.#limits;
    const margin = this.#fromKeptEnd(this.#stored.bytes, windowSourceBytes(limits, this.#stream));
    const facts: OutputFacts = {
      bytes: this.#stream.bytes,
      lines: streamLines(this.#stream),
      cut: overflows(limits, this.#stream) ? readCut(limits, margin) : null,
    };
    const kept = this.#fromKeptEnd(margin, outputWindow(limits, facts).keptBytes);
    return { facts, kept, newlines: this.#stream.newlines };
  }
}
