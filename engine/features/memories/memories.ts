// The memories of a home, for a caller outside any session.

import { badInput } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { checkOptionNames } from "../../base/options.ts";
import {
  MemoryRefused,
  type MemoryRow,
  type MemoryStore,
  memoryArchived,
  noSuchMemory,
} from "../../core/memory-store.ts";
import type { Store } from "../../core/store.ts";
import { fileInfo, type MemoryFileInfo, type MemoryInfo, memoryInfo } from "./info.ts";
import {
  checkedMemoryName,
  checkedMemoryPath,
  memoryScopeOf,
  SUBJECT_ID_PREFIX,
  subjectStore,
} from "./names.ts";

const MAX_DESCRIPTION_LENGTH = 4096;

interface NameAndDescription {
  name: string;
  description?: string | null | undefined;
}

/** `replaces` is the SHA-256 that the file must still have, or null if it must not exist yet. */
type Condition = { replaces?: string | null | undefined };

/** A `memory` is an id or a name. That of an agent's or a user's store is "agent:NAME" or "user:NAME". */
export interface Memories {
  create(options: NameAndDescription & { id?: string | undefined }): Promise<MemoryInfo>;
  /** Oldest first. */
  list(options?: { includeArchived?: boolean | undefined }): Promise<MemoryInfo[]>;
  get(memory: string): Promise<MemoryInfo>;
  update(
    memory: string,
    changes: Partial<NameAndDescription> & { status?: MemoryInfo["status"] },
  ): Promise<MemoryInfo>;
  /** Keeps its files, but nobody can read or write them until its status is "active" again. */
  archive(memory: string): Promise<MemoryInfo>;
  /** Deletes it and its files permanently. */
  delete(memory: string): Promise<void>;

  /** Every file and folder, by path. */
  files(memory: string): Promise<MemoryFileInfo[]>;
  read(memory: string, path: string): Promise<MemoryFileInfo & { content: Buffer }>;
  /** Creates or replaces a file, with its folders. A content of null makes a folder. */
  write(
    memory: string,
    path: string,
    content: string | Uint8Array | null,
    condition?: Condition,
  ): Promise<MemoryFileInfo>;
  /** A file, or a folder with all that it holds. */
  remove(memory: string, path: string): Promise<void>;
}

interface StoreAccess {
  existingStore(): Promise<Store | null>;
  writableStore(): Promise<Store>;
  now(): Date;
}

function checkDescription(description: unknown): void {
  const text = description ?? "";
  if (typeof text !== "string" || text.length > MAX_DESCRIPTION_LENGTH || text.includes("\0"))
    throw badInput(`a memory's description is a string of at most ${MAX_DESCRIPTION_LENGTH} characters`);
}

function pathInside(given: string): string {
  const path = checkedMemoryPath(given);
  if (path === "/") throw badInput("that path is the memory itself; name something in it");
  return path;
}

function bytesOf(content: unknown): Buffer | null {
  if (content === null) return null;
  if (content instanceof Uint8Array) return Buffer.from(content);
  if (typeof content === "string" && content.isWellFormed()) return Buffer.from(content);
  throw badInput("a file's content is a string of whole characters, or a Uint8Array");
}

function noSuchFile({ name }: MemoryRow, path: string): MemoryRefused {
  return new MemoryRefused("missing", `the memory ${JSON.stringify(name)} has no ${path}; check the path`);
}

/** An agent's or a user's store is created by its first write. Two writers may race to create it. */
export async function ensureSubjectStore(memories: MemoryStore, name: string, at: Date): Promise<void> {
  const draft = subjectStore(name);
  if ((await memories.get(draft.id)) !== null) return;
  await memories.create(draft, at).catch((error) => {
    if (!(error instanceof MemoryRefused)) throw error;
  });
}

export class HomeMemories implements Memories {
  readonly #home: StoreAccess;

  constructor(home: StoreAccess) {
    this.#home = home;
  }

