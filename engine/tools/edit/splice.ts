// Puts new text in the place of matches, in the file's own encoding and line ends.
import { Cursor } from "./cursor.ts";
import { encodeWindows1252, type LineEncoding, missingFromWindows1252 } from "./encodings.ts";
import { bytesOf, isWide, readText, type TextFile } from "./text-file.ts";

interface Splice {
  /** Where each match starts in the shown text, in order and without overlap. */
  starts: readonly number[];
  length: number;
  /** With LF line ends. */
  text: string;
}

/** `text` as the code units to store, for a match on lines of these encodings. */
function unitsOf(text: string, file: TextFile, touched: ReadonlySet<LineEncoding>): string {
  if (isWide(file)) return text;
  const touchesLegacy = touched.has("windows-1252");
  if (touchesLegacy && file.encoding === "utf-8")
    throw new Error("The file is marked as UTF-8, but a matched line is not. Edit it with a command.");
  if (touchesLegacy && touched.has("utf-8"))
    throw new Error("The match spans lines in UTF-8 and in windows-1252. Edit one line at a time.");

  const isLegacy = touchesLegacy || (file.encoding === "by-line" && !file.mixesEncodings);
  if (!isLegacy) return Buffer.from(text).toString("latin1");
  const missing = missingFromWindows1252(text);
  if (missing !== undefined) {
    throw new Error(
      `The text there is in windows-1252, which cannot hold ${JSON.stringify(missing)}. ` +
        "Use another character or an escape, or first convert the file to UTF-8 with a command.",
    );
  }
  return encodeWindows1252(text).toString("latin1");
}

/** A line's encoding is told from its bytes, so an edit can change how the rest of the line is read. */
function checkReadsBack(file: TextFile, { starts, length, text }: Splice, edited: Buffer): void {
  const ends = [0, ...starts.map((start) => start + length)];
  const intended = ends.map((end, index) => file.shown.slice(end, starts[index])).join(text);
  const withoutBreaks = (shown: string): string => shown.replace(/[\r\n]+/g, "");
  const readBack = readText(edited, file.isLog);
  if (readBack !== null && withoutBreaks(readBack.shown) === withoutBreaks(intended)) return;
  throw new Error(
    "The file is not all UTF-8, and the edited line would be read back as other characters. " +
      "First convert the file to UTF-8 with a command.",
  );
}

export function spliced(file: TextFile, splice: Splice): Buffer {
  const cursor = new Cursor(file);
  const pieces: string[] = [];
  let copiedTo = 0;
  for (const start of splice.starts) {
    pieces.push(file.stored.slice(copiedTo, cursor.moveTo(start)));
    const text = splice.text.replaceAll("\n", cursor.lineBreak);
    const touched = new Set<LineEncoding>();
    copiedTo = cursor.moveTo(start + splice.length, () => touched.add(cursor.encoding));
    pieces.push(unitsOf(text, file, touched));
  }
  pieces.push(file.stored.slice(copiedTo));

  const edited = bytesOf(file, pieces.join(""));
  if (file.encoding === "by-line") checkReadsBack(file, splice, edited);
  return edited;
}
