// Whether a path, or a file below it, matches the globs of `reads` or `writes`.
import { hash } from "node:crypto";
import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { braceExpand, escape as escapeGlob, Minimatch } from "minimatch";
import { IgnoreRules } from "../../../adapters/disk/ignore-rules.ts";
import { toBytes } from "../../../adapters/disk/snapshot.ts";
import { containsPath, joinedAsWritten, realOrGiven } from "../../../base/real-path.ts";
import { DIGITS, isFileSet, isLiteral, isUnknown, LISTED } from "../../../base/shell/placeholders.ts";
import { type Answer, some } from "./answer.ts";
import type { Disk } from "./disk.ts";

/** For one match, in all the folders that a call names. */
const MAX_ENTRIES = 100_000;
const MAX_CACHED_GLOBS = 1000;
/** They are large, so they are looked into only if the call or the glob names them. */
const SKIPPED_FOLDERS = new Set([".git", "node_modules", ".venv", "__pycache__"]);

/** Which files a program reads in a folder. */
export interface FolderReading {
  skipsIgnored?: boolean;
  skipsHidden?: boolean;
  /** Globs of names. */
  only?: string[];
  except?: string[];
}

export interface PathUse {
  /** As it is written, with placeholders. */
  path: string;
  directory: string;
  /** Null if it reads nothing below a folder. */
  folder: FolderReading | null;
}

interface Glob {
  /** The part before the first wildcard, as an absolute path. */
  base: string;
  /** Of what follows the base. It also matches all that is below a match. */
  expression: RegExp;
  rest: Minimatch | null;
}

const OPTIONS = { dot: true, nobrace: true, nocomment: true, nonegate: true };
const compiled = new Map<string, Glob[]>();

function compileIn(directory: string, glob: string, home: string): Glob[] {
  const key = [glob, directory, home].join("\0");
  if (compiled.size > MAX_CACHED_GLOBS) compiled.clear();
  const globs =
    compiled.get(key) ??
    braceExpand(glob.normalize()).map((one): Glob => {
      const segments = one
        .replace(/^~(?=\/|$)/, ".")
        .replace(/(?<=.)\/(\*\*)?$/, "")
        .split("/");
      const found = segments.findIndex((segment) => new Minimatch(segment, OPTIONS).hasMagic());
      const count = found < 0 ? segments.length : found;
      const start = segments.slice(0, count).join("/").replace(/\\(.)/g, "$1");
      const base = path.resolve(/^~(\/|$)/.test(one) ? home : one.startsWith("/") ? "/" : directory, start);
      const rest = found < 0 ? null : new Minimatch(segments.slice(count).join("/"), OPTIONS);
      const source = (rest?.makeRe() || /^.*$/).source.slice(1, -1);
      return { base, rest, expression: new RegExp(`^(?:${source})(?:/|$)`, "s") };
    });
  compiled.set(key, globs);
  return globs;
}

function compile(glob: string, { directory, mirrors, home }: Disk): Glob[] {
  return [directory, ...mirrors].flatMap((folder) => compileIn(folder, glob, home));
}

/** Null if `file` is not in `folder`. */
function below(folder: string, file: string): string | null {
  if (!file.startsWith(folder)) return null;
  if (folder === "/") return file.slice(1);
  return file.length === folder.length || file[folder.length] === "/" ? file.slice(folder.length + 1) : null;
}

function isMatch(globs: readonly Glob[], file: string): boolean {
  return globs.some(({ base, expression, rest }) => {
    const name = below(base, file);
    return name !== null && (rest === null || (name !== "" && expression.test(name.normalize())));
  });
}

function nameTest(globs: readonly string[]): (name: string) => boolean {
  const matchers = globs.map(
    (glob) => new Minimatch(glob.replace(/^\.\/|\/$/g, ""), { dot: true, nonegate: true, nocomment: true }),
  );
  return (name) => matchers.some((matcher) => matcher.match(name));
}

/** Many stars make a match slow. */
const isSimpleName = (glob: string): boolean =>
  isLiteral(glob) && glob.length < 200 && glob.split("*").length <= 4;

