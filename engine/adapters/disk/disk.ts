// The file system calls of a directory walk. They are synchronous, which is several times faster.
import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, opendirSync, openSync, readSync, realpathSync } from "node:fs";
import { codeOf } from "../../base/errors.ts";
import { toBytes, toRawPath } from "./snapshot.ts";

export interface DirectoryEntry {
  name: string;
  isFolder: boolean;
}

export function isMissingFileError(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}

export function realPathOf(file: string): string {
  try {
    return realpathSync.native(file, "latin1");
  } catch {
    return toBytes(file);
  }
}

/** In no order. */
export function* entriesOf(folder: string): Generator<DirectoryEntry> {
  // Node takes this encoding here, though its types do not say so.
  const listing = opendirSync(toRawPath(folder), { encoding: "buffer" as BufferEncoding, bufferSize: 256 });
  try {
    for (let entry = listing.readSync(); entry !== null; entry = listing.readSync())
      yield { name: Buffer.from(entry.name).toString("latin1"), isFolder: entry.isDirectory() };
  } finally {
    listing.closeSync();
  }
}

/** The content of a regular file whose size was just read. Null if it cannot be read, or is something else by now. */
export function contentOf(file: string, size: number): Buffer | null {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(toRawPath(file), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    if (!fstatSync(descriptor).isFile()) return null;
    const bytes = Buffer.allocUnsafe(size + 1);
    return readSync(descriptor, bytes) === size ? bytes.subarray(0, size) : null;
  } catch {
    return null;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** It is filled and hashed in one synchronous step, so all readers can share it. */
const chunk = Buffer.allocUnsafe(256 * 1024);

/** The SHA-256 of a regular file whose size was just read. Null if it cannot be read, or has changed. */
export async function hashOfFile(
  file: string,
  size: number,
  pause: () => Promise<void>,
): Promise<string | null> {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(toRawPath(file), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    if (!fstatSync(descriptor).isFile()) return null;
    const digest = createHash("sha256");
    for (let left = size; ; await pause()) {
      const count = readSync(descriptor, chunk);
      digest.update(chunk.subarray(0, count));
      left -= count;
      if (left <= 0 || count === 0) return left === 0 ? digest.digest("hex") : null;
    }
  } catch {
    return null;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
