// What a run of a session's steps comes to, path by path. Changes from outside are not the session's.
import { type Entry, isSameEntry, type TreeChange, UNCOVERED } from "../../adapters/checkpoints/tree.ts";
import type { ChangeStep, SessionHistory } from "./history.ts";
import { changesOf, type Objects } from "./objects.ts";

export interface NetChange extends TreeChange {
  /** Someone else changed the path between two of these steps, or may have made one of them. */
  editedBetween: boolean;
}

/** An undo that was killed made the changes that it had planned. It can also leave a path vacant, half way to one. */
function isPlanned(planned: NetChange | undefined, after: Entry | null): boolean {
  if (planned === undefined) return false;
  const swapsFolder = (planned.before?.kind === "folder") !== (planned.after?.kind === "folder");
  return isSameEntry(planned.before, after) || (after === null && swapsFolder);
}

/** Each depends on all the earlier ones, so without this the time would double with every killed undo. */
const CUT_UNDO_CHANGES = new WeakMap<ChangeStep, TreeChange[]>();

/** The part of a step that the session made, with the event from which on it counts. */
function ownChanges(
  objects: Objects,
  steps: readonly ChangeStep[],
  step: ChangeStep,
): { at: number; changes: () => TreeChange[] } {
  const { by, at, cutUndo } = step;
  if (by !== "outside") return { at, changes: () => changesOf(objects, step) };
  if (cutUndo === undefined) return { at, changes: () => [] };
  const changes = (): TreeChange[] => {
    const known = CUT_UNDO_CHANGES.get(step);
    if (known !== undefined) return known;
    const plan = netChanges(objects, steps.slice(0, steps.indexOf(step)), cutUndo.to);
    const byPath = new Map(plan.map((change) => [change.path, change]));
    const own = changesOf(objects, step).filter(({ path, after }) => isPlanned(byPath.get(path), after));
    CUT_UNDO_CHANGES.set(step, own);
    return own;
  };
  return { at: cutUndo.at, changes };
}

/** Of the steps after the event `from` and up to the event `to`, in the order of their paths. */
export function netChanges(
  objects: Objects,
  steps: readonly ChangeStep[],
  from: number,
  to = Number.POSITIVE_INFINITY,
): NetChange[] {
  const net = new Map<string, NetChange>();
  for (const step of steps) {
    const { at, changes } = ownChanges(objects, steps, step);
    if (at <= from || at > to) continue;
    for (const { path, before, after } of changes()) {
      const earlier = net.get(path);
      // Once a path is back where it began, whoever put it there, its earlier changes no longer count.
      const continues = earlier !== undefined && !isSameEntry(earlier.before, before);
      const change = continues
        ? { ...earlier, after, editedBetween: earlier.editedBetween || !isSameEntry(earlier.after, before) }
        : { path, before, after, editedBetween: false };
      change.editedBetween ||= step.isDoubtful;
      if (isSameEntry(change.before, after)) net.delete(path);
      else net.set(path, change);
    }
  }
  return [...net.values()].sort((one, other) => (one.path < other.path ? -1 : 1));
}

/** Where a step after the event `from` replaced what someone else had made of a path since the session's last change. */
export function replacedEdits(
  objects: Objects,
  steps: readonly ChangeStep[],
  from: number,
): { path: string; at: number }[] {
  const seen = new Map<string, { first: Entry | null; last: Entry | null }>();
  const replaced: { path: string; at: number }[] = [];
  for (const step of steps) {
    const { at, changes } = ownChanges(objects, steps, step);
    for (const { path, before, after } of at > from ? changes() : []) {
      const { first, last } = seen.get(path) ?? { first: before, last: before };
      const isEdited = before !== null && !isSameEntry(before, last) && !isSameEntry(before, first);
      if (isEdited && step.by !== "undo") replaced.push({ path, at });
      seen.set(path, { first, last: after });
    }
  }
  return replaced;
}

type Listings = Pick<Objects, "has" | "listing">;

/** What was covered stays so, unless it can no longer be read. */
function* noLongerCovered(objects: Listings, from: string, to: string, folder = ""): Generator<string> {
  if (from === to || !objects.has(from) || !objects.has(to)) return;
  const later = objects.listing(to);
  for (const [name, before] of objects.listing(from)) {
    const after = later.get(name);
    if (before === UNCOVERED || after === undefined) continue;
    if (after === UNCOVERED) yield folder + name;
    else if (before.kind === "folder" && after.kind === "folder")
      yield* noLongerCovered(objects, before.hash, after.hash, `${folder}${name}/`);
  }
}

/** The paths that became unreadable after the event `from` and up to the event `to`. No step has their changes. */
export function becameUnreadable(
  objects: Listings,
  { trees }: SessionHistory,
  from = 0,
  to = Number.POSITIVE_INFINITY,
): { path: string }[] {
  const paths = trees.flatMap(({ sequence, digest }, index) => {
    const earlier = trees[index - 1];
    return earlier && sequence > from && sequence <= to
      ? [...noLongerCovered(objects, earlier.digest, digest)]
      : [];
  });
  return [...new Set(paths)].map((path) => ({ path }));
}
