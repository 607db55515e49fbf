// Paths in a copy are latin1 strings, one character per byte. A folder's path ends in "/", and the root's is
// empty.
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { getSystemErrorMap } from "node:util";
import { realPathOf } from "../../../adapters/disk/disk.ts";
import { toRawPath, toText } from "../../../adapters/disk/snapshot.ts";
import { messageOf } from "../../../base/errors.ts";

export function rootOf(folder: string): string {
  return realPathOf(folder).replace(/\/?$/, "/");
}

/** The folder that holds a file or a folder. */
export function folderOf(entry: string): string {
  return entry.slice(0, entry.slice(0, -1).lastIndexOf("/") + 1);
}

export function entryName(file: string): string {
  return file.slice(folderOf(file).length);
}

/** The innermost first, down to the top. */
export function foldersAbove(entry: string): string[] {
  return entry === "" ? [] : [folderOf(entry), ...foldersAbove(folderOf(entry))];
}

/** The name of a merge's temporary file. It is the same after a crash, so that a leftover can be found. */
export function stagingName(childFolder: string): string {
  return `.lawful-${hash("sha256", childFolder).slice(0, 16)}.part`;
}

/** Ignores case, since some file systems would take ".GIT" for the repository. */
export function isNeverCopied(name: string): boolean {
  return /^\.(git|lawful-[0-9a-f]{16}\.part)$/i.test(name);
}

export function displayPath(file: string): string {
  if (isUtf8(toRawPath(file))) return toText(file);
  return file.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

/** Wraps an error with the relative path that the model knows, instead of the system's. */
export function errorAtPath(file: string, error: unknown): Error {
  const known = getSystemErrorMap().get((error as NodeJS.ErrnoException | null)?.errno ?? 0);
  return new Error(`${JSON.stringify(displayPath(file) || ".")}: ${known?.[1] ?? messageOf(error)}`, {
    cause: error,
  });
}
