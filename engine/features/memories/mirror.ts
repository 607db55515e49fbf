// A private copy of a memory on disk, for the code that reads and searches files. The store is the truth.
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";
import type { MemoryEntry, MemoryRow, MemoryStore } from "../../core/memory-store.ts";
import { isWithin } from "./names.ts";

export class Mirror {
  readonly #folder: string;
  readonly #memories: MemoryStore;
  /** What is on disk, by path, with a hash of null for a folder. */
  readonly #held = new Map<string, string | null>();
  #entries: MemoryEntry[] = [];
  /** Null until the folder has been emptied of what an earlier process left. */
  #version: string | null = null;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(folder: string, memories: MemoryStore) {
    this.#folder = folder;
    this.#memories = memories;
  }

  /** Brings one file or folder up to date, and returns its path as it is stored. Null stands for an empty memory. */
  refresh(memory: MemoryRow | null, inner: string): Promise<string> {
    const refreshed = this.#latest.then(() => this.#refresh(memory, inner));
    this.#latest = refreshed.catch(() => {});
    return refreshed;
  }

  async #refresh(memory: MemoryRow | null, given: string): Promise<string> {
    const version = `${memory?.createdAt} ${memory?.version}`;
    if (this.#version === null || !existsSync(this.#folder)) {
      this.#held.clear();
      await fs.rm(this.#folder, { recursive: true, force: true });
      await fs.mkdir(this.#folder, { recursive: true, mode: privateMode("directory") });
    }
    if (version !== this.#version) {
      this.#entries = memory === null ? [] : await this.#memories.entries(memory.id);
      await this.#dropWhatIsGone();
      this.#version = version;
    }
    const inner = this.#spelledAsStored(given);
    for (const entry of this.#entries) {
      const isWanted = isWithin(inner, entry.path) || isWithin(entry.path, inner);
      if (memory && isWanted && this.#held.get(entry.path) !== entry.hash) await this.#copy(memory.id, entry);
    }
    return inner;
  }

  /** A name that is missing stands for one that differs only in Unicode normalization. */
  #spelledAsStored(inner: string): string {
    if (inner.normalize("NFC") === inner.normalize("NFD")) return inner;
    const paths = this.#entries.map((entry) => entry.path);
    return inner.split("/").reduce((folder, name) => {
      const typed = `${folder}/${name}`;
      return paths.includes(typed)
        ? typed
        : (paths.find((each) => each.normalize() === typed.normalize()) ?? typed);
    });
  }

  async #dropWhatIsGone(): Promise<void> {
    const isFolder = new Map(this.#entries.map((entry) => [entry.path, entry.hash === null]));
    // A folder was copied before what it holds, so that goes first.
    for (const [inner, hash] of [...this.#held].reverse()) {
      if (isFolder.get(inner) === (hash === null)) continue;
      await fs.rm(path.join(this.#folder, inner), { recursive: true, force: true });
      this.#held.delete(inner);
    }
  }

  async #copy(memoryId: string, entry: MemoryEntry): Promise<void> {
    const place = path.join(this.#folder, entry.path);
    if (entry.hash === null) {
      await fs.mkdir(place, { recursive: true, mode: privateMode("directory") });
      this.#held.set(entry.path, null);
      return;
    }
    const file = await this.#memories.read(memoryId, entry.path);
    // It has gone since the entries were read, so the version has moved and the next refresh will see that.
    if (!file?.hash) return;
    // A call that runs beside this one may be reading the old content.
    const temporary = `${this.#folder}.new`;
    await fs.writeFile(temporary, file.content, { mode: privateMode("file") });
    await fs.rename(temporary, place);
    this.#held.set(entry.path, file.hash);
  }

  async remove(): Promise<void> {
    await this.#latest;
    await fs.rm(this.#folder, { recursive: true, force: true });
  }
}
