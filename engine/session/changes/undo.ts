// Takes a session's files back to an earlier event: a checkpoint, the plan in the journal, the writes, a checkpoint.

import { isTooBusyToUndo } from "../../../model/session/routes/undo.ts";
import { touchesPath, type UndoStep } from "../../../model/workspace/undo.ts";
import { clearStaged, restorePaths } from "../../adapters/checkpoints/restore.ts";
import { UNCOVERED } from "../../adapters/checkpoints/tree.ts";
import { toText } from "../../adapters/disk/snapshot.ts";
import { findSession } from "../../adapters/store/find.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import type { Loop } from "../../core/loop.ts";
import { storedSource } from "../../core/source.ts";
import type { Store } from "../../core/store.ts";
import type { SessionCheckpoints } from "../../features/checkpoints/checkpoints.ts";
import { UNDO_STEPS, type UndoFailure } from "../../views/changes/undo-text.ts";
import { backgroundWarnings, gapWarnings, unreadableWarnings, warningAbout } from "./diff.ts";
import { readHistory, type SessionHistory } from "./history.ts";
import { type NetChange, netChanges, replacedEdits } from "./net-changes.ts";
import { homeObjects, type Objects } from "./objects.ts";
import { checkSequence } from "./read.ts";
import { observePaths } from "./undo-facts.ts";

export interface UndoOptions {
  /** The last event whose changes stay. By default none does. */
  to?: number | undefined;
  /** Also replace what someone else has changed. The undo's own checkpoint keeps it. */
  force?: boolean | undefined;
}

export interface Undone {
  /** Whether every change since `to` is taken back. */
  ok: boolean;
  to: number;
  /** Files, links and folders. */
  restored: string[];
  removed: string[];
  /** If there are any, nothing was changed. */
  conflicts: string[];
  failures: UndoFailure[];
  /** An undo to this event takes this undo back. Null if it changed nothing. */
  redo_to: number | null;
  warnings: string[];
}

/** A session that this process owns. */
export interface UndoDeps {
  home: string;
  store: Store;
  id: string;
  loop: Loop;
  checkpoints: Pick<SessionCheckpoints, "cover" | "take">;
}

export function busyError(id: string): LawfulError {
  return new LawfulError(
    "conflict",
    `${id} has a turn or a job running, which could write during an undo; wait for it, or cancel it`,
  );
}

function checkpointError(outcome: string, error: unknown): LawfulError {
  if (error instanceof LawfulError) return error;
  const cause = /\((.*)\)/s.exec(messageOf(error))?.[1] ?? messageOf(error);
  return new LawfulError(
    "conflict",
    `${outcome}, as a checkpoint failed (${cause}); mend that, and undo again`,
  );
}

async function historyOf({ store, id }: UndoDeps, to: number): Promise<SessionHistory> {
  const history = await readHistory(storedSource(store, await findSession(store, id)));
  checkSequence(history, to);
  return history.root;
}

/** The paths that the session has changed, and those of an undo that was killed. */
function pathsAtStake(objects: Objects, { steps, unfinishedUndo }: SessionHistory, to: number): string[] {
  const starts = unfinishedUndo === undefined ? [to] : [to, unfinishedUndo.to];
  return starts.flatMap((start) => netChanges(objects, steps, start)).map(({ path }) => path);
}

/** What the tree `from` saw and did not cover, such as an ignored file, and the tree `to` lacks. */
function* uncoveredAndGone(
  objects: Objects,
  from: string,
  to: string | null,
  folder = "",
): Generator<{ path: string }> {
  if (from === to) return;
  const later = to === null ? undefined : objects.listing(to);
  for (const [name, entry] of objects.listing(from)) {
    const now = later?.get(name);
    if (entry === UNCOVERED && now === undefined) yield { path: folder + name };
    if (entry === UNCOVERED || entry.kind !== "folder" || now === UNCOVERED) continue;
    yield* uncoveredAndGone(
      objects,
      entry.hash,
      now?.kind === "folder" ? now.hash : null,
      `${folder}${name}/`,
    );
  }
}

function lossWarnings(objects: Objects, { trees }: SessionHistory, to: number): string[] {
  const [then, now] = [trees.findLast(({ sequence }) => sequence <= to) ?? trees[0], trees.at(-1)];
  if (then === undefined || now === undefined || !objects.has(then.digest)) return [];
  const gone = [...uncoveredAndGone(objects, then.digest, now.digest)];
  return warningAbout(
    "checkpoints leave out ignored files and .git, so these are gone and cannot come back (if one was only renamed, take this undo back to get it under its new name)",
    gone,
  );
}

/** After `git reset --hard`, a path can be as it first was, and so need no undo, though someone's edits of it are gone. */
function replacedWarnings(
  objects: Objects,
  { steps }: SessionHistory,
  to: number,
  changes: readonly NetChange[],
): string[] {
  const undone = new Set(changes.map(({ path }) => path));
  const replaced = replacedEdits(objects, steps, to).filter(({ path }) => !undone.has(path));
  const at = replaced.at(-1)?.at ?? 0;
  return warningAbout(
    `event ${at} replaced someone else's edits, which an undo with --to ${at - 1} brings back`,
    replaced.filter((each) => each.at === at),
  );
}

