// Reads a tree's entry at one path, in the form that the merge rule takes.
import { createHash } from "node:crypto";
import { closeSync, fstatSync, readlinkSync, readSync, type Stats } from "node:fs";
import type { TreeEntry } from "../../../../model/subagents/merge.ts";
import { entriesOf } from "../../../adapters/disk/disk.ts";
import { openFolder, openToRead, withFolder } from "../../../adapters/disk/folder-handle.ts";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { lstatIfExists } from "../../../adapters/disk/swap.ts";
import { stampOf, waitForNextTick } from "./manifest.ts";
import { entryName, folderOf } from "./paths.ts";
import type { Pause } from "./scheduling.ts";

/** It is filled and hashed in one synchronous step, so all readers can share it. */
const chunk = Buffer.allocUnsafe(256 * 1024);

export interface PathState {
  entry: TreeEntry;
  /** Undefined if nothing is there. */
  stats?: Stats;
}

export function isExecutable(mode: number): boolean {
  return (mode & 0o100) !== 0;
}

/** Whether the entry at this path is still the one that was read. */
export function isUnchangedSince(fullPath: string, { stats }: PathState): boolean {
  const now = lstatIfExists(fullPath);
  return (now && stampOf(now)) === (stats && stampOf(stats));
}

function isEmpty(folder: string): boolean {
  for (const _ of entriesOf(folder)) return false;
  return true;
}

/** Reads one path in several trees, and numbers the contents that it finds there. */
export class PathReader {
  readonly #file: string;
  readonly #pause: Pause;
  readonly #contents: string[] = [];

  constructor(file: string, pause: Pause) {
    this.#file = file;
    this.#pause = pause;
  }

  #versionOf(content: string): number {
    if (!this.#contents.includes(content)) this.#contents.push(content);
    return this.#contents.indexOf(content);
  }

  async in(root: string): Promise<PathState> {
    const state = await withFolder(
      openFolder(root, folderOf(this.#file)),
      async (folder): Promise<PathState> => {
        const fullPath = folder.at(entryName(this.#file));
        const stats = lstatIfExists(fullPath);
        return {
          stats,
          entry: stats === undefined ? { kind: "absent" } : await this.#entryOf(fullPath, stats),
        };
      },
    );
    return typeof state === "string" ? { entry: { kind: state } } : state;
  }

  async #entryOf(fullPath: string, stats: Stats): Promise<TreeEntry> {
    if (stats.isDirectory()) return { kind: "directory", empty: isEmpty(fullPath) };
    if (!stats.isFile() && !stats.isSymbolicLink()) return { kind: "blocked" };
    // After this wait, a write is either in what is read below or changes the stamp.
    await waitForNextTick(stats);
    if (stats.isSymbolicLink())
      return {
        kind: "symlink",
        version: this.#versionOf(`link ${readlinkSync(toRawPath(fullPath), "latin1")}`),
      };
    const version = this.#versionOf(await this.#digestOf(fullPath));
    return { kind: "file", version, executable: isExecutable(stats.mode) };
  }

  async #digestOf(fullPath: string): Promise<string> {
    const digest = createHash("sha256");
    const descriptor = openToRead(fullPath);
    try {
      // Stop at the initial size, in case the file keeps growing.
      for (let left = fstatSync(descriptor).size; left > 0; await this.#pause()) {
        const count = readSync(descriptor, chunk);
        if (count === 0) break;
        digest.update(chunk.subarray(0, count));
        left -= count;
      }
    } finally {
      closeSync(descriptor);
    }
    return digest.digest("hex");
  }
}
