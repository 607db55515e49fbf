// A regular file's bytes, up to the size that it had when it was opened.
import { type BigIntStats, closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { messageOf } from "../../../base/errors.ts";
import type { ResolvedPath } from "../resolve.ts";
import { checkOpenedPath } from "../symlink-race.ts";

/** A file up to this size is read at once. Direct calls cost far less than trips to the thread pool. */
export const SMALL_FILE_BYTES = 1024 * 1024;
/** Files under /proc give their size as 0, and some never end. */
const MAX_UNSIZED_BYTES = 16 * 1024 * 1024;
/** A file's times move in ticks: of up to 10 ms, or of up to 2 s where they have no fraction. */
const [FINE_TICK_MS, COARSE_TICK_MS] = [50, 2050];

export interface FileBytes {
  size: number;
  /**
   * Identifies this version of a large file. Null if the file changed so recently that another change might
   * not show.
   */
  version: string | null;
  /** The result may be a view of `scratch`, which must be long enough. */
  slice(start: number, end: number, scratch?: Buffer): Buffer;
}

function fill(descriptor: number, buffer: Buffer, position: number): Buffer {
  let filled = 0;
  while (filled < buffer.length) {
    const read = readSync(descriptor, buffer, filled, buffer.length - filled, position + filled);
    if (read === 0) break;
    filled += read;
  }
  return buffer.subarray(0, filled);
}

function readSmall(descriptor: number, size: number, name: string): Buffer {
  if (size > 0) return fill(descriptor, Buffer.allocUnsafe(size), 0);
  const pieces: Buffer[] = [];
  for (let total = 0; total <= MAX_UNSIZED_BYTES; ) {
    const buffer = Buffer.allocUnsafe(64 * 1024);
    const piece = fill(descriptor, buffer, total);
    pieces.push(piece);
    total += piece.length;
    if (piece.length < buffer.length) return Buffer.concat(pieces);
  }
  throw new Error(`${name} reports no size and is over 16 MiB. Read a part of it with a command.`);
}

function versionOf({ dev, ino, size, mtimeNs, ctimeNs, ctimeMs }: BigIntStats): string | null {
  const tickMs = ctimeNs % 1_000_000_000n === 0n ? COARSE_TICK_MS : FINE_TICK_MS;
  return Date.now() - Number(ctimeMs) > tickMs ? [dev, ino, size, mtimeNs, ctimeNs].join() : null;
}

export function fromBuffer(whole: Buffer): FileBytes {
  return { size: whole.length, version: null, slice: (start, end) => whole.subarray(start, end) };
}

function fromDescriptor(descriptor: number, name: string): FileBytes {
  const stats = fstatSync(descriptor, { bigint: true });
  if (!stats.isFile()) throw new Error(`${name} is not a regular file, but a device, a pipe or a socket.`);
  const size = Number(stats.size);
  if (size <= SMALL_FILE_BYTES) return fromBuffer(readSmall(descriptor, size, name));
  return {
    size,
    version: versionOf(stats),
    slice(start, end, scratch) {
      const length = Math.min(end, size) - start;
      const bytes = fill(descriptor, scratch?.subarray(0, length) ?? Buffer.allocUnsafe(length), start);
      if (bytes.length < length) throw fileChangedError();
      return bytes;
    },
  };
}

export function fileChangedError(): Error {
  return new Error("The file was rewritten while it was being read. Read it again.");
}

export async function withFileBytes<Result>(
  { real, mounted }: ResolvedPath,
  name: string,
  use: (bytes: FileBytes) => Promise<Result>,
): Promise<Result> {
  let descriptor: number | undefined;
  try {
    // Since the path was checked, a pipe or a link may have taken the file's place.
    descriptor = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    if (!mounted) checkOpenedPath(descriptor, real);
    return await use(fromDescriptor(descriptor, name));
  } catch (error) {
    const isFromSystem = error instanceof Error && "syscall" in error;
    throw isFromSystem ? new Error(`${name} cannot be read: ${messageOf(error)}`) : error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
