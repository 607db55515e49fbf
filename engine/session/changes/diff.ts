// A session's changes as a patch, and as hunks for a reader.
import type { Change } from "../../../model/workspace/changes.ts";
import { type Entry, fileChangeOf, type TreeChange } from "../../adapters/checkpoints/tree.ts";
import { toText } from "../../adapters/disk/snapshot.ts";
import { holdsMask } from "../../base/secrets/masker.ts";
import { counted } from "../../base/text.ts";
import { type GitFile, gitPatch, quotedPath } from "../../views/changes/git-patch.ts";
import { type Hunk, hunksBetween, isBinary } from "../../views/changes/line-diff.ts";
import type { SessionHistory } from "./history.ts";
import { becameUnreadable, netChanges } from "./net-changes.ts";
import type { Objects } from "./objects.ts";

/** `git apply` refuses a whole patch in which a hunk comes before any file. */
const DO_NOT_APPLY = "@@ -0,0 +0,0 @@ DO NOT APPLY: secrets are masked in this diff, so it is not exact.\n";

export interface FileDiff {
  path: string;
  change: Change;
  /** In octal, such as "644"; "link"; or null where there was no file. */
  old_mode: string | null;
  new_mode: string | null;
  /** Only "text" has hunks. "not_kept" is a file that was too large for a checkpoint. */
  content: "text" | "binary" | "not_kept";
  masked: boolean;
  hunks: Hunk[];
}

/** What a reader of the patch must know. */
export interface DiffRemarks {
  /** False if the patch lacks a change to a file, as `warnings` then say. */
  complete: boolean;
  /** A secret was masked in it, so it is not to be applied. `git apply` refuses it. */
  masked: boolean;
  warnings: string[];
}

function sidesOf({ before, after }: TreeChange): [Entry | null, Entry | null] {
  return [before?.kind === "folder" ? null : before, after?.kind === "folder" ? null : after];
}

function isKept(objects: Objects, change: TreeChange): boolean {
  const [before, after] = sidesOf(change);
  // A change of mode alone needs no content.
  if (before?.kind === after?.kind && before?.hash === after?.hash) return true;
  return [before, after].every((side) => side === null || (side.stored && objects.has(side.hash)));
}

/** Two different secrets can get the same mask, so a file counts even if no line of its diff shows one. */
function isMasked(objects: Objects, change: TreeChange): boolean {
  return (
    holdsMask(change.path) || sidesOf(change).some((side) => side?.stored && objects.isMasked(side.hash))
  );
}

function gitFilesOf(objects: Objects, change: TreeChange): [GitFile | null, GitFile | null] {
  const [before, after] = sidesOf(change);
  const isSameContent = before?.kind === after?.kind && before?.hash === after?.hash;
  const gitFile = (side: Entry | null): GitFile | null =>
    side && {
      mode: side.kind === "link" ? "120000" : side.mode & 0o100 ? "100755" : "100644",
      content: isSameContent ? Buffer.alloc(0) : objects.read(side.hash),
    };
  return [gitFile(before), gitFile(after)];
}

/** One file's part of a patch, as bytes. Empty for a folder, or a file that was not kept. */
export function patchOf(objects: Objects, change: TreeChange): Buffer {
  const text = isKept(objects, change) ? gitPatch(change.path, ...gitFilesOf(objects, change)) : "";
  return Buffer.from(text, "latin1");
}

/** It reads each file only when it is asked for the next. */
export function* fileDiffs(objects: Objects, changes: Iterable<TreeChange>): Generator<FileDiff> {
  const modeOf = (side: Entry | null): string | null =>
    side && (side.kind === "link" ? "link" : side.mode.toString(8));
  for (const each of changes) {
    const change = fileChangeOf(each);
    if (change === null) continue;
    const [before, after] = sidesOf(each);
    const file = { path: toText(each.path), change, old_mode: modeOf(before), new_mode: modeOf(after) };
    const masked = isMasked(objects, each);
    if (!isKept(objects, each)) {
      yield { ...file, content: "not_kept", masked, hunks: [] };
      continue;
    }
    const [old = Buffer.alloc(0), now = Buffer.alloc(0)] = gitFilesOf(objects, each).map(
      (side) => side?.content,
    );
    const content = isBinary(old) || isBinary(now) ? "binary" : "text";
    const hunks = content === "text" ? hunksBetween(old, now) : [];
    yield {
      ...file,
      content,
      masked,
      hunks: hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.map(toText) })),
    };
  }
}

