// A patch for a person to read: coloured, with control characters as text, and without the bytes of binary files.
import type { JournalSource } from "../../core/source.ts";
import { patchOf } from "../../session/changes/diff.ts";
import { changesOf, isAvailable, type Objects } from "../../session/changes/objects.ts";
import { openChanges } from "../../session/changes/read.ts";
import type { JournaledEvent } from "../../views/events.ts";
import type { TranscriptLine } from "../../views/transcript/line.ts";

/** Control characters but the tab, and the marks that reorder a line. */
const INVISIBLE = /[^\P{Cc}\t]|[\u202a-\u202e\u2066-\u2069]/gu;

const TONES: Record<string, TranscriptLine["tone"]> = { "+": "good", "-": "bad", " ": "plain" };

export function visible(text: string): string {
  return text.replace(INVISIBLE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x80 ? `^${String.fromCharCode(code ^ 0x40)}` : `<U+${code.toString(16).padStart(4, "0")}>`;
  });
}

/** `patch` is one file's. */
export function patchLines(patch: Buffer): TranscriptLine[] {
  const text = patch
    .toString()
    .replace(/(?<=\n)GIT binary patch\n(?:literal \d+\n(?:.+\n)+\n){2}/g, "(binary)\n");
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => ({ tone: TONES[line.charAt(0)] ?? "quiet", text: visible(line) }));
}

function eventPatchLine(objects: Objects, { type, data, sequence }: JournaledEvent): TranscriptLine | null {
  if (type !== "files.changed" || data.by === "outside") return null;
  if (!isAvailable(objects, data)) return { tone: "quiet", text: "    (the contents are not here)" };
  const lines = changesOf(objects, { ...data, sequence }).flatMap((change) =>
    patchLines(patchOf(objects, change)),
  );
  return lines.length === 0
    ? null
    : { tone: "plain", text: lines.map(({ text }) => `    ${text}`).join("\n") };
}

/** For `show --diff`. */
export async function openPatches(source: JournalSource, home: string) {
  const { objects, close } = await openChanges(source, home);
  return { lineOf: (event: JournaledEvent) => eventPatchLine(objects, event), close };
}
