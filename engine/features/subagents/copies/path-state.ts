// Reads what one tree has at one path, as the merge rule wants it.
import { createHash } from "node:crypto";
import { closeSync, fstatSync, lstatSync, readlinkSync, readSync, type Stats } from "node:fs";
import type { Entry } from "../../../../model/subagents/merge.ts";
import { entriesOf } from "../../../adapters/disk/disk.ts";
import { onDisk } from "../../../adapters/disk/snapshot.ts";
import { hold, openToRead, within } from "./held-folder.ts";
import { outlastTick, stampOf } from "./manifest.ts";
import { folderOf, nameOf } from "./names.ts";
import type { Pause } from "./pace.ts";

/** It is filled and hashed in one synchronous step, so all readers can share it. */
const chunk = Buffer.allocUnsafe(256 * 1024);

export interface PathState {
  entry: Entry;
  /** Undefined if nothing is there. */
  stats?: Stats;
}

export function statsAt(place: string): Stats | undefined {
  return lstatSync(onDisk(place), { throwIfNoEntry: false });
}

export function isExecutable(mode: number): boolean {
  return (mode & 0o100) !== 0;
}

/** Whether the entry at this place is still the one that was seen. */
export function isAsSeen(place: string, { stats }: PathState): boolean {
  const now = statsAt(place);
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

  versionOf(content: string): number {
    if (!this.#contents.includes(content)) this.#contents.push(content);
    return this.#contents.indexOf(content);
  }

  async in(root: string): Promise<PathState> {
    const sight = await within(hold(root, folderOf(this.#file)), async (folder): Promise<PathState> => {
      const place = folder.at(nameOf(this.#file));
      const stats = statsAt(place);
      return { stats, entry: stats === undefined ? { kind: "absent" } : await this.#entryOf(place, stats) };
    });
    return typeof sight === "string" ? { entry: { kind: sight } } : sight;
  }

  async #entryOf(place: string, stats: Stats): Promise<Entry> {
    if (stats.isDirectory()) return { kind: "directory", empty: isEmpty(place) };
    if (!stats.isFile() && !stats.isSymbolicLink()) return { kind: "blocked" };
    // So a write is either in what is read here, or shows in the stamp.
    await outlastTick(stats);
    if (stats.isSymbolicLink())
      return { kind: "symlink", version: this.versionOf(`link ${readlinkSync(onDisk(place), "latin1")}`) };
    const version = this.versionOf(await this.#digestOf(place));
    return { kind: "file", version, executable: isExecutable(stats.mode) };
  }

  async #digestOf(place: string): Promise<string> {
    const digest = createHash("sha256");
    const descriptor = openToRead(place);
    try {
      // A file that grows is not followed for ever.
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