function ignoreFileIn(folder: string): string | undefined {
  try {
    const stats = statSync(`${folder}/.gitignore`, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size < 1_000_000
      ? readFileSync(`${folder}/.gitignore`, "utf8")
      : undefined;
  } catch {
    return undefined;
  }
}

function entriesIn(folder: string): Dirent[] {
  try {
    return statSync(folder, { throwIfNoEntry: false })?.isDirectory()
      ? readdirSync(folder, { withFileTypes: true })
      : [];
  } catch {
    return [];
  }
}

/** The globs of one match, for one call. */
export class PathMatcher {
  readonly #disk: Disk;
  readonly #written: readonly string[];
  readonly #wanted: Glob[];
  readonly #excepted: Glob[];
  /** Tells this match's questions from another's. */
  readonly #key: string;
  #entries = 0;

  constructor(globs: readonly string[], disk: Disk) {
    this.#disk = disk;
    this.#written = globs.filter((glob) => !glob.startsWith("!"));
    this.#key = hash("sha256", JSON.stringify(globs)).slice(0, 8);
    // A glob that leads through a link also stands for where the link goes.
    const withReal = (glob: Glob): Glob[] => {
      const base = disk.realPath(glob.base);
      return base === glob.base ? [glob] : [glob, { ...glob, base }];
    };
    this.#wanted = globs
      .flatMap((glob) => (glob.startsWith("!") ? [] : compile(glob, disk)))
      .flatMap(withReal);
    this.#excepted = globs.flatMap((glob) => (glob.startsWith("!") ? compile(glob.slice(1), disk) : []));
  }

  /** For an absolute path, whose links are not followed. */
  matches(file: string): boolean {
    return isMatch(this.#wanted, file) && !isMatch(this.#excepted, file);
  }

  #mayMatchBelow(folder: string): boolean {
    return (
      this.#wanted.some(({ base, rest }) => {
        const name = below(base, folder);
        return name === null ? containsPath(folder, base) : name === "" || (rest?.match(name, true) ?? true);
      }) || isMatch(this.#wanted, folder)
    );
  }

  /** The rules in force inside `folder`, whose own name the caller has given and is never ignored. */
  #ignoreRulesIn(folder: string): IgnoreRules {
    const { directory } = this.#disk;
    let [rules, at] = [new IgnoreRules(), containsPath(directory, folder) ? directory : folder];
    for (const name of ["", ...path.relative(at, folder).split("/").filter(Boolean)]) {
      at = path.join(at, name);
      const key = toBytes(`${at}/`);
      rules = (rules.ignores(key) ? new IgnoreRules() : rules).inside(key, ignoreFileIn(at));
    }
    return rules;
  }

  /** Null if there are too many files to tell. */
  #search(top: string, { skipsIgnored, skipsHidden, only = [], except = [] }: FolderReading): boolean | null {
    const isNarrowed = only.length > 0 && only.every((glob) => isSimpleName(glob) && !glob.includes("/"));
    const isIncluded = isNarrowed ? nameTest(only) : () => true;
    const isExcluded = nameTest(except.filter(isSimpleName));
    const pending = [{ folder: top, rules: skipsIgnored ? this.#ignoreRulesIn(top) : null }];
    for (const { folder, rules } of pending) {
      for (const entry of entriesIn(folder)) {
        if (++this.#entries > MAX_ENTRIES) return null;
        const { name } = entry;
        const file = folder === "/" ? `/${name}` : `${folder}/${name}`;
        if ((skipsHidden && name.startsWith(".")) || isExcluded(name)) continue;
        if (!entry.isDirectory()) {
          const isWanted = this.matches(file) || (entry.isSymbolicLink() && this.matches(realOrGiven(file)));
          if (isWanted && isIncluded(name) && !rules?.ignores(toBytes(file))) return true;
          continue;
        }
        const key = toBytes(`${file}/`);
        if (SKIPPED_FOLDERS.has(name) && !this.#written.some((glob) => glob.includes(`${name}/`))) continue;
        if (this.#mayMatchBelow(file) && !rules?.ignores(key))
          pending.push({ folder: file, rules: rules?.inside(key, ignoreFileIn(file)) ?? null });
      }
    }
    return false;
  }

  #matchesBelow(folder: string, reading: FolderReading): Answer {
    if (!this.#mayMatchBelow(folder)) return false;
    // Without the disk, only a glob that starts inside the folder is taken to match there.
    const usual =
      this.#wanted.some(({ base }) => base !== folder && containsPath(folder, base)) && !reading.only?.length;
    const question = `below ${folder}/ ${JSON.stringify(reading)} ${this.#key}`;
    return this.#disk.ask(question, usual, () => this.#search(folder, reading)) ?? "large_folder";
  }

  #matchesFile(absolute: string, reading: FolderReading | null): Answer {
    const real = this.#disk.realPath(absolute);
    if (this.matches(path.resolve(absolute)) || this.matches(real)) return true;
    return reading !== null && this.#matchesBelow(real, reading);
  }

  answerFor({ path: word, directory, folder: reading }: PathUse): Answer {
    if (isUnknown(word)) return "path";
    if (isUnknown(directory) && !word.startsWith("/")) return "directory";
    const absolute = joinedAsWritten(directory, word);
    if (isFileSet(absolute)) {
      const [folder = "", name = "", ...more] = absolute.split(/[\ufdd3\ufdd4]/);
      if (more.length > 0 || name.includes("..")) return "path";
      // What is found may be a folder, and `find FILE` finds the file itself.
      const only = name.includes("/") || !/\.\w+$|^\[!\.\]/.test(name) ? [] : [name];
      return this.#matchesFile(folder, {
        only: reading === null && !name.includes("/") ? [name] : only,
        skipsIgnored: absolute.includes(LISTED),
      });
    }
    const pattern = absolute.includes(DIGITS) ? escapeGlob(absolute).replaceAll(DIGITS, "[0-9]*") : null;
    const files = pattern === null ? [absolute] : [absolute, ...this.#disk.glob(pattern, "/", false)];
    return some(files, (file) => (isFileSet(file) ? "path" : this.#matchesFile(file, reading)));
  }
}
