// Parses ripgrep's output as it streams. Its JSON format would buffer each whole line, with every match in it.
import { isUtf8 } from "node:buffer";
import { decodeLine } from "../../../base/decode.ts";
import { cutAtEnd, cutAtStart } from "../ellipsis.ts";
import { decodeName } from "./names.ts";

/** Of a longer line, this many bytes are kept, starting a little before the first match. */
const LINE_BYTES = 400;
const BYTES_BEFORE_MATCH = 150;
const [NUL, LF, CR] = [0x00, 0x0a, 0x0d];
const EMPTY = Buffer.alloc(0);

/** After the path: "12:5:" for a match at column 5 of line 12, and "12-" for a line around one. */
const POSITION = /^(\d+)(?::(\d+):|-)/;
const POSITION_BYTES = 48;
const BINARY_WARNING = ": WARNING: stopped searching binary file";

export interface MatchedLine {
  /** From 1. */
  line: number;
  /** With "…" at each end that was cut. */
  text: string;
  /** False for a line around a match. */
  isMatch: boolean;
}

function nameOf(printed: Buffer): string {
  return decodeName(printed.subarray("./".length));
}

/** For output that is paths alone, each ended by a NUL. */
export function nameParser(): (chunk: Buffer) => { name: string }[] {
  let unfinished = "";
  return (chunk) => {
    const printed = (unfinished + chunk.toString("latin1")).split("\0");
    unfinished = printed.pop() ?? "";
    return printed.map((name) => ({ name: nameOf(Buffer.from(name, "latin1")) }));
  };
}

/** Leaves out the parts of UTF-8 characters that a cut went through. */
function decodePart(bytes: Buffer, cutBefore: boolean, cutAfter: boolean): string {
  const trims = (isCut: boolean): number[] => (isCut ? [0, 1, 2, 3] : [0]);
  const parts = trims(cutBefore).flatMap((start) =>
    trims(cutAfter).map((end) => bytes.subarray(start, bytes.length - end)),
  );
  const text = decodeLine(parts.find((part) => isUtf8(part)) ?? bytes);
  // Neither word is long enough to hold the start of the match.
  const started = cutBefore ? cutAtStart(text, BYTES_BEFORE_MATCH - 4) : text;
  return cutAfter ? cutAtEnd(started, LINE_BYTES - BYTES_BEFORE_MATCH - 4) : started;
}

/** One line of a file, of which only the start and the part around the match are held. */
class PartialLine {
  readonly #line: number;
  readonly #isMatch: boolean;
  readonly #from: number;
  #start = EMPTY;
  #around = EMPTY;
  #length = 0;
  #endsInCr = false;

  constructor(line: number, column: number | null) {
    this.#line = line;
    this.#isMatch = column !== null;
    this.#from = Math.max(0, (column ?? 0) - 1 - BYTES_BEFORE_MATCH);
  }

  add(bytes: Buffer): void {
    const within = (from: number): Buffer =>
      bytes.subarray(Math.max(0, from - this.#length), Math.max(0, from + LINE_BYTES - this.#length));
    this.#start = Buffer.concat([this.#start, within(0)]);
    this.#around = Buffer.concat([this.#around, within(this.#from)]);
    this.#length += bytes.length;
    if (bytes.length > 0) this.#endsInCr = bytes.at(-1) === CR;
  }

  finish(): MatchedLine {
    const length = this.#length - (this.#endsInCr ? 1 : 0);
    const [from, kept] = length <= LINE_BYTES ? [0, this.#start] : [this.#from, this.#around];
    const text = decodePart(kept.subarray(0, length - from), from > 0, from + LINE_BYTES < length);
    return { line: this.#line, text, isMatch: this.#isMatch };
  }
}

/** For output that is a path, a NUL, a position and a line, over and over. */
export class LineParser {
  /** The start of a record whose position has not come yet. */
  #pending: Buffer = EMPTY;
  #path: Buffer = EMPTY;
  #current: PartialLine | null = null;
  readonly #partlySearched: string[] = [];

  /** The files that proved to be binary after a match, so that their rest was not searched. */
  get partlySearched(): string[] {
    return this.#pending.includes(BINARY_WARNING)
      ? [...this.#partlySearched, nameOf(this.#path)]
      : this.#partlySearched;
  }

  /** For a binary file given as the path, ripgrep reports only that it matches. */
  get endsInBinaryMatch(): boolean {
    return this.#pending.includes(": binary file matches");
  }

  /** A file found to be binary after a match gets a warning, which has no NUL and so precedes the next path. */
  #withoutWarning(printed: Buffer): Buffer {
    const warning = Buffer.concat([this.#path, Buffer.from(BINARY_WARNING)]);
    if (!printed.subarray(0, warning.length).equals(warning)) return printed;
    this.#partlySearched.push(nameOf(this.#path));
    return printed.subarray(printed.indexOf(LF, warning.length) + 1);
  }

  parse(chunk: Buffer): (MatchedLine & { name: string })[] {
    const lines: (MatchedLine & { name: string })[] = [];
    let rest = Buffer.concat([this.#pending, chunk]);
    for (;;) {
      if (this.#current === null) {
        const afterPath = rest.indexOf(NUL) + 1;
        if (afterPath === 0) break;
        const position = POSITION.exec(rest.toString("latin1", afterPath, afterPath + POSITION_BYTES));
        if (position === null) break;
        const [printed, line, column] = position;
        this.#path = this.#withoutWarning(rest.subarray(0, afterPath - 1));
        this.#current = new PartialLine(Number(line), column === undefined ? null : Number(column));
        rest = rest.subarray(afterPath + printed.length);
      }
      const end = rest.indexOf(LF);
      this.#current.add(end === -1 ? rest : rest.subarray(0, end));
      if (end === -1) break;
      lines.push({ name: nameOf(this.#path), ...this.#current.finish() });
      this.#current = null;
      rest = rest.subarray(end + 1);
    }
    this.#pending = this.#current === null ? rest : EMPTY;
    return lines;
  }
}
