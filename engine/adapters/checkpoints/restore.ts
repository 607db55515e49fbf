// Gives paths in a directory the entries that a checkpoint holds. It writes through no link, replaces each entry
// with one rename, and leaves alone whatever is not as the caller expects. It can be repeated after a crash.
import { hash } from "node:crypto";
import fs from "node:fs";
import { setImmediate } from "node:timers/promises";
import { getSystemErrorMap } from "node:util";
import { codeOf, messageOf } from "../../base/errors.ts";
import { hashOfFile, realPathOf } from "../disk/disk.ts";
import { type FolderHandle, openFolder, openToRead, withFolder } from "../disk/folder-handle.ts";
import { toRawPath } from "../disk/snapshot.ts";
import { loadSwapper, lstatIfExists, type Swapper } from "../disk/swap.ts";
import { type Entry, entriesIn, isSameEntry, type ListingSource } from "./tree.ts";

/** Always the same, so that what a crash left can be found. */
export const STAGING_NAME = ".lawful-0000000000000000.part";

const PAUSE_EVERY_MS = 20;

export interface ContentSource {
  /** Throws if the store does not hold it. */
  read(hash: string): Buffer;
}

/** Null stands for nothing at the path. */
export interface Restoration {
  path: string;
  to: Entry | null;
  /** What may be replaced. */
  expected: Entry | null;
}

export interface RestoreFailure {
  path: string;
  error: string;
}

const CHANGED = "it has changed meanwhile, or is open for writing";

function split(path: string): [folder: string, name: string] {
  const start = path.lastIndexOf("/") + 1;
  return [path.slice(0, start), path.slice(start)];
}

function rootOf(directory: string): string {
  return realPathOf(directory).replace(/\/?$/, "/");
}

function isInsideTree(path: string): boolean {
  return path.split("/").every((name) => !/^(\.{0,2}|\.git)$|\0/i.test(name));
}

/** Undefined for what no entry can stand for, such as a socket. */
async function entryOf(fullPath: string, stats: fs.Stats | undefined): Promise<Entry | null | undefined> {
  if (stats === undefined) return null;
  const known = { mode: stats.mode & 0o7777, size: stats.size, stored: false };
  if (stats.isDirectory()) return { ...known, kind: "folder", hash: "" };
  if (stats.isSymbolicLink())
    return { ...known, kind: "link", hash: hash("sha256", fs.readlinkSync(toRawPath(fullPath), "buffer")) };
  const digest = stats.isFile() ? await hashOfFile(fullPath, stats.size, async () => {}) : null;
  return digest === null ? undefined : { ...known, kind: "file", hash: digest };
}

/** A link's mode cannot be set, and differs between systems. */
function matches(found: Entry | null | undefined, entry: Entry | null): boolean {
  if (found?.kind === "link" && entry?.kind === "link") return found.hash === entry.hash;
  return found !== undefined && isSameEntry(found, entry);
}

