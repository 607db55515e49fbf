// Turns a directory into a stored tree. It remembers what it saw, so a later scan costs one lstat for each entry,
// and reads only what has changed. It writes nothing outside the store.
import { hash as hashOf } from "node:crypto";
import { lstatSync, type Stats } from "node:fs";
import { availableParallelism } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Minimatch } from "minimatch";
import { stampIsTrusted } from "../../../model/workspace/checkpoint.ts";
import { entriesOf, hashOfFile, isMissingFileError, realPathOf } from "../disk/disk.ts";
import { toRawPath, toText } from "../disk/snapshot.ts";
import { bytesOf, hashOfStats, isUnreadableError, MAX_STORED_BYTES, mayBeOpenHere } from "./contents.ts";
import { addWithFolders, type IgnoreScope, ignoreFileIn, scopeAbove, scopeIn } from "./repository.ts";
import { type Stamp, StatThread } from "./stat-thread.ts";
import type { CheckpointStore } from "./store.ts";
import { type Entry, entryAt, UNCOVERED } from "./tree.ts";

const MiB = 1024 * 1024;
/** Files, folders, and the ignored names beside them. */
const MAX_ENTRIES = 1_000_000;
/** Files up to this size are always read, so that a few large ones cannot use up the bound before the source. */
const SMALL_FILE_BYTES = 64 * 1024;
/** What one scan reads of larger files, with and without keeping them. */
const MAX_READ_BYTES = { kept: 2048 * MiB, hashed: 512 * MiB };
/** With fewer, a second thread costs more than it saves. */
const MIN_FILES_FOR_THREAD = 5000;
const YIELD_EVERY_MS = 10;
const NO_THROW = { throwIfNoEntry: false } as const;

export type ContentSink = Pick<CheckpointStore, "put" | "putListing" | "listing" | "keep" | "sweeps">;

export interface ScanRequest {
  /** Who keeps the tree. */
  session: string;
  /** Stored trees. What one of them covers stays covered, even if it is ignored by now. */
  known: readonly string[];
  /** Looks only at these paths, and at whatever it has not seen before. */
  only?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
}

export interface ScannedTree {
  digest: string;
  /** Files and links. */
  files: number;
  /** Those of them whose content is not kept. */
  unkept: number;
  /** Whether a folder could not be read. */
  partial: boolean;
}

interface Scan extends Omit<ScanRequest, "only">, Omit<ScannedTree, "digest"> {
  only: Set<string> | null;
  startedMs: number;
  yieldedAt: number;
  entries: number;
  readableBytes: number;
  thread: StatThread | null;
}

/** A name in a folder, as the last scan saw it. */
class Item {
  /** Null if nothing was there, and undefined before the first look. */
  entry: Entry | typeof UNCOVERED | null | undefined;
  folder: Folder | null = null;
  isFolder = false;
  /** Undefined until the folder's rules have been asked. */
  isIgnored: boolean | undefined;
  /** The coverage under which an ignored item was last found to be left out. */
  leftOutAt = -1;
  /** Its place in the list of the thread that shares the scan, or -1. */
  threadIndex = -1;
  readonly name: string;
  /** Absolute. */
  readonly path: string;
  readonly systemPath: string | Buffer;
  /** NaN if the stamp proves nothing. No program can set a ctime back. */
  #ctimeMs = Number.NaN;
  #mtimeMs = Number.NaN;
  #ino = Number.NaN;
  #size = Number.NaN;
  #mode = 0;

  constructor(name: string, path: string) {
    this.name = name;
    this.path = path;
    this.systemPath = /[\x80-\xff]/.test(path) ? toRawPath(path) : path;
  }

  isUnchanged({ ctimeMs, mtimeMs, ino, size, mode }: Stamp): boolean {
    const isSameFile = ino === this.#ino && size === this.#size && mode === this.#mode;
    return ctimeMs === this.#ctimeMs && mtimeMs === this.#mtimeMs && isSameFile;
  }

  stamp({ ctimeMs, mtimeMs, ino, size, mode }: Stats, { startedMs }: Scan): void {
    const isTrusted = stampIsTrusted(Math.max(0, Math.floor(startedMs - ctimeMs)), ctimeMs % 1000 === 0);
    this.#ctimeMs = isTrusted ? ctimeMs : Number.NaN;
    this.#mtimeMs = mtimeMs;
    this.#ino = ino;
    this.#size = size;
    this.#mode = mode;
  }

  unstamp(): void {
    this.#ctimeMs = Number.NaN;
  }
}

interface Folder {
  items: Map<string, Item>;
  /** Its scope, and what that was made from. */
  ignoring?: { scope: IgnoreScope; outer: IgnoreScope; file: string | undefined; hasGit: boolean };
  /** Of its listing. Null if that has changed. */
  hash: string | null;
}

