// Applies the merge rule's step to one path at a time.
import fs from "node:fs";
import {
  afterMergeAttempt,
  bothEdited,
  contestedPath,
  type MergeAttemptOutcome,
  mergePlan,
  type PathFacts,
  sameEntry,
  type TreeEntry,
} from "../../../../model/subagents/merge.ts";
import {
  type FolderHandle,
  openFolder,
  syncToDisk,
  withFolder,
} from "../../../adapters/disk/folder-handle.ts";
import { toRawPath, toText } from "../../../adapters/disk/snapshot.ts";
import type { Swapper } from "../../../adapters/disk/swap.ts";
import { lstatIfExists } from "../../../adapters/disk/swap.ts";
import { codeOf } from "../../../base/errors.ts";
import { combinedPath, type MergeRoots, writeCombined } from "./combined-file.ts";
import { copyEntry, folderModeFor } from "./copy-entry.ts";
import { isUnchangedSince, PathReader, type PathState } from "./path-state.ts";
import { entryName, folderOf, foldersAbove } from "./paths.ts";
import type { Pause } from "./scheduling.ts";

/** The errors of a system call if the parent changed the path just before it. */
const RACE_ERRORS = ["ENOENT", "ENOTDIR", "EISDIR", "ENOTEMPTY", "EEXIST", "ELOOP", "EINVAL"];

interface Trees extends MergeRoots {
  /** The name of the folder for conflicts, in the subagent's own. */
  conflicts: string;
  home: string;
  isProtected?: ((real: string) => boolean) | undefined;
  /** The name of the temporary file that is written beside a path. */
  staging: string;
}

interface Attempt {
  outcome: MergeAttemptOutcome;
  /** Null if it threw. */
  facts: PathFacts | null;
  error?: unknown;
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

