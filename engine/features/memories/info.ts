// A memory and its files, as callers see them.
import type { MemoryEntry, MemoryRow } from "../../core/memory-store.ts";
import { type MemoryScope, memoryScopeOf } from "./names.ts";

export interface MemoryInfo {
  id: string;
  name: string;
  description: string | null;
  scope: MemoryScope;
  status: "active" | "archived";
  size_bytes: number;
  created_at: string;
  updated_at: string;
}

export interface MemoryFileInfo {
  path: string;
  is_directory: boolean;
  size_bytes: number;
  /** In hex. Null for a folder. */
  sha256: string | null;
  created_at: string;
  updated_at: string;
}

export function memoryInfo(row: MemoryRow): MemoryInfo {
  const { id, name, description, status, bytes } = row;
  const times = { created_at: row.createdAt, updated_at: row.updatedAt };
  return { id, name, description, scope: memoryScopeOf(name), status, size_bytes: bytes, ...times };
}

export function fileInfo({ path, hash, bytes, createdAt, updatedAt }: MemoryEntry): MemoryFileInfo {
  const times = { created_at: createdAt, updated_at: updatedAt };
  return { path, is_directory: hash === null, size_bytes: bytes, sha256: hash, ...times };
}
