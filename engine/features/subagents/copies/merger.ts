// Carries out the merge rule's step for one path at a time.
import fs from "node:fs";
import { type Entry, mergePlan, type PathFacts, sameEntry } from "../../../../model/subagents/merge.ts";
import { onDisk, toText } from "../../../adapters/disk/snapshot.ts";
import { codeOf } from "../../../base/errors.ts";
import { type HeldFolder, hold, makeDurable, within } from "./held-folder.ts";
import { folderOf, foldersAbove, nameOf } from "./names.ts";
import type { Pause } from "./pace.ts";
import { isAsSeen, PathReader, type PathState, statsAt } from "./path-state.ts";
import { folderModeFor, reproduce } from "./reproduce.ts";
import type { Swapper } from "./swap.ts";

const MAX_ATTEMPTS = 3;
/** What a call fails with if the parent changed the path just before it. */
const OVERTAKEN = ["ENOENT", "ENOTDIR", "EISDIR", "ENOTEMPTY", "EEXIST", "ELOOP", "EINVAL"];

interface Trees {
  base: string;
  parent: string;
  child: string;
  /** The child's own folder, and the name of the folder in it for conflicts. */
  folder: string;
  conflicts: string;
  home: string;
  isProtected?: ((real: string) => boolean) | undefined;
  /** The name of the copy that is made beside a path. */
  staging: string;
}

export class Merger {
  readonly #trees: Trees;
  readonly #pause: Pause;
  readonly #swapper: Swapper;
  /** The folders to sync, by their root. */
  readonly #unsynced = new Map<string, Set<string>>();

  constructor(trees: Trees, pause: Pause, swapper: Swapper) {
    this.#trees = trees;
    this.#pause = pause;
    this.#swapper = swapper;
  }

  /** The facts that it acted on. Null if the child did not change the path after all. */
  async merge(file: string): Promise<PathFacts | null> {
    const reader = new PathReader(file, this.#pause);
    const base = (await reader.in(this.#trees.base)).entry;
    const child = await reader.in(this.#trees.child);
    const isSpecial = child.entry.kind === "blocked" && child.stats !== undefined;
    if (isSpecial || sameEntry(child.entry, base)) return null;

    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      try {
        const parent: PathState = this.#isClosed(file)
          ? { entry: { kind: "blocked" } }
          : await this.#look(reader, file);
        const facts = { base, parent: parent.entry, child: child.entry };
        if (await this.#carryOut(file, facts, parent)) return facts;
      } catch (error) {
        if (attempt === MAX_ATTEMPTS - 1 || !OVERTAKEN.includes(codeOf(error) ?? "")) throw error;
      }
    }
    // A parent that keeps writing there, or holds the file open to write, has a version of its own.
    const parent: Entry = { kind: "file", version: reader.versionOf("changing"), executable: false };
    const facts = { base, parent, child: child.entry };
    await this.#carryOut(file, facts, { entry: parent });
    return facts;
  }

  async makeDurable(): Promise<void> {
    for (const [root, folders] of this.#unsynced) {
      for (const folder of folders) await within(hold(root, folder), (held) => makeDurable(held.at(".")));
    }
  }

  #isClosed(file: string): boolean {
    const { parent, home, isProtected } = this.#trees;
    if (isProtected?.(toText(parent + file))) return true;
    return !parent.startsWith(home) && `${parent}${file}/`.startsWith(home);
  }

  /** Also clears what a run that was cut left beside the path, whatever the step is this time. */
  async #look(reader: PathReader, file: string): Promise<PathState> {
    await within(hold(this.#trees.parent, folderOf(file)), (folder) => this.#unstage(folder));
    return reader.in(this.#trees.parent);
  }

  #unstage(folder: HeldFolder): void {
    const staged = folder.at(this.#trees.staging);
    if (statsAt(staged) !== undefined) fs.unlinkSync(onDisk(staged));
  }

  #syncLater(root: string, file: string): void {
    const folders = this.#unsynced.get(root) ?? new Set();
    for (const folder of foldersAbove(file)) folders.add(folder);
    this.#unsynced.set(root, folders);
  }

  /** False if the parent's entry changed in the meantime, and then nothing was done to it. */
  async #carryOut(file: string, facts: PathFacts, parent: PathState): Promise<boolean> {
    const step = mergePlan(facts);
    if (step === "conflict") await this.#setAside(file, facts.child);
    // An agreed path may be one that a run took just before it was cut.
    else this.#syncLater(this.#trees.parent, file);
    if (step === "take") return this.#take(file, facts.child, parent);
    if (step === "remove") return this.#remove(file, parent);
    return true;
  }

  async #setAside(file: string, child: Entry): Promise<void> {
    if (child.kind === "absent" || child.kind === "blocked") return;
    const { folder, conflicts } = this.#trees;
    const kept = `${conflicts}/${file}`;
    const done = await within(
      hold(folder, folderOf(kept), () => 0o700),
      (held) => reproduce(this.#trees.child + file, held.at(nameOf(file))),
    );
    if (typeof done === "string") throw new Error("its place among the conflicts is taken");
    this.#syncLater(folder, kept);
  }

  /** False if the entry is no longer the one that was seen, and so stays. Only an empty folder can be removed. */
  #clear(folder: HeldFolder, place: string, { stats }: PathState): boolean {
    if (stats?.isDirectory()) fs.rmdirSync(onDisk(place));
    if (stats === undefined || stats.isDirectory()) return true;
    const isRemoved = this.#swapper.remove(folder.at(this.#trees.staging), place, stats);
    this.#unstage(folder);
    return isRemoved;
  }

  async #remove(file: string, parent: PathState): Promise<boolean> {
    const done = await within(hold(this.#trees.parent, folderOf(file)), (folder) => {
      const place = folder.at(nameOf(file));
      return isAsSeen(place, parent) && this.#clear(folder, place, parent);
    });
    return done === true;
  }

  async #take(file: string, child: Entry, parent: PathState): Promise<boolean> {
    const modeOf = (folder: string) => folderModeFor(this.#trees.child + folder);
    const done = await within(hold(this.#trees.parent, folderOf(file), modeOf), async (folder) => {
      const [place, staged] = [folder.at(nameOf(file)), folder.at(this.#trees.staging)];
      try {
        if (child.kind !== "directory") await reproduce(this.#trees.child + file, staged, parent.stats);

        // Nothing is awaited from this look to the rename.
        if (!isAsSeen(place, parent)) return false;
        const { stats } = parent;
        if (child.kind !== "directory" && stats && !stats.isDirectory())
          return this.#swapper.replace(staged, place, stats);
        if (!this.#clear(folder, place, parent)) return false;
        if (child.kind === "directory") fs.mkdirSync(onDisk(place), modeOf(file));
        else this.#swapper.create(staged, place);
        return true;
      } finally {
        this.#unstage(folder);
      }
    });
    return done === true;
  }
}