function isEqual(one: Item["entry"], other: Item["entry"]): boolean {
  if (!one || !other || one === UNCOVERED || other === UNCOVERED) return one === other;
  return (
    one.hash === other.hash &&
    one.mode === other.mode &&
    one.kind === other.kind &&
    one.stored === other.stored
  );
}

export class Scanner {
  readonly #store: ContentSink;
  /** Both end in "/". */
  readonly #root: string;
  readonly #home: string;
  readonly #keepsContents: boolean;
  readonly #paths = new Set<string>();
  readonly #globs = new Map<string, { glob: Minimatch; skipped: Minimatch[] }>();
  /** Rises whenever more is to be covered. */
  #coverage = 0;
  #memory: { top: Item; above: IgnoreScope; sweeps: number } | null = null;
  /** It serves the items under `top`, which were this many files when it started. */
  #helper: { thread: StatThread; top: Item; files: number } | null = null;
  readonly #sessions = new Set<string>();

  /** The scanner must be the only one that puts anything through this `store` object. */
  constructor(
    store: ContentSink,
    { cwd, home }: { cwd: string; home: string | null },
    keepsContents: boolean,
  ) {
    this.#store = store;
    this.#root = realPathOf(cwd).replace(/\/?$/, "/");
    // No path holds a NUL, so without a home none is left out for lying in it.
    this.#home = home === null ? "\0" : `${realPathOf(home)}/`;
    this.#keepsContents = keepsContents;
  }

