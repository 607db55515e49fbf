// The checks that every store makes before it writes to a memory.
import { hash } from "node:crypto";
import { type WriteRefusal, writeVerdict } from "../../../model/permissions/memory.ts";
import {
  type MemoryEntry,
  MemoryRefused,
  type MemoryRow,
  type MemoryWrite,
  memoryArchived,
} from "../../core/memory-store.ts";

/** For "/a/b/c": "/a", "/a/b" and "/a/b/c". */
export function pathWithAncestors(path: string): string[] {
  const names = path.split("/");
  return names.slice(1).map((_, index) => names.slice(0, index + 2).join("/"));
}

const REFUSALS: Record<Exclude<WriteRefusal, "archived">, string> = {
  clash: "has a file in the place of a folder, or a folder in the place of a file; choose another path",
  stale: "exists with other content than was expected; read it first",
  too_large: "would be over 4 MiB; split it",
  full: "would take its memory over 64 MiB or 10,000 files and folders; remove or shorten some",
};

/** What a write adds, and the memory's totals after it. */
export interface AdmittedWrite extends Pick<MemoryRow, "entries" | "bytes"> {
  newFolders: string[];
  hash: string | null;
}

/** `found` are the entries at `pathWithAncestors(write.path)`, read while no other writer can change the memory. */
export function admitWrite(
  memory: MemoryRow,
  found: readonly MemoryEntry[],
  write: MemoryWrite,
): AdmittedWrite {
  const { path, content, replaces } = write;
  const before = found.find((entry) => entry.path === path);
  const missing = pathWithAncestors(path).filter((each) => !found.some((entry) => entry.path === each));
  const bytes = memory.bytes - (before?.bytes ?? 0) + (content?.length ?? 0);
  const entries = memory.entries + missing.length;
  const verdict = writeVerdict({
    isArchived: memory.status === "archived",
    clashes: found.some((entry) => (entry.hash !== null) !== (entry === before && content !== null)),
    isStale: replaces === null ? before !== undefined : replaces !== undefined && replaces !== before?.hash,
    fileBytes: content?.length ?? 0,
    bytesAfter: bytes,
    entriesAfter: entries,
  });
  if (verdict === "archived") throw memoryArchived(memory);
  if (verdict !== "stored") throw new MemoryRefused(verdict, `${path} ${REFUSALS[verdict]}`);
  const newFolders = missing.filter((each) => each !== path);
  return { newFolders, hash: content && hash("sha256", content), entries, bytes };
}