/** Through a descriptor, since chmod follows a link. */
function setMode(fullPath: string, mode: number): void {
  const descriptor = openToRead(fullPath);
  try {
    fs.fchmodSync(descriptor, mode);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A read-only folder is made writable for this long. */
function whileWritable<Result>(folder: FolderHandle, work: () => Result): Result {
  const mode = fs.statSync(toRawPath(folder.at("."))).mode & 0o7777;
  if ((mode & 0o200) !== 0) return work();
  setMode(folder.at("."), mode | 0o200);
  try {
    return work();
  } finally {
    setMode(folder.at("."), mode);
  }
}

function clear(staged: string): void {
  const stats = lstatIfExists(staged);
  if (stats !== undefined) (stats.isDirectory() ? fs.rmdirSync : fs.unlinkSync)(toRawPath(staged));
}

function stage(staged: string, entry: Entry, contents: ContentSource): void {
  const file = toRawPath(staged);
  if (entry.kind === "folder") fs.mkdirSync(file, 0o700);
  else {
    const content = contents.read(entry.hash);
    if (hash("sha256", content) !== entry.hash) throw new Error("its stored content is damaged");
    if (entry.kind === "link") fs.symlinkSync(content, file);
    else fs.writeFileSync(file, content, { flag: "wx", mode: 0o600 });
  }
  if (entry.kind !== "link") setMode(staged, entry.mode);
}

/** False if the entry is no longer the one that was `seen`. */
function swap(swapper: Swapper, staged: string, target: string, to: Entry | null, seen?: fs.Stats): boolean {
  if (seen?.isDirectory()) fs.rmdirSync(toRawPath(target));
  else if (seen !== undefined) {
    if (to === null) return swapper.remove(staged, target, seen);
    if (to.kind !== "folder") return swapper.replace(staged, target, seen);
    fs.unlinkSync(toRawPath(target));
  }
  if (to !== null) swapper.create(staged, target);
  return true;
}

/** Null on success, or else the reason. */
async function restoreIn(
  folder: FolderHandle,
  { path, to, expected }: Restoration,
  contents: ContentSource,
): Promise<string | null> {
  const swapper = await loadSwapper();
  const [staged, target] = [folder.at(STAGING_NAME), folder.at(split(path)[1])];
  const seen = lstatIfExists(target);
  const found = await entryOf(target, seen);
  if (matches(found, to)) return null;
  if (!matches(found, expected)) return CHANGED;
  if (found?.kind === "folder" && to?.kind === "folder") {
    setMode(target, to.mode);
    return null;
  }
  return whileWritable(folder, () => {
    clear(staged);
    try {
      if (to !== null) stage(staged, to, contents);
      return swap(swapper, staged, target, to, seen) ? null : CHANGED;
    } finally {
      clear(staged);
    }
  });
}

async function restoreOne(
  root: string,
  wanted: Restoration,
  contents: ContentSource,
): Promise<string | null> {
  if (!isInsideTree(wanted.path)) return "it is not a path that a checkpoint may hold";
  try {
    const folder = openFolder(root, split(wanted.path)[0], wanted.to === null ? undefined : () => 0o777);
    if (typeof folder !== "string")
      return await withFolder(folder, (open) => restoreIn(open, wanted, contents));
    return wanted.to === null ? null : "a link or a file stands where a folder above it should be";
  } catch (error) {
    if (codeOf(error) === "EEXIST") return CHANGED;
    return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
  }
}

/** Resolves to the paths that it could not restore. One failure does not stop the others. */
export async function restorePaths(
  directory: string,
  contents: ContentSource,
  wanted: readonly Restoration[],
): Promise<RestoreFailure[]> {
  const root = rootOf(directory);
  // A folder is emptied before it goes, and made before it is filled.
  const sorted = wanted.toSorted((one, other) => (one.path < other.path ? -1 : 1));
  const ordered = [
    ...sorted.filter(({ to }) => to === null).reverse(),
    ...sorted.filter(({ to }) => to !== null),
  ];
  const failures: RestoreFailure[] = [];
  let pausedAt = performance.now();
  for (const each of ordered) {
    const error = await restoreOne(root, each, contents);
    if (error !== null) failures.push({ path: each.path, error });
    if (performance.now() - pausedAt < PAUSE_EVERY_MS) continue;
    await setImmediate();
    pausedAt = performance.now();
  }
  return failures;
}

/** Removes what a restore of these paths left behind when it was killed. */
export async function clearStaged(directory: string, paths: readonly string[]): Promise<void> {
  const root = rootOf(directory);
  for (const folder of new Set(paths.filter(isInsideTree).map((path) => split(path)[0]))) {
    await withFolder(openFolder(root, folder), (open) => {
      if (lstatIfExists(open.at(STAGING_NAME))) whileWritable(open, () => clear(open.at(STAGING_NAME)));
    });
  }
}

/** Fills an empty directory from a tree. A file whose content was not kept is a failure. */
export async function fillFromTree(
  directory: string,
  store: ContentSource & ListingSource,
  digest: string,
): Promise<RestoreFailure[]> {
  const all = [...entriesIn(store, digest)].map(([path, to]) => ({ path, to, expected: null }));
  const lost = all
    .filter(({ to }) => !to.stored)
    .map(({ path }) => ({ path, error: "its content was not kept" }));
  const kept = all.filter(({ to }) => to.stored);
  return [...lost, ...(await restorePaths(directory, store, kept))];
}
