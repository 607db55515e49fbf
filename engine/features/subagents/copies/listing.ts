// Lists the entries of a tree that are copied or merged back. Only entries found on disk are listed.
import { lstatSync } from "node:fs";
import {
  contentOf,
  type DirectoryEntry,
  entriesOf,
  isMissingFileError,
} from "../../../adapters/disk/disk.ts";
import { IgnoreRules } from "../../../adapters/disk/ignore-rules.ts";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { isDependencyOrCache } from "./caches.ts";
import { type GitList, isRepository } from "./git.ts";
import type { Manifest } from "./manifest.ts";
import { errorAtPath, folderOf, isNeverCopied } from "./paths.ts";
import type { Pause } from "./scheduling.ts";

const MAX_NAMES_IN_FOLDER = 1_000_000;
const MAX_IGNORE_BYTES = 1024 * 1024;

export interface TreeListing {
  /** Every entry that is not a folder. */
  files: string[];
  /** Deepest first, and without a trailing "/". */
  folders: string[];
  repositories: Set<string>;
  /** With `includesIgnored`: what was left out anyway. A folder's path ends in "/". */
  dropped: string[];
}

interface ListOptions {
  root: string;
  /** The limit on files, and separately on folders. */
  limit: number;
  pause: Pause;
  /** The manifest, if the tree is a copy. Its entries are listed even if they are now ignored. */
  given: Manifest | null;
  /** List ignored entries too, except for dependency and cache folders. */
  includesIgnored?: boolean;
  /** A folder that is left out, as a whole path. */
  exclude?: string;
  askGit?: (folder: string) => Promise<GitList | null>;
}

/** What decides which entries of a folder are ignored. */
interface Scope {
  rules: IgnoreRules;
  /** If git decides, `rules` apply only to empty folders, which git does not list. */
  byGit: boolean;
}

class Lister {
  readonly listing: TreeListing = { files: [], folders: [], repositories: new Set(), dropped: [] };
  readonly #options: ListOptions;
  /** What git listed. */
  readonly #gitPaths = new Set<string>();
  /** The folders above those. */
  readonly #gitFolders = new Set<string>();

  constructor(options: ListOptions) {
    this.#options = options;
  }

  async newScope(folder: string): Promise<Scope> {
    const listTree = await this.#options.askGit?.(this.#options.root + folder);
    for (const listed of listTree?.paths ?? []) {
      const entry = folder + listed.replace(/\/$/, "");
      for (let above = folderOf(entry); !this.#gitFolders.has(above); above = folderOf(above))
        this.#gitFolders.add(above);
      if (this.#gitPaths.add(entry).size % 256 === 0) await this.#options.pause();
    }
    return { rules: new IgnoreRules(), byGit: listTree?.isComplete ?? false };
  }

  async #entriesIn(folder: string): Promise<DirectoryEntry[]> {
    const entries: DirectoryEntry[] = [];
    try {
      for (const entry of entriesOf(this.#options.root + folder)) {
        if (entries.push(entry) % 256 === 0) await this.#options.pause();
        if (entries.length > MAX_NAMES_IN_FOLDER) throw new Error("it holds over 1,000,000 names");
      }
    } catch (error) {
      if (!isMissingFileError(error)) throw errorAtPath(folder, error);
    }
    return entries;
  }

  #ignoreText(folder: string): string | undefined {
    const file = `${this.#options.root}${folder}.gitignore`;
    const stats = lstatSync(toRawPath(file), { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (stats.size > MAX_IGNORE_BYTES) throw errorAtPath(`${folder}.gitignore`, "it is over 1 MiB");
    return contentOf(file, stats.size)?.toString();
  }

  #add(kind: "files" | "folders", entry: string): void {
    const { limit, includesIgnored } = this.#options;
    if (this.listing[kind].push(entry) > limit)
      throw new Error(
        `it has over ${limit.toLocaleString("en-US")} ${kind}${includesIgnored ? "" : " that are not ignored"}`,
      );
  }

  #isKnown(entry: string): boolean {
    return this.#options.given?.stamps.has(entry) || this.#gitPaths.has(entry);
  }

  async #subfolder(entry: string, outer: Scope): Promise<void> {
    const { root, given, exclude, askGit, includesIgnored } = this.#options;
    const folder = `${entry}/`;
    const isKnown = this.#isKnown(entry) || this.#gitFolders.has(folder);
    if (root + folder === exclude) return;
    if (!isKnown && outer.rules.ignores(folder)) {
      if (!includesIgnored) return;
      if (isDependencyOrCache(root + folder)) return void this.listing.dropped.push(folder);
    }

    const isNested = outer.byGit
      ? this.#gitPaths.has(entry)
      : askGit !== undefined && isRepository(root + folder);
    const isOwnScope = isNested || given?.repositories.has(folder);
    // Git also names a folder that stands where a tracked file was.
    if (isOwnScope && (!isNested || isRepository(root + folder))) this.listing.repositories.add(folder);
    const scope = isOwnScope ? await this.newScope(folder) : outer;

    const entries = await this.#entriesIn(folder);
    // Git skipped these files, so a rule from outside this tree ignores them.
    if (!isKnown && scope.byGit && !isOwnScope && entries.some(({ isFolder }) => !isFolder)) return;
    const count = () => this.listing.files.length + this.listing.folders.length;
    const before = count();
    await this.walk(folder, scope, entries);
    if (isKnown || entries.length === 0 || count() > before) this.#add("folders", entry);
  }

  async walk(folder: string, outer: Scope, found?: DirectoryEntry[]): Promise<void> {
    const entries = found ?? (await this.#entriesIn(folder));
    const text = entries.some(({ name }) => name === ".gitignore") ? this.#ignoreText(folder) : undefined;
    const scope = { ...outer, rules: outer.rules.inside(folder, text) };
    for (const { name, isFolder } of entries) {
      await this.#options.pause();
      const entry = folder + name;
      if (isNeverCopied(name)) this.listing.dropped.push(isFolder ? `${entry}/` : entry);
      else if (isFolder) await this.#subfolder(entry, scope);
      else if (
        this.#options.includesIgnored ||
        this.#isKnown(entry) ||
        !(scope.byGit || scope.rules.ignores(entry))
      )
        this.#add("files", entry);
    }
  }
}

export async function listTree(options: ListOptions): Promise<TreeListing> {
  const lister = new Lister(options);
  await lister.walk("", await lister.newScope(""));
  return lister.listing;
}
