// Writes a file atomically: it gets all of the new content, or keeps the old.
import { randomBytes } from "node:crypto";
import { closeSync, constants, openSync, renameSync, type Stats } from "node:fs";
import fs, { type FileHandle } from "node:fs/promises";
import path from "node:path";
import { getSystemErrorMap } from "node:util";
import { codeOf, messageOf } from "../../../base/errors.ts";
import type { ResolvedPath } from "../resolve.ts";
import { checkOpenedPath } from "../symlink-race.ts";
import { PartialWriteError, writeInPlace } from "./in-place.ts";
import { type LinuxFiles, linuxFiles } from "./linux.ts";
import type { PendingWrites } from "./pending-writes.ts";

/** The folder is read-only or sticky, or the file is a mount point. The file itself may still be writable. */
const CANNOT_RENAME = ["EACCES", "EPERM", "EROFS", "EBUSY", "EXDEV", "ENAMETOOLONG"];
const SET_ID_BITS = 0o6000;

export class ConcurrentChangeError extends Error {}

interface SaveOptions {
  signal?: AbortSignal;
  pendingWrites?: PendingWrites;
  /** Replaces only this path, and leaves the old content under the other hard links. */
  breaksLinks?: boolean;
  /** Whether the file at this path is still the one to be replaced. If not, ConcurrentChangeError is thrown. */
  isUnchanged?: ((path: string) => boolean) | undefined;
}

/** Runs just before the content changes, with nothing awaited in between. */
function checkBeforeCommit(real: string, { signal, isUnchanged }: SaveOptions): void {
  signal?.throwIfAborted();
  if (isUnchanged?.(real) === false) throw new ConcurrentChangeError();
}

function succeeds(attempt: Promise<unknown>): Promise<boolean> {
  return attempt.then(
    () => true,
    () => false,
  );
}

/** A rename asks only for the folder's permission, and would replace a read-only file. */
function checkWritable(real: string): void {
  try {
    closeSync(openSync(real, constants.O_WRONLY | constants.O_NONBLOCK));
  } catch (error) {
    // A running program cannot be opened for writing, but can be replaced.
    if (codeOf(error) !== "ETXTBSY") throw error;
  }
}

async function copyOwnerAndMode(handle: FileHandle, { uid, gid, mode }: Stats): Promise<void> {
  const ownerKept = await succeeds(handle.chown(uid, gid));
  if (!ownerKept) await succeeds(handle.chown(-1, gid));
  const wanted = mode & 0o7777 & ~(ownerKept ? 0 : SET_ID_BITS);
  // Some file systems give every file one mode, and refuse any chmod.
  if (((await handle.stat()).mode & 0o7777) !== wanted) await handle.chmod(wanted);
}

async function syncFolder(folder: string): Promise<void> {
  const handle = await fs.open(folder, "r");
  await handle.sync().finally(() => handle.close());
}

/** An atomic exchange keeps the old file, so a write that came after the last check is detected and restored. */
function moveIntoPlace(
  temporary: string,
  real: string,
  linux: LinuxFiles | null,
  options: SaveOptions,
): void {
  const { isUnchanged } = options;
  checkBeforeCommit(real, options);
  if (!isUnchanged || !linux?.exchange(temporary, real)) {
    renameSync(temporary, real);
  } else if (!isUnchanged(temporary)) {
    renameSync(temporary, real);
    throw new ConcurrentChangeError();
  }
}

async function writeByRename(
  { real, stats }: ResolvedPath,
  content: Buffer,
  options: SaveOptions,
): Promise<void> {
  const folder = path.dirname(real);
  const linux = stats && (await linuxFiles());
  // Not named after the target, whose name may already be as long as a name can be.
  const temporary = path.join(folder, `.lawful-${randomBytes(8).toString("hex")}.tmp`);
  const removeRecord = options.pendingWrites?.recordTemporary(temporary);
  try {
    const handle = await fs.open(temporary, "wx", stats ? 0o600 : 0o666);
    try {
      checkOpenedPath(handle.fd, temporary);
      await handle.writeFile(content);
      linux?.copyAttributes(real, handle.fd);
      if (stats) await copyOwnerAndMode(handle, stats);
      await handle.sync();
    } finally {
      await handle.close();
    }
    moveIntoPlace(temporary, real, linux, options);
  } finally {
    await succeeds(fs.unlink(temporary));
    removeRecord?.();
  }
  // The write has happened, even where a folder cannot be synced.
  await succeeds(syncFolder(folder));
}

function writeWithBackup(real: string, content: Buffer, options: SaveOptions): void {
  let removeRecord = options.pendingWrites?.recordInPlace(real, content);
  try {
    checkBeforeCommit(real, options);
    writeInPlace(real, content);
  } catch (error) {
    // The backup is then the only copy of the old content.
    if (error instanceof PartialWriteError) removeRecord = undefined;
    throw error;
  } finally {
    removeRecord?.();
  }
}

async function write(file: ResolvedPath, content: Buffer, options: SaveOptions): Promise<void> {
  if (file.stats === null) {
    await fs.mkdir(path.dirname(file.real), { recursive: true });
    return writeByRename(file, content, options);
  }
  checkWritable(file.real);
  if (options.breaksLinks) return writeByRename(file, content, options);
  try {
    if (file.stats.nlink <= 1) return await writeByRename(file, content, options);
  } catch (error) {
    if (!CANNOT_RENAME.includes(codeOf(error) ?? "")) throw error;
  }
  writeWithBackup(file.real, content, options);
}

/** A system error without its path, which may be that of the temporary file. */
function causeOf(error: unknown): string | undefined {
  const { errno = 0 } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? (errno === 0 ? undefined : messageOf(error));
}

export async function saveFile(
  name: string,
  file: ResolvedPath,
  content: Buffer,
  options: SaveOptions = {},
): Promise<void> {
  try {
    await write(file, content, options);
  } catch (error) {
    if (error instanceof PartialWriteError)
      throw new Error(`${name} may be partly written (${error.message}). Read it before you continue.`);
    const cause = causeOf(error);
    if (cause === undefined) throw error;
    const next =
      codeOf(error) === "EACCES"
        ? "It or its folder is read-only for you: write elsewhere, or change the mode if it is meant to change."
        : "Remove the cause, or write elsewhere.";
    throw new Error(`${name} was not written: ${cause}. ${next}`);
  }
}
