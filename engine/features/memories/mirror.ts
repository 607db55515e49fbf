// A private copy of a memory on disk, for the code that reads and searches files. The store stays
// authoritative.
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";
import type { MemoryEntry, MemoryRow, MemoryStore } from "../../core/memory-store.ts";
import { isWithin } from "./names.ts";

export class MemoryMirror {
  readonly #folder: string;
  readonly #memories: MemoryStore;
  /** What is on disk, by path, with a hash of null for a folder. */
  readonly #onDisk = new Map<string, string | null>();
  #entries: MemoryEntry[] = [];
  /** Null until the folder has been emptied of what an earlier process left. */
  #version: string | null = null;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(folder: string, memories: MemoryStore) {
    this.#folder = folder;
    this.#memories = memories;
  }

  /** Brings one file or folder up to date, and returns its path as it is stored. Null stands for an empty memory. */
  refresh(memory: MemoryRow | null, innerPath: string): Promise<string> {
    const refreshed = this.#queue.then(() => this.#refresh(memory, innerPath));
    this.#queue = refreshed.catch(() => {});
    return refreshed;
  }

  async #refresh(memory: MemoryRow | null, given: string): Promise<string> {
    const version = `${memory?.createdAt} ${memory?.version}`;
    if (this.#version === null || !existsSync(this.#folder)) {
      this.#onDisk.clear();
      await fs.rm(this.#folder, { recursive: true, force: true });
      await fs.mkdir(this.#folder, { recursive: true, mode: privateMode("directory") });
    }
    if (version !== this.#version) {
      this.#entries = memory === null ? [] : await this.#memories.entries(memory.id);
      await this.#removeDeleted();
      this.#version = version;
    }
    const innerPath = this.#spelledAsStored(given);
    for (const entry of this.#entries) {
      const isWanted = isWithin(innerPath, entry.path) || isWithin(entry.path, innerPath);
      if (memory && isWanted && this.#onDisk.get(entry.path) !== entry.hash)
        await this.#copy(memory.id, entry);
    }
    return innerPath;
  }

  /** A missing name resolves to a stored one that differs only in Unicode normalization. */
  #spelledAsStored(innerPath: string): string {
    if (innerPath.normalize("NFC") === innerPath.normalize("NFD")) return innerPath;
    const paths = this.#entries.map((entry) => entry.path);
    return innerPath.split("/").reduce((folder, name) => {
      const typed = `${folder}/${name}`;
      return paths.includes(typed)
        ? typed
        : (paths.find((each) => each.normalize() === typed.normalize()) ?? typed);
    });
  }

  async #removeDeleted(): Promise<void> {
    const isFolder = new Map(this.#entries.map((entry) => [entry.path, entry.hash === null]));
    // Folders were copied before their contents, so the reverse order removes contents first.
    for (const [innerPath, hash] of [...this.#onDisk].reverse()) {
      if (isFolder.get(innerPath) === (hash === null)) continue;
      await fs.rm(path.join(this.#folder, innerPath), { recursive: true, force: true });
      this.#onDisk.delete(innerPath);
    }
  }

  async #copy(memoryId: string, entry: MemoryEntry): Promise<void> {
    const target = path.join(this.#folder, entry.path);
    if (entry.hash === null) {
      await fs.mkdir(target, { recursive: true, mode: privateMode("directory") });
      this.#onDisk.set(entry.path, null);
      return;
    }
    const file = await this.#memories.read(memoryId, entry.path);
    // The file was deleted after the entries were read. The next refresh sees the new version.
    if (!file?.hash) return;
    // A call that runs beside this one may be reading the old content.
    const temporary = `${this.#folder}.new`;
    await fs.writeFile(temporary, file.content, { mode: privateMode("file") });
    await fs.rename(temporary, target);
    this.#onDisk.set(entry.path, file.hash);
  }

  async remove(): Promise<void> {
    await this.#queue;
    await fs.rm(this.#folder, { recursive: true, force: true });
  }
}