  /** The facts that it acted on. Null if the subagent did not change the path after all. */
  async merge(file: string): Promise<PathFacts | null> {
    const reader = new PathReader(file, this.#pause);
    const base = (await reader.in(this.#trees.base)).entry;
    const child = await reader.in(this.#trees.child);
    const isSpecial = child.entry.kind === "blocked" && child.stats !== undefined;
    if (isSpecial || sameEntry(child.entry, base)) return null;

    for (let number = 1; ; number++) {
      const attempt = await this.#attempt(reader, file, base, child.entry);
      const verdict = afterMergeAttempt(number, attempt.outcome);
      if (verdict === "done") return attempt.facts;
      if (verdict === "fail") throw attempt.error;
      if (verdict === "conflict") {
        const facts = contestedPath(base, child.entry);
        await this.#applyStep(file, facts, { entry: facts.parent });
        return facts;
      }
    }
  }

  /** Reads the parent's entry, and applies the step that the merge rule gives for it. */
  async #attempt(reader: PathReader, file: string, base: TreeEntry, child: TreeEntry): Promise<Attempt> {
    try {
      const parent: PathState = this.#isForbidden(file)
        ? { entry: { kind: "blocked" } }
        : await this.#readParent(reader, file);
      const facts: PathFacts = { base, parent: parent.entry, child };
      if (bothEdited(facts) && (await writeCombined(this.#trees, file, facts))) facts.editsApart = true;
      return { outcome: (await this.#applyStep(file, facts, parent)) ? "applied" : "changed", facts };
    } catch (error) {
      return {
        outcome: RACE_ERRORS.includes(codeOf(error) ?? "") ? "race_error" : "error",
        facts: null,
        error,
      };
    }
  }

  async syncFolders(): Promise<void> {
    for (const [root, folders] of this.#unsynced) {
      for (const folder of folders)
        await withFolder(openFolder(root, folder), (handle) => syncToDisk(handle.at(".")));
    }
  }

  #isForbidden(file: string): boolean {
    const { parent, home, isProtected } = this.#trees;
    if (isProtected?.(toText(parent + file))) return true;
    return !parent.startsWith(home) && `${parent}${file}/`.startsWith(home);
  }

  /** Also removes a staged file that a crashed merge left beside the path. */
  async #readParent(reader: PathReader, file: string): Promise<PathState> {
    await withFolder(openFolder(this.#trees.parent, folderOf(file)), (folder) => this.#removeStaged(folder));
    return reader.in(this.#trees.parent);
  }

  #removeStaged(folder: FolderHandle): void {
    const staged = folder.at(this.#trees.staging);
    if (lstatIfExists(staged) !== undefined) fs.unlinkSync(toRawPath(staged));
  }

  #syncLater(root: string, file: string): void {
    const folders = this.#unsynced.get(root) ?? new Set();
    for (const folder of foldersAbove(file)) folders.add(folder);
    this.#unsynced.set(root, folders);
  }

  /** False if the parent's entry changed in the meantime, and then nothing was done to it. */
  async #applyStep(file: string, facts: PathFacts, parent: PathState): Promise<boolean> {
    const step = mergePlan(facts);
    if (step === "conflict") await this.#saveConflict(file, facts.child);
    // An agreed path may have been written by a merge that crashed before syncing it.
    else this.#syncLater(this.#trees.parent, file);
    if (step === "take") return this.#take(file, this.#trees.child + file, facts.child, parent);
    if (step === "combine") return this.#take(file, combinedPath(this.#trees, file), facts.child, parent);
    if (step === "remove") return this.#remove(file, parent);
    return true;
  }

  async #saveConflict(file: string, child: TreeEntry): Promise<void> {
    if (child.kind === "absent" || child.kind === "blocked") return;
    const { folder, conflicts } = this.#trees;
    const kept = `${conflicts}/${file}`;
    const done = await withFolder(
      openFolder(folder, folderOf(kept), () => 0o700),
      (handle) => copyEntry(this.#trees.child + file, handle.at(entryName(file))),
    );
    if (typeof done === "string") throw new Error("its place among the conflicts is taken");
    this.#syncLater(folder, kept);
  }

  /** False if the entry is no longer the one that was seen, and so stays. Only an empty folder can be removed. */
  #clear(folder: FolderHandle, target: string, { stats }: PathState): boolean {
    if (stats?.isDirectory()) fs.rmdirSync(toRawPath(target));
    if (stats === undefined || stats.isDirectory()) return true;
    const isRemoved = this.#swapper.remove(folder.at(this.#trees.staging), target, stats);
    this.#removeStaged(folder);
    return isRemoved;
  }

  async #remove(file: string, parent: PathState): Promise<boolean> {
    const done = await withFolder(openFolder(this.#trees.parent, folderOf(file)), (folder) => {
      const target = folder.at(entryName(file));
      return isUnchangedSince(target, parent) && this.#clear(folder, target, parent);
    });
    return done === true;
  }

  async #take(file: string, from: string, child: TreeEntry, parent: PathState): Promise<boolean> {
    const modeOf = (folder: string) => folderModeFor(this.#trees.child + folder);
    const done = await withFolder(openFolder(this.#trees.parent, folderOf(file), modeOf), async (folder) => {
      const [target, staged] = [folder.at(entryName(file)), folder.at(this.#trees.staging)];
      try {
        if (child.kind !== "directory") await copyEntry(from, staged, parent.stats);

        // Nothing is awaited between this check and the rename.
        if (!isUnchangedSince(target, parent)) return false;
        const { stats } = parent;
        if (child.kind !== "directory" && stats && !stats.isDirectory())
          return this.#swapper.replace(staged, target, stats);
        if (!this.#clear(folder, target, parent)) return false;
        if (child.kind === "directory") fs.mkdirSync(toRawPath(target), modeOf(file));
        else this.#swapper.create(staged, target);
        return true;
      } finally {
        this.#removeStaged(folder);
      }
    });
    return done === true;
  }
}
