// Turns a program's output into what a terminal would have been left showing: no escapes, and only the last
// drawing of a progress bar. It comes before the window, so that redraws do not push out real lines.
import { ESC, ESCAPES, unfinishedEscapeAt } from "./escapes.ts";
import { LF } from "./newlines.ts";

const [CR, BACKSPACE] = [0x0d, 0x08];
/** A CR before an LF only ends the line. */
const MOVES = new RegExp(`${ESCAPES.source}|\\r(?!\\n)|[\\b]`, "g");
const COLOURS = new RegExp(`${ESC}\\[[0-9;:]*m`, "g");
const CURSOR_ORDER = /^.\[(\d*)([ABEFGJK])$/;
const LAST_CHARACTER = /[^\x80-\xbf][\x80-\xbf]*$/;
/** So much is kept for redrawing. What is older, or longer, is passed on as it stands. */
const MAX_ROWS = 100;
const MAX_HELD_BYTES = 64 * 1024;
const NOTHING = Buffer.alloc(0);

export class RedrawFolder {
  readonly #emit: (bytes: Uint8Array) => void;
  /** The lines that may still be redrawn, a character for each byte. All but the last have ended. */
  #rows = [""];
  #row = 0;
  /** Whether the cursor is at the start of its row, so that the next text replaces the row. */
  #isAtStart = false;
  /** Once the cursor has gone up, whole lines are held too. */
  #goesUp = false;
  /** Whether the start of the first row has been passed on, and can no longer be taken back. */
  #isBegun = false;
  #isBinary = false;
  /** A CR or the start of an escape, whose meaning the next chunk settles. */
  #unfinished = NOTHING;

  constructor(emit: (bytes: Uint8Array) => void) {
    this.#emit = emit;
  }

  add(chunk: Uint8Array): void {
    const given = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const bytes = this.#unfinished.length === 0 ? given : Buffer.concat([this.#unfinished, given]);
    this.#unfinished = NOTHING;
    const moves = bytes.includes(CR) || bytes.includes(ESC) || bytes.includes(BACKSPACE);
    // Binary data must reach the artifact whole, so nothing is folded after a NUL.
    this.#isBinary ||= moves && bytes.includes(0);
    if (this.#isBinary) {
      this.flush();
      this.#emit(bytes);
    } else if (moves || this.#goesUp || this.#isAtStart) this.#draw(bytes);
    else this.#append(bytes);
  }

  /** The way of most output, which copies only its last line. */
  #append(bytes: Buffer): void {
    const lineEnd = bytes.lastIndexOf(LF) + 1;
    const passed = bytes.length - lineEnd >= MAX_HELD_BYTES ? bytes.length : lineEnd;
    if (passed > 0) {
      this.flush();
      this.#emit(bytes.subarray(0, passed));
      this.#isBegun = passed > lineEnd;
    }
    this.#rows[0] += bytes.toString("latin1", passed);
    this.#release();
  }

  #draw(bytes: Buffer): void {
    const end = bytes.at(-1) === CR ? bytes.length - 1 : unfinishedEscapeAt(bytes);
    this.#unfinished = Buffer.from(bytes.subarray(end));
    const text = bytes.toString("latin1", 0, end).replace(COLOURS, "");
    if (!this.#goesUp && !this.#isAtStart && text.search(MOVES) < 0) {
      this.#append(Buffer.from(text, "latin1"));
      return;
    }
    let done = 0;
    for (const { 0: move, index } of text.matchAll(MOVES)) {
      this.#write(text.slice(done, index));
      this.#move(move);
      done = index + move.length;
    }
    this.#write(text.slice(done));
    this.#release();
  }

  #clearRow(): void {
    // What was passed on stays, and a CR tells the reader that it was drawn over.
    this.#rows[this.#row] = this.#row === 0 && this.#isBegun ? "\r" : "";
  }

  #write(text: string): void {
    if (text === "") return;
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) {
        if (++this.#row === this.#rows.length) this.#rows.push("");
        this.#isAtStart = this.#rows[this.#row] !== "";
      }
      if (part === "" || (part === "\r" && this.#isAtStart)) continue;
      if (this.#isAtStart) this.#clearRow();
      this.#rows[this.#row] += part;
      this.#isAtStart = false;
    }
  }

  #move(move: string): void {
    const [, digits = "", order = move] = CURSOR_ORDER.exec(move) ?? [];
    const count = Number(digits);
    if (order === "\r" || (order === "G" && count <= 1)) this.#isAtStart = true;
    else if (order === "\b") this.#rows[this.#row] = this.#rows[this.#row]?.replace(LAST_CHARACTER, "") ?? "";
    else if (order === "A" || order === "F") this.#goTo(this.#row - (count || 1));
    else if (order === "B" || order === "E") this.#goTo(this.#row + (count || 1));
    else if (order === "K" && (count > 0 || this.#isAtStart)) this.#clearRow();
    else if (order === "J" && count === 0) {
      this.#rows.length = this.#row + 1;
      if (this.#isAtStart) this.#clearRow();
    }
  }

  #goTo(row: number): void {
    this.#row = Math.max(0, Math.min(row, this.#rows.length - 1));
    this.#isAtStart = true;
    this.#goesUp = true;
  }

  #release(): void {
    const ended = Math.min(this.#row, this.#rows.length - (this.#goesUp ? MAX_ROWS : 1));
    if (ended > 0) {
      this.#emit(Buffer.from(`${this.#rows.splice(0, ended).join("\n")}\n`, "latin1"));
      this.#row -= ended;
      this.#isBegun = false;
    }
    if (this.#rows.reduce((bytes, row) => bytes + row.length + 1, 0) > MAX_HELD_BYTES) this.flush();
  }

  /** Passes on what is drawn so far, for a reader that cannot wait. */
  flush(): void {
    const text = this.#rows.join("\n");
    if (text === "") return;
    this.#emit(Buffer.from(text, "latin1"));
    this.#isBegun = !text.endsWith("\n");
    [this.#rows, this.#row] = [[""], 0];
  }

  end(): void {
    this.flush();
    if (this.#unfinished.at(0) !== CR) this.#emit(this.#unfinished);
    this.#unfinished = NOTHING;
  }
}
