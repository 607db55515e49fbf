// Reads and replaces protected paths without following symlinks. Paths and contents are latin1 strings, one
// character per byte, so that a name which is not UTF-8 cannot hide a file.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { toRawPath } from "../../adapters/disk/snapshot.ts";
import { codeOf } from "../../base/errors.ts";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
/** Linux's flag for a descriptor that only refers to a path, and so needs no permission on it. */
const O_PATH = 0o10000000;

/** A larger file is compared by its size and times, and cannot be restored. */
export const MAX_RESTORABLE_BYTES = 32 * 1024 * 1024;
const MAX_LINKS = 40;
const MAX_COPY_DEPTH = 64;
/** Timestamps are coarse, so a file that changed this recently can change again without a new timestamp. */
const STABLE_AFTER_MS = 2000;

export const ProtectedEntry = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("file"), mode: z.int(), content: z.string() }),
  z.strictObject({ kind: z.literal("link"), target: z.string() }),
  z.strictObject({ kind: z.literal("directory"), names: z.array(z.string()).optional() }),
  /** Special, too large or unreadable. */
  z.strictObject({ kind: z.literal("other"), version: z.string() }),
]);
export type ProtectedEntry = z.infer<typeof ProtectedEntry>;

export function tryLstat(fullPath: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(toRawPath(fullPath), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Null if the folder cannot be listed. */
export function tryReadFolder(folder: string): fs.Dirent[] | null {
  try {
    // Node 20 cannot look up the type of a name itself when the folder is given as bytes.
    const fullPath = /^[ -~]*$/.test(folder) ? folder : toRawPath(folder);
    return fs.readdirSync(fullPath, { withFileTypes: true, encoding: "latin1" });
  } catch {
    return null;
  }
}

function versionOf({ ino, mode, size, ctimeMs }: fs.Stats): string {
  return `${ino} ${mode} ${size} ${ctimeMs}`;
}

function readEntry(fullPath: string, stats: fs.Stats): ProtectedEntry {
  const other = { kind: "other", version: versionOf(stats) } as const;
  try {
    if (stats.isSymbolicLink())
      return { kind: "link", target: fs.readlinkSync(toRawPath(fullPath), "latin1") };
    if (!stats.isFile() || stats.size > MAX_RESTORABLE_BYTES) return other;
    const descriptor = fs.openSync(toRawPath(fullPath), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      const bytes = Buffer.allocUnsafe(stats.size);
      const content = bytes.toString("latin1", 0, fs.readSync(descriptor, bytes));
      return { kind: "file", mode: stats.mode & 0o7777, content };
    } finally {
      fs.closeSync(descriptor);
    }
  } catch {
    return other;
  }
}

/** Reads a file again only if it has changed. */
export class EntryReader {
  readonly #cache = new Map<string, { version: string; entry: ProtectedEntry }>();

  at(fullPath: string): ProtectedEntry | undefined {
    const stats = tryLstat(fullPath);
    if (stats === undefined) return undefined;
    if (stats.isDirectory()) return { kind: "directory" };
    const [known, version] = [this.#cache.get(fullPath), versionOf(stats)];
    if (known?.version === version) return known.entry;
    const entry = readEntry(fullPath, stats);
    if (Date.now() - stats.ctimeMs > STABLE_AFTER_MS) this.#cache.set(fullPath, { version, entry });
    return entry;
  }
}

/** Resolves a path that need not exist, and lists every path visited on the way. */
export function resolveLinks(start: string): { real: string; visited: string[] } {
  const visited: string[] = [];
  const remaining = start.split("/").reverse();
  let [real, links] = ["/", 0];
  for (let name = remaining.pop(); name !== undefined; name = remaining.pop()) {
    const fullPath = path.join(real, name);
    if (!["", ".", ".."].includes(name)) visited.push(fullPath);
    const stats = tryLstat(fullPath);
    const entry = stats?.isSymbolicLink() && links++ < MAX_LINKS ? readEntry(fullPath, stats) : undefined;
    if (entry?.kind !== "link") real = fullPath;
    else {
      if (entry.target.startsWith("/")) real = "/";
      remaining.push(...entry.target.split("/").reverse());
    }
  }
  return { real, visited };
}

export function realFolder(folder: string): string {
  try {
    return fs.realpathSync.native(toRawPath(folder), "latin1").replace(/\/$/, "");
  } catch {
    return folder;
  }
}

/** Runs `work` with a path that stays bound to this folder, whatever is renamed or linked meanwhile. */
function inFolder(folder: string, work: (pinned: string) => void): void {
  if (tryLstat(folder) === undefined)
    inFolder(path.dirname(folder), (pinned) => fs.mkdirSync(toRawPath(`${pinned}/${path.basename(folder)}`)));
  const descriptor = fs.openSync(toRawPath(folder), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  const pinned = `/proc/self/fd/${descriptor}`;
  try {
    if (fs.readlinkSync(pinned, "latin1") !== folder) throw new Error("a link was put in the way");
    // Removing the owner's permissions must not keep a change from being undone.
    const { mode } = fs.fstatSync(descriptor);
    if ((mode & 0o700) !== 0o700) fs.chmodSync(pinned, (mode & 0o7777) | 0o700);
    work(pinned);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Restores the owner's access to a folder whose mode hides its contents. */
export function restoreOwnerAccess(folder: string): void {
  const stats = tryLstat(folder);
  if (!stats?.isDirectory() || (stats.mode & 0o500) === 0o500) return;
  try {
    inFolder(folder, () => {});
  } catch {
    // The folder is another user's, so no command of the session changed its mode.
  }
}

/** Copies a path to `backupPath`, if that is given, and removes it. Nothing that is kept can be executed. */
function removeKeepingCopy(fullPath: string, backupPath: string | null, depth = 0): void {
  const stats = tryLstat(fullPath);
  if (stats === undefined) return;
  if (!stats.isDirectory()) {
    if (backupPath !== null) backUpEntry(fullPath, readEntry(fullPath, stats), backupPath);
    fs.unlinkSync(toRawPath(fullPath));
    return;
  }
  if (depth > MAX_COPY_DEPTH) throw new Error("its folders are nested too deep");
  if (backupPath !== null) fs.mkdirSync(toRawPath(backupPath), 0o700);
  const descriptor = fs.openSync(toRawPath(fullPath), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  try {
    const pinned = `/proc/self/fd/${descriptor}`;
    fs.chmodSync(pinned, 0o700);
    for (const { name } of tryReadFolder(pinned) ?? [])
      removeKeepingCopy(`${pinned}/${name}`, backupPath && `${backupPath}/${name}`, depth + 1);
  } finally {
    fs.closeSync(descriptor);
  }
  fs.rmdirSync(toRawPath(fullPath));
}

function backUpEntry(fullPath: string, entry: ProtectedEntry, backupPath: string): void {
  if (entry.kind !== "other") {
    create(backupPath, entry.kind === "file" ? { ...entry, mode: 0o600 } : entry);
    return;
  }
  try {
    fs.linkSync(toRawPath(fullPath), toRawPath(backupPath));
  } catch (error) {
    if (!["EXDEV", "EPERM"].includes(codeOf(error) ?? "")) throw error;
  }
}

function create(fullPath: string, entry: ProtectedEntry): void {
  if (entry.kind === "link") fs.symlinkSync(toRawPath(entry.target), toRawPath(fullPath));
  if (entry.kind !== "file") return;
  const descriptor = fs.openSync(toRawPath(fullPath), "wx", 0o600);
  try {
    fs.writeFileSync(descriptor, toRawPath(entry.content));
    fs.fchmodSync(descriptor, entry.mode);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Replaces the path with `entry`, or removes it. The old content is copied to `backupPath`, if that is given. */
export function replaceEntry(
  fullPath: string,
  entry: ProtectedEntry | undefined,
  backupPath: string | null,
): void {
  inFolder(path.dirname(fullPath), (pinned) => {
    const at = `${pinned}/${path.basename(fullPath)}`;
    if (entry?.kind !== "file" && entry?.kind !== "link") return removeKeepingCopy(at, backupPath);
    const staged = `${pinned}/.restoring-${randomBytes(8).toString("hex")}`;
    try {
      create(staged, entry);
      // A file is replaced in one step, so that neither git nor a crash finds it missing.
      const stats = tryLstat(at);
      if (stats?.isDirectory()) removeKeepingCopy(at, backupPath);
      else if (stats !== undefined && backupPath !== null) backUpEntry(at, readEntry(at, stats), backupPath);
      fs.renameSync(toRawPath(staged), toRawPath(at));
    } finally {
      fs.rmSync(toRawPath(staged), { force: true });
    }
  });
}
