// The diffs behind `files.changed`, read from the checkpoints with their secrets masked.
import type { DataOf } from "../../../model/session/schema/events.ts";
import type { TreeChange } from "../../adapters/checkpoints/tree.ts";
import type { JournalSource } from "../../core/source.ts";
import { type FileDiff, fileDiffs } from "../../session/changes/diff.ts";
import { masksFor, type SecretSources } from "../../session/changes/masking.ts";
import { changesOf, isAvailable, type Objects } from "../../session/changes/objects.ts";
import { openChanges } from "../../session/changes/read.ts";
import { withHiddenShown } from "../../views/hidden-characters.ts";
import type { FileChange } from "./data.ts";
import { countLines } from "./patches.ts";

/** In bytes: of both sides of one file, and of all that one report compares. */
const LARGEST_COMPARED = 4_000_000;
const ALL_COMPARED = 200_000_000;

export interface RecordedChange extends Pick<FileChange, "change" | "added" | "removed"> {
  path: string;
  /** Tells whether another journal has recorded the same content. */
  result?: string;
  patch?: string;
  note?: string;
}

function notesOn({ content, masked, hunks, old_mode, new_mode }: FileDiff): string {
  const hasBothSides = old_mode !== null && new_mode !== null;
  const notes = [
    content === "binary" && "A binary file.",
    content === "not_kept" && "Its content was not kept.",
    content === "text" && hunks.length === 0 && !hasBothSides && "An empty file.",
    hasBothSides && old_mode !== new_mode && `Its mode went from ${old_mode} to ${new_mode}.`,
    (new_mode ?? old_mode) === "link" && "A symbolic link, shown by its target.",
    masked && "Secrets are masked in it.",
  ];
  return notes.filter(Boolean).join(" ");
}

function patchOf({ hunks }: FileDiff): string {
  const texts = hunks.map(
    ({ oldStart, oldLines, newStart, newLines, lines }) =>
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@\n${lines.join("\n")}`,
  );
  // The page drops carriage returns, so a change of line ends would show no difference.
  const isMixed = hunks.some(({ lines }) =>
    lines.some((line) => !line.endsWith("\r") && !line.startsWith("\\")),
  );
  return isMixed ? texts.join("\n").replaceAll("\r", withHiddenShown) : texts.join("\n");
}

export class CheckpointReader {
  readonly #objects: Objects;
  readonly close: () => void;
  #compared = 0;

  private constructor(objects: Objects, close: () => void) {
    this.#objects = objects;
    this.close = close;
  }

  /** It throws if a journal of the tree is damaged, or the checkpoints cannot be read. */
  static async open(source: JournalSource, sources: SecretSources): Promise<CheckpointReader> {
    const { objects, history, close } = await openChanges(source, sources.home);
    try {
      return new CheckpointReader(masksFor(objects, history, sources)(objects), close);
    } catch (error) {
      close();
      throw error;
    }
  }

  has(digest: string | null | undefined): boolean {
    return typeof digest === "string" && this.#objects.has(digest);
  }

  #diffOf(change: TreeChange, skipped: string | null): RecordedChange[] {
    // Without its contents, the comparison only names the file and how it changed.
    const objects =
      skipped === null ? this.#objects : { ...this.#objects, has: () => false, isMasked: () => false };
    return [...fileDiffs(objects, [change])].map((diff) => {
      const [patch, note] = [patchOf(diff), skipped ?? notesOn(diff)];
      const result = `${change.after?.hash} ${change.after?.mode}`;
      return {
        path: diff.path,
        change: diff.change,
        result,
        ...countLines(patch),
        ...(patch && { patch }),
        ...(note && { note }),
      };
    });
  }

  #whySkipped({ before, after }: TreeChange): string | null {
    const bytes = (before?.size ?? 0) + (after?.size ?? 0);
    if (bytes > LARGEST_COMPARED) return 'It is too large for this page. "lawful diff" prints it.';
    this.#compared += bytes;
    return this.#compared > ALL_COMPARED
      ? 'The page has no room for more diffs. "lawful diff" prints them.'
      : null;
  }

  /** Null if its checkpoints are not here. Each file is read only when it is asked for. */
  changesIn(data: DataOf<"files.changed">, sequence: number): Iterable<RecordedChange> | null {
    return isAvailable(this.#objects, data) ? this.#read(data, sequence) : null;
  }

  *#read({ by, from, to }: DataOf<"files.changed">, sequence: number): Generator<RecordedChange> {
    const outside = by === "outside" ? "It is not the session's work, so its content is not shown." : null;
    for (const change of changesOf(this.#objects, { from, to, sequence }))
      yield* this.#diffOf(change, outside ?? this.#whySkipped(change));
  }
}
