// Reads and replaces protected paths without following links. A path or a content holds a byte a character,
// so that a name which is not UTF-8 hides nothing.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { onDisk } from "../../adapters/disk/snapshot.ts";
import { codeOf } from "../../base/errors.ts";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
/** Linux's flag for a descriptor that only names a place, and so needs no permission on it. */
const O_PATH = 0o10000000;

/** A larger file is told by its size and times, and cannot be put back. */
export const MAX_FILE_BYTES = 32 * 1024 * 1024;
const MAX_LINKS = 40;
const MAX_COPY_DEPTH = 64;
/** File times are coarse, so a file that changed this recently may change again under the same ones. */
const SETTLED_MS = 2000;

export const Entry = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("file"), mode: z.int(), content: z.string() }),
  z.strictObject({ kind: z.literal("link"), target: z.string() }),
  z.strictObject({ kind: z.literal("directory"), names: z.array(z.string()).optional() }),
  /** Special, too large or unreadable. */
  z.strictObject({ kind: z.literal("other"), version: z.string() }),
]);
export type Entry = z.infer<typeof Entry>;

export function isWithin(folder: string, place: string): boolean {
  return place === folder || place.startsWith(folder === "/" ? "/" : `${folder}/`);
}

export function statsAt(place: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(onDisk(place), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Null if the folder cannot be listed. */
export function listing(folder: string): fs.Dirent[] | null {
  try {
    // Node 20 cannot look up the type of a name itself when the folder is given as bytes.
    const place = /^[ -~]*$/.test(folder) ? folder : onDisk(folder);
    return fs.readdirSync(place, { withFileTypes: true, encoding: "latin1" });
  } catch {
    return null;
  }
}

function versionOf({ ino, mode, size, ctimeMs }: fs.Stats): string {
  return `${ino} ${mode} ${size} ${ctimeMs}`;
}

function readEntry(place: string, stats: fs.Stats): Entry {
  const other = { kind: "other", version: versionOf(stats) } as const;
  try {
    if (stats.isSymbolicLink()) return { kind: "link", target: fs.readlinkSync(onDisk(place), "latin1") };
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return other;
    const descriptor = fs.openSync(onDisk(place), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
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
  readonly #settled = new Map<string, { version: string; entry: Entry }>();

  at(place: string): Entry | undefined {
    const stats = statsAt(place);
    if (stats === undefined) return undefined;
    if (stats.isDirectory()) return { kind: "directory" };
    const [known, version] = [this.#settled.get(place), versionOf(stats)];
    if (known?.version === version) return known.entry;
    const entry = readEntry(place, stats);
    if (Date.now() - stats.ctimeMs > SETTLED_MS) this.#settled.set(place, { version, entry });
    return entry;
  }
}

/** Where a path leads or would lead, and each place on the way there. */
export function follow(start: string): { real: string; way: string[] } {
  const way: string[] = [];
  const ahead = start.split("/").reverse();
  let [real, links] = ["/", 0];
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    const place = path.join(real, name);
    if (!["", ".", ".."].includes(name)) way.push(place);
    const stats = statsAt(place);
    const entry = stats?.isSymbolicLink() && links++ < MAX_LINKS ? readEntry(place, stats) : undefined;
    if (entry?.kind !== "link") real = place;
    else {
      if (entry.target.startsWith("/")) real = "/";
      ahead.push(...entry.target.split("/").reverse());
    }
  }
  return { real, way };
}

export function realFolder(folder: string): string {
  try {
    return fs.realpathSync.native(onDisk(folder), "latin1").replace(/\/$/, "");
  } catch {
    return folder;
  }
}

/** Runs `work` on a name that stays in this folder, whatever is renamed or linked in the meantime. */
function inFolder(folder: string, work: (held: string) => void): void {
  if (statsAt(folder) === undefined)
    inFolder(path.dirname(folder), (held) => fs.mkdirSync(onDisk(`${held}/${path.basename(folder)}`)));
  const descriptor = fs.openSync(onDisk(folder), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  const held = `/proc/self/fd/${descriptor}`;
  try {
    if (fs.readlinkSync(held, "latin1") !== folder) throw new Error("a link was put in the way");
    // Taking away its owner's permissions must not keep a change in place.
    const { mode } = fs.fstatSync(descriptor);
    if ((mode & 0o700) !== 0o700) fs.chmodSync(held, (mode & 0o7777) | 0o700);
    work(held);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Gives the owner back a folder whose mode hides what it holds. */
export function reopen(folder: string): void {
  const stats = statsAt(folder);
  if (!stats?.isDirectory() || (stats.mode & 0o500) === 0o500) return;
  try {
    inFolder(folder, () => {});
  } catch {
    // It is another user's, so no command closed it.
  }
}

/** Copies a path to `kept`, if that is given, and removes it. Nothing that is kept can be executed. */
function takeAway(place: string, kept: string | null, depth = 0): void {
  const stats = statsAt(place);
  if (stats === undefined) return;
  if (!stats.isDirectory()) {
    if (kept !== null) keepEntry(place, readEntry(place, stats), kept);
    fs.unlinkSync(onDisk(place));
    return;
  }
  if (depth > MAX_COPY_DEPTH) throw new Error("its folders are nested too deep");
  if (kept !== null) fs.mkdirSync(onDisk(kept), 0o700);
  const descriptor = fs.openSync(onDisk(place), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  try {
    const held = `/proc/self/fd/${descriptor}`;
    fs.chmodSync(held, 0o700);
    for (const { name } of listing(held) ?? [])
      takeAway(`${held}/${name}`, kept && `${kept}/${name}`, depth + 1);
  } finally {
    fs.closeSync(descriptor);
  }
  fs.rmdirSync(onDisk(place));
}

function keepEntry(place: string, entry: Entry, kept: string): void {
  if (entry.kind !== "other") {
    create(kept, entry.kind === "file" ? { ...entry, mode: 0o600 } : entry);
    return;
  }
  try {
    fs.linkSync(onDisk(place), onDisk(kept));
  } catch (error) {
    if (!["EXDEV", "EPERM"].includes(codeOf(error) ?? "")) throw error;
  }
}

function create(place: string, entry: Entry): void {
  if (entry.kind === "link") fs.symlinkSync(onDisk(entry.target), onDisk(place));
  if (entry.kind !== "file") return;
  const descriptor = fs.openSync(onDisk(place), "wx", 0o600);
  try {
    fs.writeFileSync(descriptor, onDisk(entry.content));
    fs.fchmodSync(descriptor, entry.mode);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Puts `entry`, or nothing, in the place of what is there, which is copied to `kept` if that is given. */
export function replace(place: string, entry: Entry | undefined, kept: string | null): void {
  inFolder(path.dirname(place), (held) => {
    const at = `${held}/${path.basename(place)}`;
    if (entry?.kind !== "file" && entry?.kind !== "link") return takeAway(at, kept);
    const staged = `${held}/.restoring-${randomBytes(8).toString("hex")}`;
    try {
      create(staged, entry);
      // A file is replaced in one step, so that neither git nor a crash finds it missing.
      const stats = statsAt(at);
      if (stats?.isDirectory()) takeAway(at, kept);
      else if (stats !== undefined && kept !== null) keepEntry(at, readEntry(at, stats), kept);
      fs.renameSync(onDisk(staged), onDisk(at));
    } finally {
      fs.rmSync(onDisk(staged), { force: true });
    }
  });
}
