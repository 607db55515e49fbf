// One pass over a file, for its hash and for where its lines are.
import { createHash } from "node:crypto";
import { setImmediate as otherWork } from "node:timers/promises";
import { countNewlines } from "../../../adapters/process/newlines.ts";
import { type FileBytes, SMALL_FILE_BYTES } from "./bytes.ts";
import { indexOfUnit, PLAIN } from "./format.ts";

export const CHUNK_BYTES = 256 * 1024;
const SURVEYS_KEPT = 16;

export interface Survey {
  /** "sha256:" and 64 hex digits. */
  hash: string;
  /** The line ends before each chunk, and last those of the whole file. */
  endsBefore: number[];
}

/** The least recently used comes first. */
const recent = new Map<string, Survey>();

/** The position after each line end in a chunk. */
export function lineEndsIn(chunk: Buffer, lineEnd: Buffer): number[] {
  const ends: number[] = [];
  for (let at = indexOfUnit(chunk, lineEnd, 0); at !== -1; at = indexOfUnit(chunk, lineEnd, at)) {
    at += lineEnd.length;
    ends.push(at);
  }
  return ends;
}

async function scan(bytes: FileBytes, lineEnd: Buffer, signal: AbortSignal): Promise<Survey> {
  const scratch = bytes.size > SMALL_FILE_BYTES ? Buffer.allocUnsafe(CHUNK_BYTES) : undefined;
  const endsAtLf = lineEnd.equals(PLAIN.lineEnd);
  const hash = createHash("sha256");
  const endsBefore = [0];
  let ends = 0;
  for (let start = 0; start < bytes.size; start += CHUNK_BYTES) {
    if (start > 0) await otherWork();
    signal.throwIfAborted();
    const chunk = bytes.slice(start, start + CHUNK_BYTES, scratch);
    hash.update(chunk);
    ends += endsAtLf ? countNewlines(chunk) : lineEndsIn(chunk, lineEnd).length;
    endsBefore.push(ends);
  }
  return { hash: `sha256:${hash.digest("hex")}`, endsBefore };
}

export async function surveyOf(bytes: FileBytes, lineEnd: Buffer, signal: AbortSignal): Promise<Survey> {
  if (bytes.version === null) return scan(bytes, lineEnd, signal);
  const key = `${bytes.version},${lineEnd.toString("hex")}`;
  const survey = recent.get(key) ?? (await scan(bytes, lineEnd, signal));
  recent.delete(key);
  recent.set(key, survey);
  for (const old of [...recent.keys()].slice(0, -SURVEYS_KEPT)) recent.delete(old);
  return survey;
}
