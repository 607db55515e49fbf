// Reads a session's directory, to tell what a turn has changed in it.

import type { SnapshotSummary } from "../../../model/session/schema/changes.ts";
import type { Difference } from "../../../model/workspace/changes.ts";
import {
  digestOf,
  isPartial,
  missed,
  type Snapshot,
  type Stamp,
  toBytes,
  toText,
} from "../../adapters/disk/snapshot.ts";
import { walk } from "../../adapters/disk/walk.ts";
import type { ChangesSoFar, FileChange } from "../../views/changed-files.ts";
import { keep, recall } from "./stored-snapshots.ts";

const MAX_WRITTEN = 200_000;

export interface TreePlace {
  cwd: string;
  home: string;
  /** The session's private folder, where a first reading is kept. */
  folder: string;
}

export interface TreeSeen {
  reading: SnapshotSummary;
  /** The paths that may differ from the first reading, relative to the directory and sorted. */
  differences: (Difference & { path: string })[];
}

/** What the first call of a file tool on a path said that it did. */
type Told = FileChange["change"] | undefined;

function compared(before: Stamp, after: Stamp): Difference {
  const hashes = before.hash === after.hash ? "same" : "different";
  return {
    before: "present",
    after: "present",
    sameShape: before.mode === after.mode && before.size === after.size,
    content: before.hash === null || after.hash === null ? "unread" : hashes,
    clock: before.changedMs === after.changedMs ? "untouched" : "written",
  };
}

function clockOf({ changedMs, bornMs }: Stamp, { startedMs }: Snapshot): Difference["clock"] {
  if (Math.floor(changedMs) <= startedMs) return "untouched";
  return Math.floor(bornMs) > startedMs ? "created" : "written";
}

function presenceIn(first: Snapshot, file: string, told: Told): Difference["before"] {
  if (first.files.has(file)) return "present";
  if (told !== undefined) return told === "added" ? "absent" : "present";
  return missed(first, file) ? "unseen" : "absent";
}

function differenceOf(file: string, first: Snapshot, now: Snapshot, told: Told): Difference {
  const [before, after] = [first.files.get(file), now.files.get(file)];
  if (before && after) return compared(before, after);
  return {
    before: presenceIn(first, file, told),
    after: after ? "present" : "absent",
    sameShape: true,
    content: "unread",
    clock: after && told === undefined ? clockOf(after, first) : "written",
    ...(!after && !missed(now, file) && { gone: true }),
  };
}

function mayDiffer({ before, after, sameShape, content, clock }: Difference): boolean {
  if (before === "absent" || after === "absent" || !sameShape) return true;
  return content === "unread" ? clock !== "untouched" : content === "different";
}

function readingOf(snapshot: Snapshot, partial: boolean): SnapshotSummary {
  return { digest: digestOf(snapshot), files: snapshot.files.size, partial: partial || isPartial(snapshot) };
}

async function readFirst(place: TreePlace): Promise<TreeSeen> {
  const { beside: _, ...snapshot } = await walk(place, null, []);
  const reading = readingOf(snapshot, false);
  const isKept = await keep(place.folder, reading.digest, snapshot).then(
    () => true,
    () => false,
  );
  return { reading: { ...reading, partial: reading.partial || !isKept }, differences: [] };
}

async function readAgain(place: TreePlace, against: string, written: FileChange[]): Promise<TreeSeen> {
  const first = await recall(place.folder, against);
  const told = new Map(written.slice(0, MAX_WRITTEN).map(({ path, change }) => [toBytes(path), change]));
  const now = await walk(place, first, [...told.keys()]);
  if (first === null) return { reading: readingOf(now, true), differences: [] };

  const reached = [...first.files.keys()].filter((file) => !missed(now, file));
  const isUntouched = (file: string): boolean =>
    now.files.has(file) && now.files.get(file) === first.files.get(file);
  const candidates = [...reached, ...now.files.keys()].filter((file) => !isUntouched(file));
  const differences = [...new Set([...candidates, ...told.keys()])].sort().flatMap((file) => {
    // Where both walks could see, a tool's word adds nothing: a command may have come before it.
    const isCovered = now.files.has(file) && !now.beside.has(file) && !missed(first, file);
    const difference = differenceOf(file, first, now, isCovered ? undefined : told.get(file));
    // A written file is always named, so that the reading can overrule the tool.
    return told.has(file) || mayDiffer(difference) ? [{ path: toText(file), ...difference }] : [];
  });
  return { reading: readingOf(now, isPartial(first) || written.length > MAX_WRITTEN), differences };
}

/**
 * A turn's first reading if `against` is null, or else one held against the first of that digest. `written` is what
 * the file tools have changed in the turn, which is looked at even if the walk leaves it out. It never rejects.
 */
export async function readTree(
  place: TreePlace,
  against: string | null,
  written: FileChange[] = [],
): Promise<TreeSeen> {
  try {
    return await (against === null ? readFirst(place) : readAgain(place, against, written));
  } catch {
    return { reading: { digest: "0".repeat(64), files: 0, partial: true }, differences: [] };
  }
}

/**
 * To be called right after the tests. Whatever differs from the first reading and is not among the turn's own changes
 * is their doing, so it goes into that reading. If this fails, later readings only list too much.
 */
export async function discountTestOutput(place: TreePlace, { against, paths }: ChangesSoFar): Promise<void> {
  try {
    const first = await recall(place.folder, against);
    if (first === null) return;
    const now = await walk(place, first, []);
    const own = new Set(paths);
    const byTests = [...new Set([...first.files.keys(), ...now.files.keys()])].filter(
      (file) => first.files.get(file) !== now.files.get(file) && !own.has(toText(file)) && !missed(now, file),
    );
    for (const file of byTests) {
      const stamp = now.files.get(file);
      if (stamp === undefined) first.files.delete(file);
      else first.files.set(file, stamp);
    }
    if (byTests.length > 0) await keep(place.folder, against, first);
  } catch {}
}
