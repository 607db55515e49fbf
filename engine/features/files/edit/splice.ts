// Replaces matches with new text, in the file's own encoding and line ends.
import { TextCursor } from "./cursor.ts";
import { checkBoundary, encoderFor, notUtf8 } from "./encodings.ts";
import { decodeTextFile, isUtf16, type TextFile, toFileBytes } from "./text-file.ts";

interface Splice {
  /** Where each match starts in the shown text, in order and without overlap. */
  starts: readonly number[];
  length: number;
  /** With LF line ends. */
  text: string;
}

/** A line's encoding is detected from its bytes, so an edit can change how the rest of the line is decoded. */
export function checkReadsBack(file: TextFile, intended: string, changed: Buffer): void {
  const withoutBreaks = (shown: string): string => shown.replace(/[\r\n]+/g, "");
  const readBack = decodeTextFile(changed, file.isLog);
  if (readBack === null || withoutBreaks(readBack.shown) !== withoutBreaks(intended))
    throw notUtf8("a changed line would be read back as other characters");
}

/** The new text as the code units to store, still with LF line ends. */
function unitsOf(file: TextFile, { text }: Splice): string {
  if (isUtf16(file)) return text;
  return file.encoding === "by-line" ? encoderFor(file)(text) : Buffer.from(text).toString("latin1");
}

export function applySplice(file: TextFile, splice: Splice): Buffer {
  const { starts, length } = splice;
  const isUnknown = file.encoding === "by-line";
  for (const start of isUnknown ? starts : []) {
    checkBoundary(file.shown, start);
    checkBoundary(file.shown, start + length);
  }
  const units = unitsOf(file, splice);
  const cursor = new TextCursor(file);
  const checkLine = (): void => {
    if (file.encoding === "utf-8" && !cursor.isUtf8)
      throw new Error("The file is marked as UTF-8, but a matched line is not. Edit it with a command.");
  };
  const pieces: string[] = [];
  let copiedTo = 0;
  for (const start of starts) {
    pieces.push(file.stored.slice(copiedTo, cursor.moveTo(start)), units.replaceAll("\n", cursor.lineBreak));
    copiedTo = cursor.moveTo(start + length, checkLine);
  }
  pieces.push(file.stored.slice(copiedTo));

  const edited = toFileBytes(file, pieces.join(""));
  if (isUnknown) {
    const ends = [0, ...starts.map((start) => start + length)];
    const intended = ends.map((end, index) => file.shown.slice(end, starts[index])).join(splice.text);
    checkReadsBack(file, intended, edited);
  }
  return edited;
}
