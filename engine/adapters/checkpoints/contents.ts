// Reads one file or link for a checkpoint.
import { hash } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
} from "node:fs";
import { codeOf } from "../../base/errors.ts";
import { isMissingFileError } from "../disk/disk.ts";
import { toRawPath } from "../disk/snapshot.ts";

/** A larger file is recorded by its hash, and cannot be restored. */
export const MAX_STORED_BYTES = 32 * 1024 * 1024;

/** Errors that say something about the file. Any other, such as a failing disk, fails the checkpoint. */
const UNREADABLE = ["EACCES", "EPERM", "ENAMETOOLONG", "ELOOP", "ENXIO", "EINVAL", "ENOTCONN"];

export function isUnreadableError(error: unknown): boolean {
  return UNREADABLE.includes(codeOf(error) ?? "");
}

/** Stands for the content of a file that was not read. It changes whenever the file may have. */
export function hashOfStats({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return hash("sha256", `unread ${ino} ${size} ${mtimeMs} ${ctimeMs}`);
}

/** Null on a system that does not tell. */
function pathOfDescriptor(descriptor: number | string): string | null {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`, "latin1");
  } catch {
    return null;
  }
}

/** Closing a file drops this process's locks on it, and a program that uses the library may hold SQLite's. */
export function mayBeOpenHere(file: string): boolean {
  try {
    return readdirSync("/proc/self/fd").some((descriptor) => pathOfDescriptor(descriptor) === file);
  } catch {
    return true;
  }
}

function readFile(file: string): Buffer | null {
  const descriptor = openSync(
    toRawPath(file),
    constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK,
  );
  try {
    const stats = fstatSync(descriptor);
    // A folder above it may just have become a link, to files that the session must not reach.
    const isInPlace = [file, `${file} (deleted)`, null].includes(pathOfDescriptor(descriptor));
    if (!isInPlace || !stats.isFile() || stats.size > MAX_STORED_BYTES) return null;
    const bytes = Buffer.allocUnsafe(stats.size);
    let length = 0;
    for (let count = 1; count > 0 && length < bytes.length; length += count)
      count = readSync(descriptor, bytes, length, bytes.length - length, length);
    return bytes.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

/** A file's bytes or a link's target. Null if it cannot be read, or is something else by now. */
export function bytesOf(file: string, stats: Stats): Buffer | null {
  try {
    return stats.isFile() ? readFile(file) : readlinkSync(toRawPath(file), "buffer");
  } catch (error) {
    if (isUnreadableError(error) || isMissingFileError(error)) return null;
    throw error;
  }
}
