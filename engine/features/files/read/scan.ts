// Reads a file once, to hash it and to index its lines.
import { createHash } from "node:crypto";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { countNewlines } from "../../../adapters/process/newlines.ts";
import { type FileBytes, SMALL_FILE_BYTES } from "./bytes.ts";
import { indexOfUnit, PLAIN_TEXT } from "./format.ts";

export const CHUNK_BYTES = 256 * 1024;
const SCANS_CACHED = 16;

export interface FileScan {
  /** "sha256:" and 64 hex digits. */
  hash: string;
  /** The number of line ends before each chunk. The last item is the file's total. */
  endsBefore: number[];
}

/** The least recently used comes first. */
const cache = new Map<string, FileScan>();

/** The position after each line end in a chunk. */
export function lineEndsIn(chunk: Buffer, lineEnd: Buffer): number[] {
  const ends: number[] = [];
  for (let at = indexOfUnit(chunk, lineEnd, 0); at !== -1; at = indexOfUnit(chunk, lineEnd, at)) {
    at += lineEnd.length;
    ends.push(at);
  }
  return ends;
}

async function scanUncached(bytes: FileBytes, lineEnd: Buffer, signal: AbortSignal): Promise<FileScan> {
  const scratch = bytes.size > SMALL_FILE_BYTES ? Buffer.allocUnsafe(CHUNK_BYTES) : undefined;
  const endsAtLf = lineEnd.equals(PLAIN_TEXT.lineEnd);
  const hash = createHash("sha256");
  const endsBefore = [0];
  let ends = 0;
  for (let start = 0; start < bytes.size; start += CHUNK_BYTES) {
    if (start > 0) await yieldToEventLoop();
    signal.throwIfAborted();
    const chunk = bytes.slice(start, start + CHUNK_BYTES, scratch);
    hash.update(chunk);
    ends += endsAtLf ? countNewlines(chunk) : lineEndsIn(chunk, lineEnd).length;
    endsBefore.push(ends);
  }
  return { hash: `sha256:${hash.digest("hex")}`, endsBefore };
}

export async function scanFile(bytes: FileBytes, lineEnd: Buffer, signal: AbortSignal): Promise<FileScan> {
  if (bytes.version === null) return scanUncached(bytes, lineEnd, signal);
  const key = `${bytes.version},${lineEnd.toString("hex")}`;
  const scan = cache.get(key) ?? (await scanUncached(bytes, lineEnd, signal));
  cache.delete(key);
  cache.set(key, scan);
  for (const old of [...cache.keys()].slice(0, -SCANS_CACHED)) cache.delete(old);
  return scan;
}
