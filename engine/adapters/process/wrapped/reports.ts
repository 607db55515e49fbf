// Takes the supervisor's reports out of a command's output, wherever the chunks end.
import { randomBytes } from "node:crypto";
import { LF } from "../newlines.ts";

/** Starts a tag. It is rare in output, so little is ever buffered as the possible start of a tag. */
const RECORD_SEPARATOR = "\x1e";
const MAX_REPORT_BYTES = 1024;

export class ReportSplitter {
  readonly tag = `${RECORD_SEPARATOR}${randomBytes(16).toString("hex")}`;
  readonly #onOutput: (bytes: Buffer) => void;
  readonly #onReport: (report: string) => void;
  #held = Buffer.alloc(0);

  /** `onOutput` must copy what it keeps. */
  constructor(onOutput: (bytes: Buffer) => void, onReport: (report: string) => void) {
    this.#onOutput = onOutput;
    this.#onReport = onReport;
  }

  /** Where a tag starts, whole or cut off by the end. Otherwise the end. */
  #tagIn(bytes: Buffer): number {
    const whole = bytes.indexOf(this.tag);
    if (whole !== -1) return whole;
    const end = bytes.toString("latin1", Math.max(0, bytes.length - this.tag.length));
    const begun = end.slice(Math.max(0, end.lastIndexOf(RECORD_SEPARATOR)));
    return bytes.length - (this.tag.startsWith(begun) ? begun.length : 0);
  }

  add(chunk: Buffer): void {
    let bytes = this.#held.length === 0 ? chunk : Buffer.concat([this.#held, chunk]);
    for (;;) {
      const start = this.#tagIn(bytes);
      if (start > 0) this.#onOutput(bytes.subarray(0, start));
      bytes = bytes.subarray(start);
      const end = bytes.indexOf(LF);
      if (end === -1) break;
      this.#onReport(bytes.toString("utf8", this.tag.length, Math.min(end, MAX_REPORT_BYTES)));
      bytes = bytes.subarray(end + 1);
    }
    this.#held = Buffer.from(bytes.subarray(0, MAX_REPORT_BYTES));
  }
}
