// Takes snapshots of a session's directory, to tell what a turn has changed in it.

import type { SnapshotSummary } from "../../../model/session/schema/changes.ts";
import type { Difference } from "../../../model/workspace/changes.ts";
import {
  digestOf,
  type FileStamp,
  isPartial,
  isUnscanned,
  type Snapshot,
  toBytes,
  toText,
} from "../../adapters/disk/snapshot.ts";
import { walk } from "../../adapters/disk/walk.ts";
import type { ChangesSoFar, FileChange } from "../../views/changed-files.ts";
import { loadSnapshot, saveSnapshot } from "./stored-snapshots.ts";

const MAX_WRITTEN = 200_000;

export interface SnapshotPaths {
  cwd: string;
  home: string;
  /** The session's private folder, where a first snapshot is kept. */
  folder: string;
}

export interface SnapshotResult {
  reading: SnapshotSummary;
  /** The paths that may differ from the first snapshot, relative to the directory and sorted. */
  differences: (Difference & { path: string })[];
}

/** What the first call of a file tool on a path said that it did. */
type ToolChange = FileChange["change"] | undefined;

function compared(before: FileStamp, after: FileStamp): Difference {
  const hashes = before.hash === after.hash ? "same" : "different";
  return {
    before: "present",
    after: "present",
    sameShape: before.mode === after.mode && before.size === after.size,
    content: before.hash === null || after.hash === null ? "unread" : hashes,
    clock: before.changedMs === after.changedMs ? "untouched" : "written",
  };
}

function clockOf({ changedMs, bornMs }: FileStamp, { startedMs }: Snapshot): Difference["clock"] {
  if (Math.floor(changedMs) <= startedMs) return "untouched";
  return Math.floor(bornMs) > startedMs ? "created" : "written";
}

function presenceIn(first: Snapshot, file: string, toolChange: ToolChange): Difference["before"] {
  if (first.files.has(file)) return "present";
  if (toolChange !== undefined) return toolChange === "added" ? "absent" : "present";
  return isUnscanned(first, file) ? "unseen" : "absent";
}

function differenceOf(file: string, first: Snapshot, now: Snapshot, toolChange: ToolChange): Difference {
  const [before, after] = [first.files.get(file), now.files.get(file)];
  if (before && after) return compared(before, after);
  return {
    before: presenceIn(first, file, toolChange),
    after: after ? "present" : "absent",
    sameShape: true,
    content: "unread",
    clock: after && toolChange === undefined ? clockOf(after, first) : "written",
    ...(!after && !isUnscanned(now, file) && { gone: true }),
  };
}

function mayDiffer({ before, after, sameShape, content, clock }: Difference): boolean {
  if (before === "absent" || after === "absent" || !sameShape) return true;
  return content === "unread" ? clock !== "untouched" : content === "different";
}

function summaryOf(snapshot: Snapshot, partial: boolean): SnapshotSummary {
  return { digest: digestOf(snapshot), files: snapshot.files.size, partial: partial || isPartial(snapshot) };
}

async function firstSnapshot(dirs: SnapshotPaths): Promise<SnapshotResult> {
  const { outsideWalk: _, ...snapshot } = await walk(dirs, null, []);
  const reading = summaryOf(snapshot, false);
  const isKept = await saveSnapshot(dirs.folder, reading.digest, snapshot).then(
    () => true,
    () => false,
  );
  return { reading: { ...reading, partial: reading.partial || !isKept }, differences: [] };
}

async function laterSnapshot(
  dirs: SnapshotPaths,
  against: string,
  written: FileChange[],
): Promise<SnapshotResult> {
  const first = await loadSnapshot(dirs.folder, against);
  const toolChanges = new Map(
    written.slice(0, MAX_WRITTEN).map(({ path, change }) => [toBytes(path), change]),
  );
  const now = await walk(dirs, first, [...toolChanges.keys()]);
  if (first === null) return { reading: summaryOf(now, true), differences: [] };

  const reached = [...first.files.keys()].filter((file) => !isUnscanned(now, file));
  const isUntouched = (file: string): boolean =>
    now.files.has(file) && now.files.get(file) === first.files.get(file);
  const candidates = [...reached, ...now.files.keys()].filter((file) => !isUntouched(file));
  const differences = [...new Set([...candidates, ...toolChanges.keys()])].sort().flatMap((file) => {
    // Where both walks could see, a tool's own report adds nothing: a command may have come before it.
    const isCovered = now.files.has(file) && !now.outsideWalk.has(file) && !isUnscanned(first, file);
    const difference = differenceOf(file, first, now, isCovered ? undefined : toolChanges.get(file));
    // A written file is always named, so that the snapshot can overrule the tool.
    return toolChanges.has(file) || mayDiffer(difference) ? [{ path: toText(file), ...difference }] : [];
  });
  return { reading: summaryOf(now, isPartial(first) || written.length > MAX_WRITTEN), differences };
}

/**
 * A turn's first snapshot if `against` is null, or else one compared with the first of that digest. `written` is what
 * the file tools have changed in the turn, which is looked at even if the walk leaves it out. It never rejects.
 */
export async function snapshotDirectory(
  dirs: SnapshotPaths,
  against: string | null,
  written: FileChange[] = [],
): Promise<SnapshotResult> {
  try {
    return await (against === null ? firstSnapshot(dirs) : laterSnapshot(dirs, against, written));
  } catch {
    return { reading: { digest: "0".repeat(64), files: 0, partial: true }, differences: [] };
  }
}

/**
 * To be called right after the tests. Whatever differs from the first snapshot and is not among the turn's own changes
 * was written by them, so it goes into that snapshot. If this fails, later snapshots only list too much.
 */
export async function discountTestOutput(
  dirs: SnapshotPaths,
  { against, paths }: ChangesSoFar,
): Promise<void> {
  try {
    const first = await loadSnapshot(dirs.folder, against);
    if (first === null) return;
    const now = await walk(dirs, first, []);
    const own = new Set(paths);
    const byTests = [...new Set([...first.files.keys(), ...now.files.keys()])].filter(
      (file) =>
        first.files.get(file) !== now.files.get(file) && !own.has(toText(file)) && !isUnscanned(now, file),
    );
    for (const file of byTests) {
      const stamp = now.files.get(file);
      if (stamp === undefined) first.files.delete(file);
      else first.files.set(file, stamp);
    }
    if (byTests.length > 0) await saveSnapshot(dirs.folder, against, first);
  } catch {}
}
