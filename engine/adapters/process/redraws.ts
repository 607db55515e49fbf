// Turns a program's output into what a terminal would have been left showing: no escapes, and only the last
// drawing of a progress bar. It comes before the window, so that redraws do not push out real lines.
import { ESC, ESCAPES, unfinishedEscapeAt } from "../../base/escapes.ts";
import { LF } from "./newlines.ts";

const [CR, BACKSPACE] = [0x0d, 0x08];
/** A CR before an LF only ends the line. */
const MOVES = new RegExp(`${ESCAPES.source}|\\r(?!\\n)|[\\b]`, "g");
const COLOURS = new RegExp(`${ESC}\\[[0-9;:]*m`, "g");
const CURSOR_COMMAND = /^.\[(\d*)([ABDEFGJKsu])$/;
const CONTINUATION_BYTE = /[\x80-\xbf]/;
/** The start of one redraw of a progress bar: a return to the first column, and soon a percentage, a count or blocks. */
const PROGRESS_BAR = new RegExp(
  `(?:\\r|${ESC}\\[[01]?G)[^\\r\\n]{0,200}?(?:\\d ?%|\\d of \\d|\\d/\\d+\\]|[#=]{3}|\\xe2\\x96\\x88)`,
  "g",
);
const MIN_BAR_REDRAWS = 20;
/** How much is buffered for redrawing. Anything older or longer is emitted as it is. */
const MAX_ROWS = 100;
const MAX_HELD_BYTES = 64 * 1024;
const EMPTY = Buffer.alloc(0);

export class RedrawCollapser {
  readonly #emit: (bytes: Uint8Array) => void;
  /** The lines that may still be redrawn, a character for each byte. All but the last have ended. */
  #rows = [""];
  #row = 0;
  /** Whether the cursor is at the start of its row, so that the next text replaces the row. */
  #isAtStart = false;
  /** If the cursor has gone back within its row, the place from which the next text replaces it. */
  #overwriteFrom: number | undefined;
  /** What came before the cursor in its row, when its place was saved. */
  #saved = "";
  /** How many more redraws of a progress bar must be seen before anything is collapsed. */
  #redrawsNeeded: number;
  /** Once the cursor has gone up, whole lines are held too. */
  #hasMovedUp = false;
  /** Whether the start of the first row has been passed on, and can no longer be taken back. */
  #isRowPartlyEmitted = false;
  #isBinary = false;
  /** A CR or the start of an escape, whose meaning the next chunk settles. */
  #unfinished = EMPTY;

  /** In output that is not meant for a terminal, a CR or an escape is data unless a progress bar shows up. */
  constructor(emit: (bytes: Uint8Array) => void, isForTerminal = true) {
    this.#emit = emit;
    this.#redrawsNeeded = isForTerminal ? 0 : MIN_BAR_REDRAWS;
  }

  add(chunk: Uint8Array): void {
    const given = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const bytes = this.#unfinished.length === 0 ? given : Buffer.concat([this.#unfinished, given]);
    this.#unfinished = EMPTY;
    const moves = bytes.includes(CR) || bytes.includes(ESC) || bytes.includes(BACKSPACE);
    // Binary data must reach the artifact whole, so nothing is collapsed after a NUL.
    this.#isBinary ||= moves && bytes.includes(0);
    if (moves && this.#redrawsNeeded > 0)
      this.#redrawsNeeded -= bytes.toString("latin1").match(PROGRESS_BAR)?.length ?? 0;
    if (this.#isBinary) {
      this.flush();
      this.#emit(bytes);
    } else if (this.#redrawsNeeded <= 0 && (moves || this.#hasMoved)) this.#draw(bytes);
    else this.#append(bytes);
  }

  get #hasMoved(): boolean {
    return this.#hasMovedUp || this.#isAtStart || this.#overwriteFrom !== undefined;
  }

  /** The fast path for ordinary output. It copies only the last line. */
  #append(bytes: Buffer): void {
    const lineEnd = bytes.lastIndexOf(LF) + 1;
    const passed = bytes.length - lineEnd >= MAX_HELD_BYTES ? bytes.length : lineEnd;
    if (passed > 0) {
      this.flush();
      this.#emit(bytes.subarray(0, passed));
      this.#isRowPartlyEmitted = passed > lineEnd;
    }
    this.#rows[0] += bytes.toString("latin1", passed);
    this.#release();
  }

  #draw(bytes: Buffer): void {
    const end = bytes.at(-1) === CR ? bytes.length - 1 : unfinishedEscapeAt(bytes);
    this.#unfinished = Buffer.from(bytes.subarray(end));
    const text = bytes.toString("latin1", 0, end).replace(COLOURS, "");
    if (!this.#hasMoved && text.search(MOVES) < 0) {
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
    this.#rows[this.#row] = this.#row === 0 && this.#isRowPartlyEmitted ? "\r" : "";
  }

  #write(text: string): void {
    if (text === "") return;
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) {
        if (++this.#row === this.#rows.length) this.#rows.push("");
        this.#isAtStart = this.#rows[this.#row] !== "";
        this.#overwriteFrom = undefined;
      }
      if (part === "" || (part === "\r" && this.#isAtStart)) continue;
      if (this.#isAtStart) this.#clearRow();
      this.#rows[this.#row] = this.#beforeCursor() + part;
      [this.#isAtStart, this.#overwriteFrom] = [false, undefined];
    }
  }

  #beforeCursor(): string {
    const row = this.#rows[this.#row] ?? "";
    return this.#overwriteFrom === undefined || this.#isAtStart ? row : row.slice(0, this.#overwriteFrom);
  }

  #goBack(characters: number): void {
    const before = this.#beforeCursor();
    let at = before.length;
    for (let left = characters; left > 0 && at > 0; )
      if (!CONTINUATION_BYTE.test(before.charAt(--at))) left--;
    this.#overwriteFrom = at;
  }

  #move(move: string): void {
    const [, digits = "", command = move] = CURSOR_COMMAND.exec(move) ?? [];
    const count = Number(digits);
    if (command === "\r" || (command === "G" && count <= 1)) this.#isAtStart = true;
    else if (command === "\b" || command === "D") this.#goBack(count || 1);
    else if (command === "s" || command === `${ESC}7`) this.#saved = this.#beforeCursor();
    else if (command === "u" || command === `${ESC}8`) {
      if (this.#rows[this.#row]?.startsWith(this.#saved)) this.#overwriteFrom = this.#saved.length;
    } else if (command === "A" || command === "F") this.#goTo(this.#row - (count || 1));
    else if (command === "B" || command === "E") this.#goTo(this.#row + (count || 1));
    // On one line, only new text replaces the old: grep's colours erase the line after the CR of a CRLF.
    else if (command === "K" && (count > 0 || (this.#isAtStart && this.#hasMovedUp))) this.#clearRow();
    else if (command === "J" && count === 0) {
      this.#rows.length = this.#row + 1;
      if (this.#isAtStart) this.#clearRow();
    }
  }

  #goTo(row: number): void {
    this.#row = Math.max(0, Math.min(row, this.#rows.length - 1));
    this.#isAtStart = true;
    this.#hasMovedUp = true;
  }

  #release(): void {
    const ended = Math.min(this.#row, this.#rows.length - (this.#hasMovedUp ? MAX_ROWS : 1));
    if (ended > 0) {
      this.#emit(Buffer.from(`${this.#rows.splice(0, ended).join("\n")}\n`, "latin1"));
      this.#row -= ended;
      this.#isRowPartlyEmitted = false;
    }
    if (this.#rows.reduce((bytes, row) => bytes + row.length + 1, 0) > MAX_HELD_BYTES) this.flush();
  }

  /** Passes on what is drawn so far, for a reader that cannot wait. */
  flush(): void {
    const text = this.#rows.join("\n");
    if (text === "") return;
    this.#emit(Buffer.from(text, "latin1"));
    this.#isRowPartlyEmitted = !text.endsWith("\n");
    [this.#rows, this.#row] = [[""], 0];
  }

  end(): void {
    this.flush();
    if (this.#unfinished.at(0) !== CR) this.#emit(this.#unfinished);
    this.#unfinished = EMPTY;
  }
}
