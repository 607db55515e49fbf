// Compares the changes that the recording and the rerun made to files.
import type { Likeness } from "../../../model/audit/rerun.ts";
import { differences, type Entry, fileChangeOf } from "../../adapters/checkpoints/tree.ts";
import { toText } from "../../adapters/disk/snapshot.ts";
import { homeObjects, isAvailable, type Objects } from "../../session/changes/objects.ts";
import type { Translation } from "./translation.ts";
import type { FileStep } from "./work-log.ts";

/** A larger file is compared by its hash alone. */
const MAX_TEXT_BYTES = 4 * 1024 * 1024;

/** A side is true where a file is known to be, but not what it held. */
interface NetChange {
  before: Entry | true | null;
  after: Entry | true | null;
  sequence: number;
}

export interface ChangeComparison {
  likeness: Likeness;
  /** The first path that differs, in words. */
  detail?: string;
  /** The recorded step that last changed that path. */
  sequence?: number | undefined;
}

function asFile(entry: Entry | null): Entry | null {
  return entry?.kind === "folder" ? null : entry;
}

/** Of the mode only the executable bit counts, since the rest comes from the umask. */
function isSameKind(one: Entry, other: Entry): boolean {
  return one.kind === other.kind && (one.mode & 0o100) === (other.mode & 0o100);
}

function isUnchanged({ before, after }: NetChange): boolean {
  if (before === null || after === null) return before === after;
  return before !== true && after !== true && isSameKind(before, after) && before.hash === after.hash;
}

function* changesIn(
  step: FileStep,
  objects: Objects | null,
): Generator<[string, Omit<NetChange, "sequence">]> {
  if (objects === null) {
    for (const { path, change } of step.changes)
      yield [path, { before: change === "added" ? null : true, after: change === "deleted" ? null : true }];
    return;
  }
  for (const change of differences(objects, step.from, step.to)) {
    if (fileChangeOf(change) !== null)
      yield [toText(change.path), { before: asFile(change.before), after: asFile(change.after) }];
  }
}

function netChanges(steps: readonly FileStep[], objects: Objects | null): Map<string, NetChange> {
  const net = new Map<string, NetChange>();
  for (const step of steps) {
    for (const [path, { before, after }] of changesIn(step, objects))
      net.set(path, { before: (net.get(path) ?? { before }).before, after, sequence: step.sequence });
  }
  return new Map([...net].filter(([, change]) => !isUnchanged(change)));
}

function verbOf(change: NetChange | undefined): string {
  if (change === undefined) return "left alone";
  if (change.after === null) return "deleted";
  return change.before === null ? "added" : "modified";
}

export class ChangeComparer {
  readonly #recorded: Objects;
  readonly #home: string;
  readonly #translation: Translation;

  constructor(recorded: Objects, home: string, translation: Translation) {
    this.#recorded = recorded;
    this.#home = home;
    this.#translation = translation;
  }

  /** A file may name its own directory, or an id. */
  #isSameContent(recorded: Entry, rerun: Entry, objects: Objects): boolean {
    if (recorded.hash === rerun.hash) return true;
    const isSmall = Math.max(recorded.size, rerun.size) <= MAX_TEXT_BYTES;
    if (!isSmall || !this.#recorded.has(recorded.hash) || !objects.has(rerun.hash)) return false;
    const [one, other] = [this.#recorded.read(recorded.hash), objects.read(rerun.hash)];
    const neutral = (bytes: Buffer): string => this.#translation.neutral(bytes.toString("latin1"));
    return neutral(one) === neutral(other);
  }

  #compare(
    recorded: FileStep[],
    rerun: FileStep[],
    skipped: Set<string>,
    objects: Objects,
  ): ChangeComparison {
    const hasContents =
      recorded.every((step) => isAvailable(this.#recorded, step)) &&
      rerun.every((step) => isAvailable(objects, step));
    const expected = netChanges(recorded, hasContents ? this.#recorded : null);
    const found = netChanges(rerun, hasContents ? objects : null);
    for (const path of new Set([...expected.keys(), ...found.keys()])) {
      if (skipped.has(path)) continue;
      const [one, other] = [expected.get(path), found.get(path)];
      const differs = (detail: string) =>
        ({ likeness: "different", detail, sequence: one?.sequence }) as const;
      if (verbOf(one) !== verbOf(other))
        return differs(`${path} was ${verbOf(other)}, and in the recording it was ${verbOf(one)}`);
      const [was, is] = [one?.after, other?.after];
      if (!was || !is || was === true || is === true) continue;
      if (!isSameKind(was, is)) return differs(`${path} has another mode than in the recording`);
      if (!this.#isSameContent(was, is, objects))
        return differs(`${path} has other content than in the recording`);
    }
    if (hasContents) return { likeness: "same" };
    // Without the listings, the trees' digests still tell whether one step from the same tree ended alike.
    const isFromSameTree =
      recorded.length === 1 && rerun.length === 1 && recorded[0]?.from === rerun[0]?.from;
    if (!isFromSameTree || skipped.size > 0) return { likeness: "unknown" };
    const paths = [...expected.keys()].slice(0, 3).join(", ") || "a folder";
    return { likeness: "different", detail: `it changed ${paths} in another way than in the recording` };
  }

  async compare(
    recorded: FileStep[],
    rerun: FileStep[],
    skipped = new Set<string>(),
  ): Promise<ChangeComparison> {
    const treesOf = (steps: FileStep[]): string => steps.map(({ from, to }) => from + to).join();
    if (treesOf(recorded) === treesOf(rerun)) return { likeness: "same" };
    const objects = await homeObjects(this.#home);
    try {
      return this.#compare(recorded, rerun, skipped, objects);
    } finally {
      objects.close();
    }
  }
}
