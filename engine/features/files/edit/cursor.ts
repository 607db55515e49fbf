import { isUtf8 } from "node:buffer";
import { isUtf16, type TextFile } from "./text-file.ts";

/** Moves forward through the decoded text, and tracks the same position in the stored text. */
export class TextCursor {
  readonly #file: TextFile;
  #shownAt = 0;
  #storedAt: number;
  /** Where this line starts in the stored text, and where its terminator is in each text, or -1. */
  #lineStart: number;
  #storedEnd: number;
  #shownEnd: number;
  #isUtf8: boolean | undefined;

  constructor(file: TextFile) {
    this.#file = file;
    this.#storedAt = file.start;
    this.#lineStart = file.start;
    this.#storedEnd = file.stored.indexOf(file.terminator);
    this.#shownEnd = file.shown.indexOf("\n");
  }

  /** Whether the bytes of this line are valid UTF-8. It means nothing in UTF-16. */
  get isUtf8(): boolean {
    const end = this.#storedEnd === -1 ? undefined : this.#storedEnd;
    this.#isUtf8 ??= isUtf8(Buffer.from(this.#file.stored.slice(this.#lineStart, end), "latin1"));
    return this.#isUtf8;
  }

  /** The end of this line, or of the one before if this has none. */
  get lineBreak(): string {
    const { stored, terminator } = this.#file;
    const at = this.#storedEnd === -1 ? this.#lineStart - 1 : this.#storedEnd;
    return terminator === "\n" && stored[at - 1] === "\r" ? "\r\n" : terminator;
  }

  #nextLine(): void {
    const { stored, shown, terminator } = this.#file;
    this.#shownAt = this.#shownEnd + 1;
    this.#storedAt = this.#storedEnd + 1;
    this.#lineStart = this.#storedAt;
    this.#shownEnd = shown.indexOf("\n", this.#shownAt);
    this.#storedEnd = stored.indexOf(terminator, this.#storedAt);
    this.#isUtf8 = undefined;
  }

  /** Converts a decoded offset to a stored one. Calls `onLine` for each line that it moves through. */
  moveTo(offset: number, onLine?: () => void): number {
    while (this.#shownEnd !== -1 && this.#shownEnd < offset) {
      onLine?.();
      this.#nextLine();
    }
    if (offset === this.#shownAt) return this.#storedAt;

    onLine?.();
    const passed = this.#file.shown.slice(this.#shownAt, offset);
    const isMultibyte = !isUtf16(this.#file) && this.isUtf8;
    this.#storedAt += isMultibyte ? Buffer.byteLength(passed) : passed.length;
    this.#shownAt = offset;
    return this.#storedAt;
  }
}
