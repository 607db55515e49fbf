// What a git repository says about which files are ignored. It is only read, and git itself is never run.
import { existsSync, lstatSync } from "node:fs";
import { posix } from "node:path";
import { contentOf } from "../disk/disk.ts";
import { IgnoreRules } from "../disk/ignore-rules.ts";
import { toRawPath } from "../disk/snapshot.ts";

const MAX_IGNORE_BYTES = 1024 * 1024;
const MAX_INDEX_BYTES = 256 * 1024 * 1024;
const EXTENDED_FLAGS = 0x4000;

/** Null unless it is a regular file within the bound. Paths here are absolute, and in bytes. */
function smallFile(file: string, maxBytes: number): Buffer | null {
  try {
    const stats = lstatSync(toRawPath(file));
    return stats.isFile() && stats.size <= maxBytes ? contentOf(file, stats.size) : null;
  } catch {
    return null;
  }
}

export function ignoreFileIn(folder: string): string | undefined {
  return smallFile(`${folder}.gitignore`, MAX_IGNORE_BYTES)?.toString();
}

/** The paths in an index of version 2, 3 or 4. Throws if it is cut short. */
function pathsInIndex(index: Buffer, hashBytes: number): string[] {
  const version = index.readUInt32BE(4);
  const paths: string[] = [];
  for (let left = index.readUInt32BE(8), start = 12; left > 0; left--) {
    let at = start + 40 + hashBytes;
    at += index.readUInt16BE(at) & EXTENDED_FLAGS ? 4 : 2;
    let shared = "";
    if (version === 4) {
      // A path is the one before it, less this many bytes at its end, and then the rest.
      let dropped = index.readUInt8(at) & 127;
      while (index.readUInt8(at++) & 128) dropped = ((dropped + 1) << 7) | (index.readUInt8(at) & 127);
      const previous = paths.at(-1) ?? "";
      shared = previous.slice(0, previous.length - dropped);
    }
    const end = index.indexOf(0, at);
    if (end === -1 || shared.length + end - at > 4096) throw new Error("not an index");
    paths.push(shared + index.toString("latin1", at, end));
    start = version === 4 ? end + 1 : start + ((end - start + 8) & ~7);
  }
  return paths;
}

/** Adds the path, and each folder above it. */
export function addWithFolders(paths: Set<string>, path: string): void {
  for (
    let part = path;
    part !== "" && !paths.has(part);
    part = part.slice(0, Math.max(0, part.lastIndexOf("/")))
  )
    paths.add(part);
}

/** Differs once the file has been replaced, as git does with its index. */
function stampOf(file: string): string {
  try {
    const { ino, size, ctimeMs } = lstatSync(toRawPath(file));
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return "";
  }
}

export class Repository {
  /** The top of its work tree, ending in "/". */
  readonly top: string;
  /** Those of `info/exclude`. */
  readonly rules: IgnoreRules;
  readonly #gitFolder: string;
  /** What its worktrees share. */
  readonly #commonFolder: string;
  #tracked: Set<string> | undefined;
  #indexStamp = "";

  constructor(top: string) {
    const linked = /^gitdir: (.+)/.exec(smallFile(`${top}.git`, 8192)?.toString("latin1") ?? "")?.[1];
    this.top = top;
    this.#gitFolder = posix.resolve(top, linked ?? ".git");
    const common = smallFile(`${this.#gitFolder}/commondir`, 8192)?.toString("latin1").trimEnd();
    this.#commonFolder = posix.resolve(this.#gitFolder, common ?? ".");
    const excluded = smallFile(`${this.#commonFolder}/info/exclude`, MAX_IGNORE_BYTES)?.toString();
    this.rules = new IgnoreRules().inside(top.slice(1), excluded);
  }

  /** Whether git tracks this file, or one in this folder. It is then not ignored, whatever the patterns say. */
  tracks(file: string): boolean {
    this.#tracked ??= this.#readTracked();
    return this.#tracked.has(file.slice(this.top.length));
  }

  /** Whether `tracks` may answer differently from now on, as after `git add --force` or a change of branch. */
  noticeNewIndex(): boolean {
    if (this.#tracked === undefined || stampOf(`${this.#gitFolder}/index`) === this.#indexStamp) return false;
    this.#tracked = undefined;
    return true;
  }

  #readTracked(): Set<string> {
    this.#indexStamp = stampOf(`${this.#gitFolder}/index`);
    const tracked = new Set<string>();
    const index = smallFile(`${this.#gitFolder}/index`, MAX_INDEX_BYTES);
    const config = smallFile(`${this.#commonFolder}/config`, MAX_IGNORE_BYTES)?.toString() ?? "";
    try {
      const paths =
        index === null ? [] : pathsInIndex(index, /objectformat\s*=\s*sha256/i.test(config) ? 32 : 20);
      for (const path of paths) addWithFolders(tracked, path);
    } catch {
      // Then the patterns alone decide.
    }
    return tracked;
  }
}

/** What decides whether a name in one folder is ignored. Its rules take absolute paths without the first "/". */
export interface IgnoreScope {
  rules: IgnoreRules;
  repository: Repository | null;
}

const NO_SCOPE: IgnoreScope = { rules: new IgnoreRules(), repository: null };

/** A nested repository has its own rules alone, unless it is itself ignored. */
export function scopeIn(
  folder: string,
  outer: IgnoreScope,
  ignoreFile: string | undefined,
  hasGit: boolean,
): IgnoreScope {
  const name = folder.slice(1);
  if (!hasGit || outer.rules.ignores(name)) return { ...outer, rules: outer.rules.inside(name, ignoreFile) };
  const repository = new Repository(folder);
  return { repository, rules: repository.rules.with(name, ignoreFile) };
}

/** The rules from above a directory that lies inside a repository. None if they ignore the directory itself. */
export function scopeAbove(directory: string, ceiling: string): IgnoreScope {
  const hasGit = (folder: string): boolean => existsSync(toRawPath(`${folder}.git`));
  const above: string[] = [];
  for (let folder = directory; !hasGit(folder); above.unshift(folder)) {
    if (folder === "/" || folder === ceiling) return NO_SCOPE;
    folder = posix.dirname(folder).replace(/\/?$/, "/");
  }
  const scope = above.reduce(
    (outer, folder) => scopeIn(folder, outer, ignoreFileIn(folder), hasGit(folder)),
    NO_SCOPE,
  );
  return scope.rules.ignores(directory.slice(1)) ? NO_SCOPE : scope;
}
