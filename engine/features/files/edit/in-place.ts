// Overwrites a file that cannot be replaced by a rename. Nothing here yields, so no cancel can split it.
import fs from "node:fs";
import { messageOf } from "../../../base/errors.ts";
import { checkOpenedPath } from "../symlink-race.ts";

/** The file may now hold a part of the old content and a part of the new. */
export class PartialWriteError extends Error {}

function writeRange(descriptor: number, bytes: Buffer, from: number, to: number): void {
  for (let at = from; at < to; ) at += fs.writeSync(descriptor, bytes, at, to - at, at);
}

function readStart(descriptor: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, length, 0));
}

function overwrite(descriptor: number, content: Buffer): void {
  const { size } = fs.fstatSync(descriptor);
  const overwritten = readStart(descriptor, Math.min(size, content.length));
  try {
    // Grow the file first, so that a full disk fails the write before any old byte changes.
    writeRange(descriptor, content, overwritten.length, content.length);
    writeRange(descriptor, content, 0, overwritten.length);
    fs.fsyncSync(descriptor);
    fs.ftruncateSync(descriptor, content.length);
  } catch (error) {
    try {
      fs.ftruncateSync(descriptor, size);
      writeRange(descriptor, overwritten, 0, overwritten.length);
    } catch {
      throw new PartialWriteError(messageOf(error));
    }
    throw error;
  }
}

export function writeInPlace(real: string, content: Buffer): void {
  const descriptor = fs.openSync(real, fs.constants.O_RDWR | fs.constants.O_NOFOLLOW);
  try {
    checkOpenedPath(descriptor, real);
    overwrite(descriptor, content);
    try {
      fs.fsyncSync(descriptor);
    } catch (error) {
      throw new PartialWriteError(messageOf(error));
    }
  } finally {
    fs.closeSync(descriptor);
  }
}
