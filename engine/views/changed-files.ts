// The files that one turn has changed. Snapshots of the directory are the source, and the file tools' own
// reports fill in for what no snapshot has covered.
import type { Draft } from "immer";
import type { Change } from "../../model/workspace/changes.ts";
import type { CommittedEventOf } from "../core/record.ts";
import type { FoldStep } from "./fold.ts";
import { getByPath, type PathTable, rowsOf, setByPath } from "./path-table.ts";

const FILE_WRITERS = ["write_file", "edit_file"];

export interface ChangedFile {
  path: string;
  change: Change;
}

/** What a file tool says that it did. */
export interface FileChange {
  path: string;
  change: "added" | "modified";
}

/** What a turn has changed since its first snapshot, whose digest is `against`. */
export interface ChangesSoFar {
  against: string;
  paths: string[];
}

interface Write {
  /** Of the first write, since a file that was added stays added however often it is edited. */
  readonly change: FileChange["change"];
  readonly firstSequence: number;
  /** The sequence of the latest write. Null once a partial snapshot has covered the path. */
  readonly lastSequence: number | null;
}

export interface TurnChanges {
  /** Whether a snapshot was partial, or something may have written since the last one. */
  readonly isPartial: boolean;
  /** The digest of the turn's first snapshot. The rules take it before any call that may write. */
  readonly baseline: string | null;
  readonly inLatestSnapshot: readonly ChangedFile[];
  /** The sequence of the latest complete snapshot, which covers every write before it. */
  readonly coveredThrough: number;
  readonly writes: PathTable<Write>;
  /** The jobs that started before the baseline, and so cannot write. */
  readonly readOnlyJobs: ReadonlySet<string>;
}

export function noChanges(): Draft<TurnChanges> {
  return {
    isPartial: false,
    baseline: null,
    inLatestSnapshot: [],
    coveredThrough: 0,
    writes: new Map(),
    readOnlyJobs: new Set(),
  };
}

export function changesIn({ paths, changes }: CommittedEventOf<"tree.read">["data"]): ChangedFile[] {
  return (JSON.parse(paths) as string[]).flatMap((path, index) => {
    const change = changes[index];
    return change ? [{ path, change }] : [];
  });
}

function addSnapshot(changes: Draft<TurnChanges>, { data, sequence }: CommittedEventOf<"tree.read">): void {
  changes.inLatestSnapshot = changesIn(data);
  changes.isPartial = data.partial;
  if (!data.partial) {
    changes.coveredThrough = sequence;
    return;
  }
  for (const path of JSON.parse(data.paths) as string[]) {
    const write = getByPath(changes.writes, path);
    if (write !== undefined) write.lastSequence = null;
  }
}

function addWrite(changes: Draft<TurnChanges>, details: string, sequence: number): void {
  const { path, change, memory_id } = JSON.parse(details) as FileChange & { memory_id?: string };
  if (memory_id !== undefined) return;
  const write = getByPath(changes.writes, path);
  if (write !== undefined) write.lastSequence = sequence;
  else setByPath<Write>(changes.writes, path, { change, firstSequence: sequence, lastSequence: sequence });
}

/** After a crash, a turn that was stopping ends without its closing snapshot. */
function markInterrupted(changes: Draft<TurnChanges>): void {
  changes.isPartial ||= changes.baseline !== null;
}

export const stepChanges: FoldStep<TurnChanges> = (changes, event) => {
  const { type, data, sequence } = event;
  switch (type) {
    case "tree.read":
      if (data.stage === "before") changes.baseline = data.digest;
      else addSnapshot(changes, event);
      break;
    case "errand.abandoned":
      if (data.kind !== "verify") markInterrupted(changes);
      break;
    case "child.interrupted":
      markInterrupted(changes);
      break;
    case "output.message.discarded":
      if (data.cause === "interrupted") markInterrupted(changes);
      break;
    case "session.rewound":
    case "session.forked":
      changes.isPartial = true;
      break;
    case "job.ended":
      changes.isPartial ||= !changes.readOnlyJobs.delete(data.job_id);
      break;
    case "tool.completed":
      if (data.status === "interrupted") markInterrupted(changes);
      if (data.status === "detached" && data.job_id && changes.baseline === null)
        changes.readOnlyJobs.add(data.job_id);
      if (FILE_WRITERS.includes(data.tool_name) && data.details !== undefined)
        addWrite(changes, data.details, sequence);
      break;
    case "turn.completed":
    case "turn.failed":
    case "turn.limited":
    case "turn.cancelled":
      changes.isPartial ||= data.abandoned_jobs.some(({ job_id }) => !changes.readOnlyJobs.has(job_id));
      break;
  }
};

function inWriteOrder(writes: [string, Write][]): FileChange[] {
  return writes
    .sort(([, one], [, other]) => one.firstSequence - other.firstSequence)
    .map(([path, { change }]) => ({ path, change }));
}

/** A snapshot checks these paths even in the folders that it skips. */
export function writtenFiles({ writes }: TurnChanges): FileChange[] {
  return inWriteOrder(rowsOf(writes));
}

export function listChangedFiles({ inLatestSnapshot, writes, coveredThrough }: TurnChanges): ChangedFile[] {
  const listed = new Set(inLatestSnapshot.map(({ path }) => path));
  const uncovered = rowsOf(writes).filter(
    ([path, { lastSequence }]) => !listed.has(path) && lastSequence !== null && lastSequence > coveredThrough,
  );
  return [...inLatestSnapshot, ...inWriteOrder(uncovered)];
}

/** Null unless the snapshots have seen every change so far. */
export function changesSoFar(changes: TurnChanges): ChangesSoFar | null {
  if (changes.baseline === null || changes.isPartial) return null;
  return { against: changes.baseline, paths: listChangedFiles(changes).map(({ path }) => path) };
}
