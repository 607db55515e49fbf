// Answers the policies' `writes` from a checkpoint, puts back what they do not allow, and makes it again if a person
// approves.
import { chmodSync, constants, copyFileSync, mkdirSync } from "node:fs";
import path from "node:path";
import { isPutBack } from "../../../model/policies/written.ts";
import type { Ranges } from "../../../model/session/schema/checkpoints.ts";
import type { ChangeSet, PendingWrite } from "../../../model/session/schema/written.ts";
import { clearStaged, type RestoreFailure, restorePaths } from "../../adapters/checkpoints/restore.ts";
import type { CheckpointStore } from "../../adapters/checkpoints/store.ts";
import {
  differences,
  type Entry,
  fileChangeOf,
  isSameEntry,
  type TreeChange,
} from "../../adapters/checkpoints/tree.ts";
import { toBytes, toRawPath, toText } from "../../adapters/disk/snapshot.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { makePrivateFolder } from "../../base/home.ts";
import { clip, counted } from "../../base/text.ts";
import type { WithTexts } from "../../core/texts.ts";
import { type GitFile, gitPatch, quotedPath } from "../../views/changes/git-patch.ts";
import { deniedWritesText } from "../../views/prompt/policies.ts";
import type { HandledWrites, WriteJudge } from "../calls/write-judge.ts";
import { type PoliciesInPlace, readWritten, writtenGlobs } from "./effect-facts.ts";

/** Of the patch that a person is shown. Each changed path is named whatever its size. */
const MAX_SHOWN_LENGTH = 64 * 1024;
const MAX_PATCHED_BYTES = 1024 * 1024;

interface Selection {
  files: TreeChange[];
  /** What else must change with them: the folders above, and whatever a folder in a file's place holds. */
  around: TreeChange[];
}

function foldersAbove(file: string): string[] {
  const names = file.split("/");
  return names.slice(1).map((_, depth) => names.slice(0, depth + 1).join("/"));
}

function select(store: CheckpointStore, from: string, to: string, ranges: Ranges): Selection {
  const all = [...differences(store, from, to)];
  const changed = all.filter((change) => fileChangeOf(change) !== null);
  const files = ranges.flatMap((range) => changed.slice(range.from, range.to));
  const paths = new Set(files.map((change) => change.path));
  const above = new Set([...paths].flatMap(foldersAbove));
  const isAround = (file: string): boolean =>
    !paths.has(file) && (above.has(file) || foldersAbove(file).some((folder) => paths.has(folder)));
  return { files, around: all.filter((change) => isAround(change.path)) };
}

/** Gives each path what it had `before`, if it still has what it had `after`. */
async function revert(directory: string, store: CheckpointStore, changes: readonly TreeChange[]) {
  const isLost = ({ before }: TreeChange): boolean => before?.stored === false;
  const wanted = changes
    .filter((it) => !isLost(it))
    .map((it) => ({ path: it.path, to: it.before, expected: it.after }));
  // A new folder stays if it also holds something that is allowed.
  const mayStay = new Set(
    wanted.filter((it) => it.to === null && it.expected?.kind === "folder").map((it) => it.path),
  );
  await clearStaged(
    directory,
    wanted.map((it) => it.path),
  );
  const failed = (await restorePaths(directory, store, wanted)).filter((it) => !mayStay.has(it.path));
  return [
    ...changes.filter(isLost).map((it) => ({ path: it.path, error: "its content was too large to keep" })),
    ...failed,
  ];
}

/** Nothing that is kept can be executed. What fails here must not be put back, or it would be lost. */
async function keepCopies(
  directory: string,
  store: CheckpointStore,
  changes: readonly TreeChange[],
  folder: string,
) {
  const displaced = changes.flatMap(({ path, after }) =>
    after && after.kind !== "folder" ? [{ path, after }] : [],
  );
  if (displaced.length === 0) return null;
  makePrivateFolder(folder);
  const copies = displaced
    .filter(({ after }) => after.stored)
    .map(({ path, after }) => ({ path, to: { ...after, mode: 0o600 }, expected: null }));
  const failures = await restorePaths(folder, store, copies);
  for (const { path: file } of displaced.filter(({ after }) => !after.stored)) {
    const copy = `${toBytes(folder)}/${file}`;
    try {
      mkdirSync(toRawPath(path.dirname(copy)), { recursive: true });
      copyFileSync(toRawPath(`${toBytes(directory)}/${file}`), toRawPath(copy), constants.COPYFILE_EXCL);
      chmodSync(toRawPath(copy), 0o600);
    } catch (error) {
      if (codeOf(error) !== "EEXIST")
        failures.push({ path: file, error: `no copy could be kept (${messageOf(error)})` });
    }
  }
  return failures;
}