const PATHS_NAMED = 20;

export function warningAbout(what: string, changes: readonly { path: string }[]): string[] {
  if (changes.length === 0) return [];
  const more = changes.length > PATHS_NAMED ? `, and ${changes.length - PATHS_NAMED} more` : "";
  const names = changes.slice(0, PATHS_NAMED).map(({ path }) => quotedPath(path));
  return [`${what}: ${names.join(", ")}${more}`];
}

/** The folders with nothing in the patch, and the modes that differ in more than the owner's right to execute. */
function beyondGit(changes: readonly TreeChange[]): TreeChange[] {
  const parents = new Set(changes.map(({ path }) => path.slice(0, Math.max(0, path.lastIndexOf("/")))));
  return changes.filter(({ path, before, after }) => {
    if (before === null || after === null || before.kind !== after.kind)
      return (before?.kind === "folder" || after?.kind === "folder") && !parents.has(path);
    const differs = before.mode ^ after.mode;
    return (before.kind === "file" && differs & 0o100 ? differs & ~0o111 : differs) !== 0;
  });
}

export function gapWarnings({ gaps }: SessionHistory, from: number, to = Number.POSITIVE_INFINITY): string[] {
  const [first] = gaps.filter((gap) => gap > from && gap <= to);
  if (first === undefined) return [];
  return [`the turn at event ${first} ran without checkpoints, so what it changed is not recorded`];
}

export function unreadableWarnings(
  objects: Objects,
  session: SessionHistory,
  from: number,
  to?: number,
): string[] {
  return warningAbout(
    "these became unreadable, so what happened to them meanwhile is not recorded",
    becameUnreadable(objects, session, from, to),
  );
}

export function backgroundWarnings(
  { steps }: SessionHistory,
  from: number,
  to = Number.POSITIVE_INFINITY,
): string[] {
  const step = steps.find(
    ({ by, background, at }) => by === "outside" && background && at > from && at <= to,
  );
  if (step === undefined) return [];
  return [
    `the changes at event ${step.sequence} came between calls, so they count as from outside, though a process that a command had left running may have made them`,
  ];
}

export interface SessionDiff extends DiffRemarks {
  /** The patch, piece by piece. */
  patch(): Generator<Buffer>;
  files(): Generator<FileDiff>;
}

/** What the session and its subagents changed after the event `from` and up to the event `to`. */
export function diffOf(objects: Objects, session: SessionHistory, from = 0, to?: number): SessionDiff {
  const changes = netChanges(objects, session.steps, from, to);
  const notKept = changes.filter((change) => !isKept(objects, change));
  const masked = changes.filter((change) => isMasked(objects, change));
  const mixed = changes.filter((change) => change.editedBetween);
  const missing = [
    ...gapWarnings(session, from, to),
    ...unreadableWarnings(objects, session, from, to),
    ...warningAbout("left out, as their contents were not kept", notKept),
  ];
  const { length: unrecorded } = to === undefined ? session.unrecordedWork : [];
  if (unrecorded > 0)
    missing.push(
      `no checkpoint has followed ${counted(unrecorded, "call")} yet, still running or cut by a crash`,
    );
  return {
    complete: missing.length === 0,
    masked: masked.length > 0,
    warnings: [
      ...missing,
      ...backgroundWarnings(session, from, to),
      ...warningAbout("do not apply this diff, as secrets are masked in", masked),
      ...warningAbout("these may hold changes from outside the session too", mixed),
      ...warningAbout(
        "a patch cannot hold an empty folder, or a mode other than executable",
        beyondGit(changes),
      ),
    ],
    *patch() {
      if (masked.length > 0) yield Buffer.from(DO_NOT_APPLY);
      for (const change of changes) yield patchOf(objects, change);
    },
    files: () => fileDiffs(objects, changes),
  };
}
