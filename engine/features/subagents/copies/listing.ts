// Which entries of a tree are copied or handed back. Only what a walk finds on the disk is ever listed.
import { lstatSync } from "node:fs";
import { contentOf, type Entry, entriesOf, isGone } from "../../../adapters/disk/disk.ts";
import { IgnoreRules } from "../../../adapters/disk/ignore-rules.ts";
import { onDisk } from "../../../adapters/disk/snapshot.ts";
import { isDependencyOrCache } from "./disposable.ts";
import { type GitList, isRepository } from "./git.ts";
import type { Manifest } from "./manifest.ts";
import { failureAt, folderOf, isNeverCopied } from "./names.ts";
import type { Pause } from "./pace.ts";

const MAX_NAMES_IN_FOLDER = 1_000_000;
const MAX_IGNORE_BYTES = 1024 * 1024;

export interface Listing {
  /** All that is no folder. */
  files: string[];
  /** Each after those that are in it, and with no "/" at its end. */
  folders: string[];
  repositories: Set<string>;
  /** With `takesIgnored`: what was left out all the same. A folder's path ends in "/". */
  dropped: string[];
}

interface Survey {
  root: string;
  /** The most files, and the most folders. */
  limit: number;
  pause: Pause;
  /** What the tree was given, if it is a copy. That is listed whatever the ignore rules have become. */
  given: Manifest | null;
  /** Ignored entries are listed too, but for dependency and cache folders. */
  takesIgnored?: boolean;
  /** A folder that is left out, as a whole path. */
  without?: string;
  askGit?: (folder: string) => Promise<GitList | null>;
}

/** Who decides in a folder. */
interface Scope {
  rules: IgnoreRules;
  /** If so, the rules decide only about empty folders, which git does not list. */
  byGit: boolean;
}

class Lister {
  readonly listing: Listing = { files: [], folders: [], repositories: new Set(), dropped: [] };
  readonly #survey: Survey;
  /** What git listed. */
  readonly #named = new Set<string>();
  /** The folders above those. */
  readonly #leading = new Set<string>();

  constructor(survey: Survey) {
    this.#survey = survey;
  }

  async newScope(folder: string): Promise<Scope> {
    const list = await this.#survey.askGit?.(this.#survey.root + folder);
    for (const listed of list?.paths ?? []) {
      const entry = folder + listed.replace(/\/$/, "");
      for (let above = folderOf(entry); !this.#leading.has(above); above = folderOf(above))
        this.#leading.add(above);
      if (this.#named.add(entry).size % 256 === 0) await this.#survey.pause();
    }
    return { rules: new IgnoreRules(), byGit: list?.isWhole ?? false };
  }

  async #entriesIn(folder: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    try {
      for (const entry of entriesOf(this.#survey.root + folder)) {
        if (entries.push(entry) % 256 === 0) await this.#survey.pause();
        if (entries.length > MAX_NAMES_IN_FOLDER) throw new Error("it holds over 1,000,000 names");
      }
    } catch (error) {
      if (!isGone(error)) throw failureAt(folder, error);
    }
    return entries;
  }

  #ignoreText(folder: string): string | undefined {
    const file = `${this.#survey.root}${folder}.gitignore`;
    const stats = lstatSync(onDisk(file), { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (stats.size > MAX_IGNORE_BYTES) throw failureAt(`${folder}.gitignore`, "it is over 1 MiB");
    return contentOf(file, stats.size)?.toString();
  }

  #add(kind: "files" | "folders", entry: string): void {
    const { limit, takesIgnored } = this.#survey;
    if (this.listing[kind].push(entry) > limit)
      throw new Error(
        `it has over ${limit.toLocaleString("en-US")} ${kind}${takesIgnored ? "" : " that are not ignored"}`,
      );
  }

  #isKnown(entry: string): boolean {
    return this.#survey.given?.stamps.has(entry) || this.#named.has(entry);
  }

  async #subfolder(entry: string, outer: Scope): Promise<void> {
    const { root, given, without, askGit, takesIgnored } = this.#survey;
    const folder = `${entry}/`;
    const isKnown = this.#isKnown(entry) || this.#leading.has(folder);
    if (root + folder === without) return;
    if (!isKnown && outer.rules.ignores(folder)) {
      if (!takesIgnored) return;
      if (isDependencyOrCache(root + folder)) return void this.listing.dropped.push(folder);
    }

    const isNested = outer.byGit
      ? this.#named.has(entry)
      : askGit !== undefined && isRepository(root + folder);
    const isOwnScope = isNested || given?.repositories.has(folder);
    // Git also names a folder that stands where a tracked file was.
    if (isOwnScope && (!isNested || isRepository(root + folder))) this.listing.repositories.add(folder);
    const scope = isOwnScope ? await this.newScope(folder) : outer;

    const entries = await this.#entriesIn(folder);
    // Git has passed over these files, so a rule that is not in this tree ignores them.
    if (!isKnown && scope.byGit && !isOwnScope && entries.some(({ isFolder }) => !isFolder)) return;
    const count = () => this.listing.files.length + this.listing.folders.length;
    const before = count();
    await this.walk(folder, scope, entries);
    if (isKnown || entries.length === 0 || count() > before) this.#add("folders", entry);
  }

  async walk(folder: string, outer: Scope, found?: Entry[]): Promise<void> {
    const entries = found ?? (await this.#entriesIn(folder));
    const text = entries.some(({ name }) => name === ".gitignore") ? this.#ignoreText(folder) : undefined;
    const scope = { ...outer, rules: outer.rules.inside(folder, text) };
    for (const { name, isFolder } of entries) {
      await this.#survey.pause();
      const entry = folder + name;
      if (isNeverCopied(name)) this.listing.dropped.push(isFolder ? `${entry}/` : entry);
      else if (isFolder) await this.#subfolder(entry, scope);
      else if (
        this.#survey.takesIgnored ||
        this.#isKnown(entry) ||
        !(scope.byGit || scope.rules.ignores(entry))
      )
        this.#add("files", entry);
    }
  }
}

export async function list(survey: Survey): Promise<Listing> {
  const lister = new Lister(survey);
  await lister.walk("", await lister.newScope(""));
  return lister.listing;
}
