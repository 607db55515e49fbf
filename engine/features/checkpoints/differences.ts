// Reads two trees for the rules: what one checkpoint has changed, and what a whole turn has.
import { lstatSync } from "node:fs";
import path from "node:path";
import type { SnapshotSummary } from "../../../model/session/schema/changes.ts";
import { MAX_LISTED_CHANGES } from "../../../model/session/schema/checkpoints.ts";
import type { Change, Difference } from "../../../model/workspace/changes.ts";
import type { CheckpointStore } from "../../adapters/checkpoints/store.ts";
import {
  differences,
  type Entry,
  entryAt,
  fileChangeOf,
  isSameEntry,
  type Listing,
  UNCOVERED,
} from "../../adapters/checkpoints/tree.ts";
import { toBytes, toText } from "../../adapters/disk/snapshot.ts";
import type { FileChange } from "../../views/changed-files.ts";

export interface ListedChanges {
  changes: { path: string; change: Change; unrestorable?: true }[];
  unlisted?: number;
  folders?: number;
}

export interface SnapshotResult {
  reading: SnapshotSummary;
  /** The paths that may differ from the turn's first snapshot, relative to the directory and sorted. */
  differences: (Difference & { path: string })[];
}

export function listChanges(store: CheckpointStore, from: string, to: string): ListedChanges {
  const changes: ListedChanges["changes"] = [];
  let [unlisted, folders] = [0, 0];
  for (const difference of differences(store, from, to)) {
    const change = fileChangeOf(difference);
    const isLost = difference.before?.stored === false || difference.after?.stored === false;
    if (change === null) folders++;
    else if (changes.length === MAX_LISTED_CHANGES) unlisted++;
    else changes.push({ path: toText(difference.path), change, ...(isLost && { unrestorable: true }) });
  }
  return { changes, ...(unlisted > 0 && { unlisted }), ...(folders > 0 && { folders }) };
}

/** One turn of one session, from its first snapshot. */
export interface Turn {
  store: CheckpointStore;
  sessionId: string;
  turnId: string;
  first: string;
}

/** What the tests left at each path that only they changed. It is stored as one listing, with UNCOVERED for nothing. */
function testOutputOf({ store, sessionId, turnId }: Turn): Listing {
  const hash = store.kept(sessionId, turnId);
  return hash === undefined ? new Map() : store.listing(hash);
}

/** Whatever differs from the first snapshot just after the tests, and is not among the turn's `own` changes, is theirs. */
export function keepTestOutput(turn: Turn, digest: string, own: readonly string[]): void {
  const { store, sessionId, turnId, first } = turn;
  const ownPaths = new Set(own);
  const output = new Map([...testOutputOf(turn)].filter(([file]) => ownPaths.has(toText(file))));
  for (const { path: file, after } of differences(store, first, digest))
    if (!ownPaths.has(toText(file)))
      output.set(file, after && after.kind !== "folder" ? { ...after, stored: false } : UNCOVERED);
  const sweeps = store.sweeps();
  store.keep(sessionId, store.putListing(output), sweeps, turnId);
}

const fileOf = (entry: Entry | null): Entry | null => (entry?.kind === "folder" ? null : entry);

function compared(before: Entry | null, after: Entry | null): Difference {
  return {
    before: before ? "present" : "absent",
    after: after ? "present" : "absent",
    sameShape: before?.kind === after?.kind && before?.mode === after?.mode,
    content: before?.hash === after?.hash ? "same" : "different",
    clock: "written",
    ...(!after && { gone: true }),
  };
}

/** For a path that the first snapshot does not cover, only the file tool can say what was there. */
function asReported(cwd: string, { path: file, change }: FileChange): Difference {
  let isThere = false;
  try {
    isThere = !lstatSync(path.resolve(cwd, file)).isDirectory();
  } catch {}
  return {
    before: change === "added" ? "absent" : "present",
    after: isThere ? "present" : "absent",
    sameShape: true,
    content: "unread",
    clock: "written",
    ...(!isThere && { gone: true }),
  };
}

/** `written` is what the file tools have changed in the turn. Each is named, so that the trees can overrule the tool. */
export function turnDifferences(
  turn: Turn,
  digest: string,
  { cwd, written }: { cwd: string; written: readonly FileChange[] },
): SnapshotResult["differences"] {
  const { store, first } = turn;
  const byTests = testOutputOf(turn);
  const byTools = new Map(written.map((write) => [toBytes(write.path), write]));
  const changed = [...differences(store, first, digest)].map(({ path: file }) => file);
  return [...new Set([...changed, ...byTests.keys(), ...byTools.keys()])].sort().flatMap((file) => {
    const [write, left] = [byTools.get(file), byTests.get(file)];
    const before = left === undefined ? entryAt(store, first, file) : left === UNCOVERED ? null : left;
    const after = file.startsWith("../") ? UNCOVERED : entryAt(store, digest, file);
    if (before === UNCOVERED || after === UNCOVERED)
      return write ? [{ path: write.path, ...asReported(cwd, write) }] : [];
    const isLeftOut = isSameEntry(fileOf(before), fileOf(after)) || file.split("/").includes("node_modules");
    return isLeftOut && !write ? [] : [{ path: toText(file), ...compared(fileOf(before), fileOf(after)) }];
  });
}