  /** Later scans cover this path even if it is ignored. */
  cover(path: string): void {
    if (this.#paths.has(path)) return;
    addWithFolders(this.#paths, path);
    this.#coverage++;
  }

  /** It does not reach into the folders that `skipped` match. */
  coverGlob(glob: string, skipped: readonly string[] = []): void {
    const key = JSON.stringify([glob, skipped]);
    if (this.#globs.has(key)) return;
    const compile = (text: string) => new Minimatch(text, { dot: true, nonegate: true, nocomment: true });
    this.#globs.set(key, { glob: compile(glob), skipped: skipped.map(compile) });
    this.#coverage++;
  }

  /** Resolves once the tree is durable. One at a time. */
  async scan(request: ScanRequest): Promise<ScannedTree> {
    if (!this.#sessions.has(request.session)) this.#coverage++;
    this.#sessions.add(request.session);
    // A sweep in another process may free what this scan found in the store, and did not put.
    for (let tries = 0; tries < 3; tries++) {
      const sweeps = this.#store.sweeps();
      const memory = this.#memory ?? {
        top: new Item("", this.#root),
        above: scopeAbove(this.#root, this.#home),
        sweeps,
      };
      // What it remembers is only right if the whole scan succeeds.
      this.#memory = null;
      const thread = this.#helper?.top === memory.top && !request.only ? this.#helper.thread : null;
      thread?.begin();
      const tree = await this.#scanTop(memory.top, memory.above, request, thread).finally(() =>
        thread?.end(),
      );
      if (!this.#store.keep(request.session, tree.digest, memory.sweeps)) continue;
      this.#memory = { ...memory, sweeps };
      this.#renewThread(memory.top, tree.files);
      return tree;
    }
    throw new Error("other processes kept freeing the contents");
  }

  close(): void {
    this.#helper?.thread.close();
    this.#helper = null;
  }

  #renewThread(top: Item, files: number): void {
    const isCurrent = this.#helper?.top === top && files < 1.2 * this.#helper.files;
    if (isCurrent || files < MIN_FILES_FOR_THREAD || availableParallelism() < 2) return;
    this.close();
    try {
      this.#helper = { thread: new StatThread(listForThread(top, [])), top, files };
    } catch {
      // The scan needs no thread.
    }
  }

  async #scanTop(
    top: Item,
    above: IgnoreScope,
    { only, ...request }: ScanRequest,
    thread: StatThread | null,
  ): Promise<ScannedTree> {
    const scan: Scan = {
      ...request,
      thread,
      only: only ? new Set() : null,
      startedMs: Date.now(),
      yieldedAt: performance.now(),
      entries: 0,
      files: 0,
      unkept: 0,
      partial: false,
      readableBytes: MAX_READ_BYTES[this.#keepsContents ? "kept" : "hashed"],
    };
    for (const path of only ?? []) addWithFolders(scan.only ?? new Set(), this.#root + path);
    const stats = this.#statsOf(top);
    const entry =
      stats === null || stats === UNCOVERED ? stats : await this.#folderEntry(top, stats, above, scan);
    if (entry === UNCOVERED) throw new Error(`${toText(this.#root)} cannot be read`);
    const { files, unkept, partial } = scan;
    return { digest: entry?.hash ?? this.#store.putListing(new Map()), files, unkept, partial };
  }

  async #pause(scan: Scan): Promise<void> {
    if (performance.now() - scan.yieldedAt < YIELD_EVERY_MS) return;
    await nextTurn();
    scan.signal?.throwIfAborted();
    scan.yieldedAt = performance.now();
  }

  #statsOf({ systemPath }: Item): Stats | typeof UNCOVERED | null {
    try {
      return lstatSync(systemPath, NO_THROW) ?? null;
    } catch (error) {
      if (isMissingFileError(error)) return null;
      if (isUnreadableError(error)) return UNCOVERED;
      throw error;
    }
  }

  /** The last three are for a session that works in the home itself. */
  #isNeverCovered({ name, path }: Item): boolean {
    const home = this.#home;
    const isEngineFile = [home, `${home}sessions/`, `${home}checkpoints/`].includes(`${path}/`);
    return name === ".git" || isEngineFile || path.startsWith(`${home}journal.db`);
  }

  #isIgnored(item: Item, { rules }: IgnoreScope): boolean {
    // Without contents only the changed files are wanted, and those leave it out.
    if (this.#isNeverCovered(item) || (!this.#keepsContents && item.name === "node_modules")) return true;
    return rules.ignores(item.path.slice(1) + (item.isFolder ? "/" : ""));
  }

  #gitLeavesOut(item: Item, scope: IgnoreScope): boolean {
    return (item.isIgnored ?? this.#isIgnored(item, scope)) && !scope.repository?.tracks(item.path);
  }

  #knownEntries({ path }: Item, { known }: Scan): Entry[] {
    const entries = known.map((digest) => entryAt(this.#store, digest, path.slice(this.#root.length)));
    return entries.filter((entry) => entry !== null && entry !== UNCOVERED);
  }

  #isWanted(item: Item, { repository }: IgnoreScope, scan: Scan): boolean {
    if (this.#isNeverCovered(item)) return false;
    const path = item.path.slice(this.#root.length);
    return (
      this.#paths.has(path) ||
      this.#knownEntries(item, scan).length > 0 ||
      [...this.#globs.values()].some(
        ({ glob, skipped }) =>
          glob.match(toText(path), item.isFolder) &&
          !(item.isFolder && skipped.some((it) => it.match(toText(path)))),
      ) ||
      (repository?.tracks(item.path) ?? false)
    );
  }

  #isCovered(item: Item, scope: IgnoreScope, scan: Scan): boolean {
    item.isIgnored ??= this.#isIgnored(item, scope);
    if (!item.isIgnored || (item.entry && item.entry !== UNCOVERED)) return true;
    if (item.leftOutAt !== this.#coverage && this.#isWanted(item, scope, scan)) return true;
    item.leftOutAt = this.#coverage;
    return false;
  }

  /** Reads the names again, and keeps what is known of those that are still there. */
  async #list(folder: Folder, path: string, scan: Scan): Promise<void> {
    const items = new Map<string, Item>();
    const names = [];
    for (const entry of entriesOf(path)) {
      if (names.push(entry) % 256 === 0) await this.#pause(scan);
      if (names.length > MAX_ENTRIES) break;
    }
    for (const { name, isFolder } of names.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const item = folder.items.get(name) ?? new Item(name, path + name);
      if (item.isFolder !== isFolder) Object.assign(item, { isFolder, isIgnored: undefined, leftOutAt: -1 });
      items.set(name, item);
    }
    if (items.size !== folder.items.size) folder.hash = null;
    folder.items = items;
  }

  #scopeOf(folder: Folder, path: string, outer: IgnoreScope): IgnoreScope {
    const file = folder.items.has(".gitignore") ? ignoreFileIn(path) : undefined;
    const hasGit = folder.items.has(".git");
    const { ignoring } = folder;
    if (ignoring?.outer === outer && ignoring.file === file && ignoring.hasGit === hasGit)
      return ignoring.scope;
    for (const item of folder.items.values()) item.isIgnored = undefined;
    folder.hash = null;
    folder.ignoring = { scope: scopeIn(path, outer, file, hasGit), outer, file, hasGit };
    return folder.ignoring.scope;
  }

  async #folderEntry(
    item: Item,
    stats: Stats,
    outer: IgnoreScope,
    scan: Scan,
  ): Promise<Entry | typeof UNCOVERED | null> {
    const path = item.name === "" ? item.path : `${item.path}/`;
    const folder = item.folder ?? { items: new Map(), hash: null };
    if (item.folder === null || !item.isUnchanged(stats)) {
      try {
        await this.#list(folder, path, scan);
      } catch (error) {
        item.folder = null;
        if (isMissingFileError(error)) return null;
        if (!isUnreadableError(error)) throw error;
        scan.partial = true;
        return UNCOVERED;
      }
      item.folder = folder;
      item.stamp(stats, scan);
    }
    scan.entries += folder.items.size;
    if (scan.entries > MAX_ENTRIES)
      throw new Error("the directory has over 1,000,000 entries that are not ignored");
    const scope = this.#scopeOf(folder, path, outer);
    const entersRepository = item.name === "" || scope.repository !== outer.repository;
    if (entersRepository && scope.repository?.noticeNewIndex()) this.#coverage++;
    await this.#scanItems(folder, scope, scan);
    if (folder.hash === null) {
      const listing = new Map<string, Entry | typeof UNCOVERED>();
      for (const inner of folder.items.values()) {
        const { name, entry } = inner;
        if (entry)
          listing.set(
            name,
            entry !== UNCOVERED && this.#gitLeavesOut(inner, scope) ? { ...entry, ignored: true } : entry,
          );
      }
      folder.hash = this.#store.putListing(listing);
    }
    return { kind: "folder", mode: stats.mode & 0o7777, size: 0, hash: folder.hash, stored: true };
  }

  async #scanItems(folder: Folder, scope: IgnoreScope, scan: Scan): Promise<void> {
    let looks = 0;
    for (const item of folder.items.values()) {
      if (looks++ % 128 === 0) await this.#pause(scan);
      const before = item.entry;
      const isFile = item.folder === null && before !== UNCOVERED;
      const stamp = isFile && item.threadIndex >= 0 && scan.thread?.stampOf(item.threadIndex);
      if (stamp ? item.isUnchanged(stamp) : scan.only && before !== undefined && !scan.only.has(item.path)) {
        countIn(scan, item);
        continue;
      }
      const isCovered = this.#isCovered(item, scope, scan);
      const stats = isCovered ? this.#statsOf(item) : UNCOVERED;
      if (stats === null || stats === UNCOVERED) {
        scan.partial ||= isCovered && stats === UNCOVERED;
        item.entry = stats;
        item.folder = null;
        item.unstamp();
      } else if (stats.isDirectory()) {
        item.entry = await this.#folderEntry(item, stats, scope, scan);
      } else {
        if (!item.isUnchanged(stats)) {
          item.entry = await this.#fileEntry(item, stats, folder, scan);
          item.folder = null;
          item.stamp(stats, scan);
          await this.#pause(scan);
        }
        countIn(scan, item);
      }
      if (item.entry !== before && !isEqual(item.entry, before)) folder.hash = null;
    }
  }

  #mayRead(item: Item, stats: Stats, { items }: Folder, scan: Scan): boolean {
    const isDatabase = item.name.endsWith("-shm") || items.has(`${item.name}-shm`);
    if (isDatabase && mayBeOpenHere(item.path)) return false;
    if (stats.size <= SMALL_FILE_BYTES) return true;
    // Reading what an earlier scan left unread would make it look changed.
    const unread = hashOfStats(stats);
    if (stats.size > scan.readableBytes || this.#knownEntries(item, scan).some(({ hash }) => hash === unread))
      return false;
    scan.readableBytes -= stats.size;
    return true;
  }

  /** A socket or a pipe counts as nothing, so a file that it has replaced counts as deleted. */
  async #fileEntry(item: Item, stats: Stats, folder: Folder, scan: Scan): Promise<Entry | null> {
    if (!stats.isFile() && !stats.isSymbolicLink()) return null;
    const [kind, mode] = [stats.isFile() ? "file" : "link", stats.mode & 0o7777] as const;
    const unkept = (hash: string | null): Entry => ({
      kind,
      mode,
      size: stats.size,
      hash: hash ?? hashOfStats(stats),
      stored: false,
    });
    if (!this.#mayRead(item, stats, folder, scan)) return unkept(null);
    if (stats.size > MAX_STORED_BYTES)
      return unkept(await hashOfFile(item.path, stats.size, () => this.#pause(scan)));
    const bytes = bytesOf(item.path, stats);
    if (bytes === null || !this.#keepsContents) return unkept(bytes && hashOf("sha256", bytes));
    return { kind, mode, size: bytes.length, hash: this.#store.put(bytes), stored: true };
  }
}

function countIn(scan: Scan, { entry, folder }: Item): void {
  if (folder !== null) {
    for (const item of folder.items.values()) countIn(scan, item);
  } else if (entry && entry !== UNCOVERED) {
    scan.files++;
    if (!entry.stored) scan.unkept++;
  }
}

/** Adds the files below this item to `paths`, and tells each its place. */
function listForThread(item: Item, paths: string[]): string[] {
  const isListed =
    item.folder === null && item.entry && item.entry !== UNCOVERED && item.systemPath === item.path;
  item.threadIndex = isListed ? paths.push(item.path) - 1 : -1;
  for (const inner of item.folder?.items.values() ?? []) listForThread(inner, paths);
  return paths;
}
