// One bounded walk of a directory, in the order of its names.
import { hash } from "node:crypto";
import { existsSync, lstatSync, readlinkSync, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  contentOf,
  type DirectoryEntry,
  entriesOf,
  hashOfFile,
  isMissingFileError,
  realPathOf,
} from "./disk.ts";
import { IgnoreRules } from "./ignore-rules.ts";
import { type FileStamp, type Snapshot, toRawPath } from "./snapshot.ts";

const MiB = 1024 * 1024;
/** Files and folders. */
const MAX_ENTRIES = 1_000_000;
/** The names that are listed, with those that are then left out. */
const MAX_NAMES = 4_000_000;
/** Files up to this size are always read, so that a few large ones cannot use up the bound before the source. */
const SMALL_FILE_BYTES = 64 * 1024;
const MAX_CONTENT_BYTES = 512 * MiB;
/** The coarsest clock of a file system. A file that was written this shortly before a snapshot is read again. */
const CLOCK_TICK_MS = 2020;
const MAX_IGNORE_BYTES = MiB;
const YIELD_EVERY_MS = 5;

const ALWAYS_SKIPPED = [".git", "node_modules"];

/** The ignore rules as they are, and as they were at the first snapshot. */
interface Rules {
  now: IgnoreRules;
  first: IgnoreRules;
}

/** Closing a file drops this process's locks on it, and a program that uses the library may hold SQLite's. */
function isOpenDatabase(fullPath: string): boolean {
  return fullPath.endsWith("-shm") || existsSync(toRawPath(`${fullPath}-shm`));
}

function withFolders(files: Iterable<string>): Set<string> {
  const paths = new Set(files);
  for (const entry of paths) paths.add(entry.slice(0, entry.lastIndexOf("/", entry.length - 2) + 1));
  return paths;
}