function patchOf(store: CheckpointStore, { path: file, before, after }: TreeChange): string {
  const gitFile = (entry: Entry | null): GitFile | null => {
    if (entry === null || entry.kind === "folder") return null;
    const mode = entry.kind === "link" ? "120000" : entry.mode & 0o100 ? "100755" : "100644";
    return { mode, content: store.read(entry.hash) };
  };
  const isLarge = [before, after].some((entry) => entry !== null && entry.size > MAX_PATCHED_BYTES);
  return isLarge
    ? `${quotedPath(file)} is too large to show\n`
    : toText(gitPatch(file, gitFile(before), gitFile(after)));
}

/** One change for each path, from before the first of these sets to after the last. */
function combined(store: CheckpointStore, sets: readonly ChangeSet[]): TreeChange[] {
  const byPath = new Map<string, TreeChange>();
  for (const { from, to, files } of sets) {
    const selection = select(store, from, to, files);
    for (const change of [...selection.files, ...selection.around])
      byPath.set(change.path, { ...change, before: (byPath.get(change.path) ?? change).before });
  }
  return [...byPath.values()];
}

/** Undefined if a content is missing, so that the changes could not be made again. */
function shownOf(store: CheckpointStore, changes: readonly TreeChange[]): string | undefined {
  const files = changes.filter((change) => fileChangeOf(change) !== null);
  if (files.some(({ before, after }) => before?.stored === false || after?.stored === false))
    return undefined;
  let patch = "";
  for (const change of files) if (patch.length <= MAX_SHOWN_LENGTH) patch += patchOf(store, change);
  const names = files.map((change) => `${fileChangeOf(change)} ${quotedPath(change.path)}\n`);
  return `${names.join("")}\n${clip(patch, MAX_SHOWN_LENGTH)}`;
}

export function writeJudge(policies: PoliciesInPlace, home: string, sessionId: string): WriteJudge {
  const { directory } = policies.place;
  const asText = ({ path: file, error }: RestoreFailure) => ({ path: toText(file), error });

  async function handle(
    store: CheckpointStore,
    verdict: WithTexts<PendingWrite>,
    asked: readonly ChangeSet[] | undefined,
  ): Promise<HandledWrites> {
    const { files, around } = select(store, verdict.from, verdict.to, verdict.files);
    const paths = files.map((change) => toText(change.path));
    if (!isPutBack(verdict.step))
      return { note: deniedWritesText({ ...verdict, paths, failures: [] }), failures: 0, putBack: [] };

    const folder = path.join(home, "set-aside", `${sessionId}-${verdict.to.slice(0, 12)}`);
    const changes = [...files, ...around];
    const unkept = await keepCopies(directory, store, changes, folder);
    // The store still has a content whose copy failed.
    const isSafe = ({ path: file, after }: TreeChange): boolean =>
      after?.stored !== false || !unkept?.some((it) => it.path === file);
    const failed = await revert(directory, store, changes.filter(isSafe));
    const failures = [...(unkept ?? []), ...failed].map(asText);
    const keptAt = unkept === null ? undefined : folder;
    return {
      note: deniedWritesText({ ...verdict, paths, failures, keptAt }),
      keptAt,
      failures: failures.length,
      shown: asked && shownOf(store, combined(store, asked)),
      putBack: changes,
    };
  }

  return {
    globs: writtenGlobs(policies),
    written(store, from, to, putBack) {
      const targets = new Map(putBack.map((change) => [change.path, change.before]));
      const files = [...differences(store, from, to)].filter((change) => fileChangeOf(change) !== null);
      const isPutBackHere = ({ path: file, after }: TreeChange): boolean =>
        targets.has(file) && isSameEntry(after, targets.get(file) ?? null);
      return readWritten(
        policies,
        files.map((change) => (isPutBackHere(change) ? null : toText(change.path))),
      );
    },
    handle,
    async apply(store, sets) {
      const reversed = combined(store, sets).map((change) => ({
        ...change,
        before: change.after,
        after: change.before,
      }));
      const [failure, ...more] = (await revert(directory, store, reversed)).map(asText);
      if (failure === undefined) return;
      const others = more.length > 0 ? `, nor that to ${counted(more.length, "other path")}` : "";
      throw new Error(
        `A person approved this call's writes, but that to ${failure.path} could not be made again (${failure.error})${others}.`,
      );
    },
  };
}
