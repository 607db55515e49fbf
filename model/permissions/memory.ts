// Whether a memory takes a write. A store gathers the facts and asks within the write's own transaction.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const MAX_MEMORY_FILE_BYTES = 4_194_304;
export const MAX_MEMORY_BYTES = 67_108_864;
/** Files and folders together. */
export const MAX_MEMORY_ENTRIES = 10_000;

export const WriteFacts = z.strictObject({
  isArchived: z.boolean(),
  /** A file is in the place of a folder above it, or what is at its path is of the other kind. */
  clashes: z.boolean(),
  /** The path no longer holds what the writer says that it replaces. */
  isStale: z.boolean(),
  fileBytes: Count,
  /** What the memory would hold afterwards. */
  bytesAfter: Count,
  entriesAfter: Count,
});
export type WriteFacts = z.infer<typeof WriteFacts>;

export type WriteRefusal = "archived" | "clash" | "stale" | "too_large" | "full";

export function writeVerdict(facts: WriteFacts): "stored" | WriteRefusal {
  if (facts.isArchived) return "archived";
  if (facts.clashes) return "clash";
  if (facts.isStale) return "stale";
  if (facts.fileBytes > MAX_MEMORY_FILE_BYTES) return "too_large";
  return facts.bytesAfter > MAX_MEMORY_BYTES || facts.entriesAfter > MAX_MEMORY_ENTRIES ? "full" : "stored";
}