class Walk {
  readonly seen: Snapshot = {
    startedMs: Date.now(),
    files: new Map(),
    ignoreFiles: new Map(),
    closed: [],
    stoppedAt: null,
  };
  readonly #root: string;
  readonly #home: string;
  readonly #first: Snapshot | null;
  /** Files in the first snapshot are checked again, even if they are ignored now. */
  readonly #known: Set<string>;
  readonly #remaining = {
    entries: MAX_ENTRIES,
    names: MAX_NAMES,
    content: MAX_CONTENT_BYTES,
    ignoreBytes: MAX_IGNORE_BYTES,
  };
  #yieldedAt = performance.now();

  constructor(cwd: string, home: string, first: Snapshot | null) {
    this.#root = realPathOf(cwd).replace(/\/?$/, "/");
    this.#home = realPathOf(home);
    this.#first = first;
    this.#known = withFolders(first?.files.keys() ?? []);
  }

  async #yieldIfDue(): Promise<void> {
    if (performance.now() - this.#yieldedAt < YIELD_EVERY_MS) return;
    await nextTurn();
    this.#yieldedAt = performance.now();
  }

  /** The last two are for a session that works in the home itself. */
  #isEngineFile(entry: string): boolean {
    const [fullPath, home] = [this.#root + entry, this.#home];
    return (
      fullPath === `${home}/` ||
      fullPath.startsWith(`${home}/sessions/`) ||
      fullPath.startsWith(`${home}/journal.db`)
    );
  }

  #isExcluded(entry: string, name: string, { now, first }: Rules): boolean {
    if (ALWAYS_SKIPPED.includes(name) || this.#isEngineFile(entry)) return true;
    return !this.#known.has(entry) && (now.ignores(entry) || first.ignores(entry));
  }

  async #list(folder: string): Promise<DirectoryEntry[]> {
    const entries: DirectoryEntry[] = [];
    try {
      for (const entry of entriesOf(this.#root + folder)) {
        if (this.#remaining.names-- <= 0) throw new Error("too many names");
        if (entries.push(entry) % 256 === 0) await this.#yieldIfDue();
      }
    } catch (error) {
      if (!isMissingFileError(error)) this.seen.closed.push(folder.slice(0, -1));
      return [];
    }
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #statOf(file: string): Stats | null {
    try {
      return lstatSync(toRawPath(this.#root + file));
    } catch (error) {
      if (!isMissingFileError(error)) this.seen.closed.push(file);
      return null;
    }
  }

  #readIgnoreFile(folder: string): void {
    const file = `${folder}.gitignore`;
    const stats = this.#statOf(file);
    if (!stats?.isFile() || stats.size > this.#remaining.ignoreBytes) return;
    this.#remaining.ignoreBytes -= stats.size;
    this.seen.ignoreFiles.set(folder, contentOf(this.#root + file, stats.size)?.toString() ?? "");
  }

  /** A file whose size is unchanged is hashed only if it was hashed before, so that the two stamps are comparable. */
  #fitsReadBudget(file: string, size: number): boolean {
    const earlier = this.#first?.files.get(file);
    if (earlier?.size === size) return earlier.hash !== null;
    if (size <= SMALL_FILE_BYTES) return true;
    if (size > this.#remaining.content) return false;
    this.#remaining.content -= size;
    return true;
  }

  async #hashOf(file: string, stats: Stats): Promise<string | null> {
    const fullPath = this.#root + file;
    if (stats.isFile()) {
      if (!this.#fitsReadBudget(file, stats.size) || isOpenDatabase(fullPath)) return null;
      return hashOfFile(fullPath, stats.size, () => this.#yieldIfDue());
    }
    try {
      return hash("sha256", readlinkSync(toRawPath(fullPath), "buffer"));
    } catch {
      return null;
    }
  }

  /** The first snapshot's stamp, if the file cannot have been written since. No program can set a ctime back. */
  #unchangedStamp(file: string, { mode, size, ctimeMs, birthtimeMs }: Stats): FileStamp | undefined {
    const earlier = this.#first?.files.get(file);
    if (earlier === undefined || ctimeMs > (this.#first?.startedMs ?? 0) - CLOCK_TICK_MS) return undefined;
    const isSame = earlier.changedMs === ctimeMs && earlier.bornMs === birthtimeMs;
    return isSame && earlier.mode === mode && earlier.size === size ? earlier : undefined;
  }

  async file(file: string): Promise<void> {
    await this.#yieldIfDue();
    const stats = this.#isEngineFile(file) ? null : this.#statOf(file);
    if (stats === null || !(stats.isFile() || stats.isSymbolicLink())) return;
    const { mode, size, ctimeMs: changedMs, birthtimeMs: bornMs } = stats;
    const stamp = this.#unchangedStamp(file, stats) ?? {
      mode,
      size,
      hash: await this.#hashOf(file, stats),
      changedMs,
      bornMs,
    };
    this.seen.files.set(file, stamp);
  }

  async folder(folder: string, outer: Rules): Promise<void> {
    const entries = await this.#list(folder);
    if (entries.some(({ name }) => name === ".gitignore")) this.#readIgnoreFile(folder);
    const rules = {
      now: outer.now.inside(folder, this.seen.ignoreFiles.get(folder)),
      first: outer.first.inside(folder, this.#first?.ignoreFiles.get(folder)),
    };
    for (const { name, isFolder } of entries) {
      await this.#yieldIfDue();
      const entry = `${folder}${name}${isFolder ? "/" : ""}`;
      if (this.#isExcluded(entry, name, rules)) continue;
      if (this.#remaining.entries-- <= 0) this.seen.stoppedAt ??= folder + name;
      if (this.seen.stoppedAt !== null) return;
      await (isFolder ? this.folder(entry, rules) : this.file(entry));
    }
  }
}

/** The files in `also` are checked even where the walk does not go. Those are returned in `outsideWalk`. */
export async function walk(
  { cwd, home }: { cwd: string; home: string },
  first: Snapshot | null,
  also: readonly string[],
): Promise<Snapshot & { outsideWalk: Set<string> }> {
  const walker = new Walk(cwd, home, first);
  await walker.folder("", { now: new IgnoreRules(), first: new IgnoreRules() });
  const outsideWalk = new Set(also.filter((file) => !walker.seen.files.has(file)));
  for (const file of outsideWalk) await walker.file(file);
  return { ...walker.seen, outsideWalk };
}
