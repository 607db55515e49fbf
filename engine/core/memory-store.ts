// What the engine needs of a database for memories.
import type { WriteRefusal } from "../../model/permissions/memory.ts";
import { LawfulError } from "../base/errors.ts";

export interface MemoryDraft {
  id: string;
  /** Unique among the memories that are not archived. */
  name: string;
  description: string | null;
}

export interface MemoryRow extends MemoryDraft {
  status: "active" | "archived";
  /** It increases with every change to the files. */
  version: number;
  /** How many files and folders it holds, and the files' size. */
  entries: number;
  bytes: number;
  createdAt: string;
  updatedAt: string;
}

/** What is left undefined stays as it is. */
export type MemoryChanges = { [Key in "name" | "description" | "status"]?: MemoryRow[Key] | undefined };

export interface MemoryEntry {
  /** Such as "/notes/a.md". Every folder above it is an entry too. */
  path: string;
  /** The content's SHA-256 in hex. Null for a folder. */
  hash: string | null;
  bytes: number;
  createdAt: string;
  updatedAt: string;
}

export interface MemoryWrite {
  memoryId: string;
  path: string;
  /** Null makes a folder. */
  content: Buffer | null;
  /** If given, the hash that the file must still have, or null if nothing may be there. */
  replaces?: string | null | undefined;
}

export type MemoryRefusal = WriteRefusal | "missing" | "taken";

/** Nothing was changed. It fails one commit, and does not halt the session. */
export class MemoryRefused extends LawfulError {
  readonly reason: MemoryRefusal;

  constructor(reason: MemoryRefusal, message: string) {
    super("bad_input", message);
    this.reason = reason;
  }
}

/** Each change is one transaction, and rejects with MemoryRefused. Paths and names have been checked. */
export interface MemoryStore {
  /** Rejects with "taken" if its id or its name is in use. */
  create(draft: MemoryDraft, at: Date): Promise<MemoryRow>;
  update(id: string, changes: MemoryChanges, at: Date): Promise<MemoryRow>;
  /** By id or by name. Of those with one name, the active one, or else the newest. */
  get(reference: string): Promise<MemoryRow | null>;
  /** Oldest first, archived ones included. */
  list(): Promise<MemoryRow[]>;
  /** Deletes it and its files permanently. */
  delete(id: string): Promise<void>;

  /** In the byte order of their paths. */
  entries(id: string): Promise<MemoryEntry[]>;
  /** The content of a folder is empty. */
  read(id: string, path: string): Promise<(MemoryEntry & { content: Buffer }) | null>;
  /** It creates missing parent folders. A session's write comes through `Append.memoryWrite` instead. */
  write(write: MemoryWrite, at: Date): Promise<MemoryEntry>;
  /** A folder is removed with its contents. False if nothing was there. */
  remove(id: string, path: string, at: Date): Promise<boolean>;
}

export function noSuchMemory(reference: string): MemoryRefused {
  const message = `there is no memory ${JSON.stringify(reference)}; "lawful memory list" shows those that exist`;
  return new MemoryRefused("missing", message);
}

export function memoryTaken(idOrName: string): MemoryRefused {
  return new MemoryRefused("taken", `a memory ${JSON.stringify(idOrName)} exists; use it, or choose another`);
}

export function memoryArchived({ name }: MemoryRow): MemoryRefused {
  const message = `the memory ${JSON.stringify(name)} is archived; "lawful memory restore" brings it back`;
  return new MemoryRefused("archived", message);
}