async function planAndRestore(
  deps: UndoDeps,
  objects: Objects,
  directory: string,
  result: Undone,
  forced: boolean,
) {
  const { loop, id } = deps;
  const { to } = result;
  const history = await historyOf(deps, to);
  const changes = netChanges(objects, history.steps, to);
  const unreadable = unreadableWarnings(objects, history, to);
  if (unreadable.length > 0) result.ok = false;
  result.warnings.push(
    ...unreadable,
    ...backgroundWarnings(history, to),
    ...lossWarnings(objects, history, to),
    ...replacedWarnings(objects, history, to, changes),
  );
  if (changes.length === 0 && history.unfinishedUndo === undefined) return;
  const digest = loop.state.checkpoint?.digest as string;
  const observed = observePaths(objects, changes, { directory, digest, forced });
  const [planned] = await loop.submit((put) => ({
    type: "undo",
    to,
    forced,
    paths: put(JSON.stringify(observed.map(({ path }) => toText(path)))),
    facts: observed.map(({ facts }) => facts),
  }));
  const isPlan =
    planned?.type === "undo.started" || (planned?.type === "undo.refused" && planned.data.cause !== "busy");
  if (!isPlan) throw busyError(id);
  const { steps } = planned.data;
  const pathsWith = (step: UndoStep): string[] =>
    observed.filter((_, index) => steps[index] === step).map(({ path }) => toText(path));
  result.conflicts = pathsWith("conflict");
  if (planned.type === "undo.refused") return;

  const touched = observed.filter((_, index) => touchesPath(steps[index] as UndoStep));
  const wanted = touched.map(({ path, target, current }) => ({ path, to: target, expected: current }));
  const failed = (await restorePaths(directory, objects, wanted)).map(({ path, error }) => ({
    path: toText(path),
    error,
  }));
  // If this fails, the undo stays unfinished in the journal, and the next checkpoint counts these changes as its own.
  await deps.checkpoints.take({ byUndo: true }).catch((error: unknown) => {
    throw checkpointError("the files are taken back, but that is not recorded yet", error);
  });
  await loop.submit((put) => ({ type: "undone", failures: put(JSON.stringify(failed)) }));

  const failedPaths = new Set(failed.map(({ path }) => path));
  result.restored = pathsWith("restore").filter((path) => !failedPaths.has(path));
  result.removed = pathsWith("remove").filter((path) => !failedPaths.has(path));
  const skipped = (["blocked", "unrestorable"] as const).flatMap((step) =>
    pathsWith(step).map((path) => ({ path, error: UNDO_STEPS[step] })),
  );
  result.failures = [...skipped, ...failed];
  if (touched.length > failed.length || history.unfinishedUndo !== undefined)
    result.redo_to = (history.unfinishedUndo?.at ?? planned.sequence) - 1;
  if (history.steps.some(({ late, by, at }) => late && by !== "outside" && at > to))
    result.warnings.push(
      "a call had no checkpoint until later, so whatever changed up to then counted as its work",
    );
}

export async function undoFiles(deps: UndoDeps, { to = 0, force = false }: UndoOptions): Promise<Undone> {
  const { loop, id, home } = deps;
  if (isTooBusyToUndo(loop.state)) throw busyError(id);
  const history = await historyOf(deps, to);
  const gaps = gapWarnings(history, to);
  const lists = { restored: [], removed: [], conflicts: [], failures: [] };
  const result: Undone = { ok: gaps.length === 0, to, ...lists, redo_to: null, warnings: [...gaps] };
  if (!loop.state.checkpoint?.digest) {
    if (gaps.length === 0) return result;
    throw badInput(
      `${id} ran without checkpoints, so its changes cannot be undone; use your version control`,
    );
  }
  if (!loop.state.config?.checkpoints)
    throw badInput(
      `${id} has checkpoints off, and an undo begins with one; resume it with --set checkpoints=true`,
    );
  const directory = history.setups.at(-1)?.cwd as string;
  const problem = directoryProblem(directory);
  if (problem !== null) throw badInput(`${problem}; bring it back, and undo again`);

  // Only this home's own checkpoints: what an import brought may be masked, and is not trusted to be written.
  const objects = await homeObjects(home);
  try {
    const paths = pathsAtStake(objects, history, to);
    if (history.unfinishedUndo !== undefined) await clearStaged(directory, paths);
    deps.checkpoints.cover(paths);
    await deps.checkpoints.take().catch((error: unknown) => {
      throw checkpointError("nothing was undone", error);
    });
    await planAndRestore(deps, objects, directory, result, force);
  } finally {
    objects.close();
  }
  return { ...result, ok: result.ok && result.conflicts.length + result.failures.length === 0 };
}