  async #find(memory: string): Promise<{ memories: MemoryStore; row: MemoryRow }> {
    if (typeof memory !== "string") throw badInput("a memory is given by its id or its name, as a string");
    const memories = (await this.#home.existingStore())?.memories;
    const row = await memories?.get(memory);
    if (!memories || !row) throw noSuchMemory(memory);
    return { memories, row };
  }

  async #findActive(memory: string): Promise<{ memories: MemoryStore; row: MemoryRow }> {
    const found = await this.#find(memory);
    if (found.row.status === "archived") throw memoryArchived(found.row);
    return found;
  }

  async create(options: Parameters<Memories["create"]>[0]): Promise<MemoryInfo> {
    checkOptionNames("memories.create", options, ["id", "name", "description"]);
    const { id = newId("mem"), name, description = null } = options ?? {};
    if (!/^mem_[0-9a-f]{32}$/.test(id))
      throw badInput('a memory\'s id is "mem_" and 32 lowercase hex digits; correct it, or leave it out');
    if (id.startsWith(SUBJECT_ID_PREFIX))
      throw badInput(
        `ids that start with ${SUBJECT_ID_PREFIX} are for agents' and users' stores; choose another`,
      );
    checkDescription(description);
    const draft = { id, name: checkedMemoryName(name), description };
    return memoryInfo(await (await this.#home.writableStore()).memories.create(draft, this.#home.now()));
  }

  async list(options: Parameters<Memories["list"]>[0] = {}): Promise<MemoryInfo[]> {
    checkOptionNames("memories.list", options, ["includeArchived"]);
    const { includeArchived } = options;
    const rows = (await (await this.#home.existingStore())?.memories.list()) ?? [];
    return rows.filter(({ status }) => includeArchived || status === "active").map(memoryInfo);
  }

  async get(memory: string): Promise<MemoryInfo> {
    return memoryInfo((await this.#find(memory)).row);
  }

  async update(memory: string, changes: Parameters<Memories["update"]>[1]): Promise<MemoryInfo> {
    checkOptionNames("memories.update", changes, ["name", "description", "status"]);
    const { memories, row } = await this.#find(memory);
    const { name, description, status } = changes ?? {};
    if (name !== undefined) checkedMemoryName(name);
    if (name !== undefined && memoryScopeOf(row.name) !== "shared")
      throw badInput(`${row.name} is named for its owner, and keeps that name`);
    checkDescription(description);
    if (![undefined, "active", "archived"].includes(status))
      throw badInput('a memory\'s status is "active" or "archived"');
    return memoryInfo(await memories.update(row.id, { name, description, status }, this.#home.now()));
  }

  archive(memory: string): Promise<MemoryInfo> {
    return this.update(memory, { status: "archived" });
  }

  async delete(memory: string): Promise<void> {
    const { memories, row } = await this.#find(memory);
    await memories.delete(row.id);
  }

  async files(memory: string): Promise<MemoryFileInfo[]> {
    const { memories, row } = await this.#findActive(memory);
    return (await memories.entries(row.id)).map(fileInfo);
  }

  async read(memory: string, path: string): ReturnType<Memories["read"]> {
    const { memories, row } = await this.#findActive(memory);
    const file = await memories.read(row.id, pathInside(path));
    if (file === null) throw noSuchFile(row, path);
    return { ...fileInfo(file), content: file.content };
  }

  async write(...[memory, path, content, condition]: Parameters<Memories["write"]>): Promise<MemoryFileInfo> {
    checkOptionNames("memories.write", condition, ["replaces"]);
    const write = { path: pathInside(path), content: bytesOf(content), replaces: condition?.replaces };
    if (/^(agent|user):\P{C}{1,128}$/u.test(memory))
      await ensureSubjectStore((await this.#home.writableStore()).memories, memory, this.#home.now());
    const { memories, row } = await this.#find(memory);
    return fileInfo(await memories.write({ ...write, memoryId: row.id }, this.#home.now()));
  }

  async remove(memory: string, path: string): Promise<void> {
    const { memories, row } = await this.#find(memory);
    if (!(await memories.remove(row.id, pathInside(path), this.#home.now()))) throw noSuchFile(row, path);
  }
}
