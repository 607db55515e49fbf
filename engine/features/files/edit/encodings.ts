// Edits a file that is not UTF-8. Its encoding is not guessed, and is only assumed to extend ASCII.
import type { TextFile } from "./text-file.ts";

/**
 * A run of whole characters. In Shift JIS, GBK and Big5, the byte after a high one may look like ASCII and
 * yet be the second half of a character.
 */
const RUN = /[^\p{ASCII}](?:[^\p{ASCII}]|(?<=[^\p{ASCII}])[0-9@-~])*/gu;
const MAY_BE_INSIDE_RUN = /(?<=[^\p{ASCII}])[0-9@-~]|(?<=[^\p{ASCII}][0-9@-~]?)[^\p{ASCII}]/uy;

export function notUtf8(problem: string, otherwise = "Change only ASCII text"): Error {
  return new Error(
    `Nothing was changed: the file is not valid UTF-8, and ${problem}. ${otherwise}, ` +
      "or first convert the file with a command such as iconv.",
  );
}

/** Throws if cutting the shown text at this offset could split a character. */
export function checkBoundary(shown: string, offset: number): void {
  MAY_BE_INSIDE_RUN.lastIndex = offset;
  if (MAY_BE_INSIDE_RUN.test(shown)) throw notUtf8("a match may start or end inside a character");
}

/** Returns an encoder for text whose non-ASCII runs all occur in `file` already. It throws on any other. */
export function encoderFor(file: Pick<TextFile, "shown" | "stored">): (text: string) => string {
  // Null for a run that is stored in two ways. The runs of the two texts correspond one to one.
  const known = new Map<string, string | null>();
  const storedRuns = file.stored.matchAll(RUN);
  for (const [shown] of file.shown.matchAll(RUN)) {
    const stored = storedRuns.next().value?.[0] ?? null;
    known.set(shown, known.has(shown) && known.get(shown) !== stored ? null : stored);
  }
  return (text) =>
    text.replace(RUN, (run) => {
      const stored = known.get(run);
      if (!stored) throw notUtf8(`how its encoding stores ${JSON.stringify(run.slice(0, 20))} is unknown`);
      return stored;
    });
}
