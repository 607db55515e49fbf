// Everything that a match asks of the disk. The answers are recorded, so that replay can read the facts again without it.
import { existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import path from "node:path";
import { Minimatch } from "minimatch";
import type { Json } from "../../../../model/policies/facts.ts";
import { resolveRealPath } from "../../../base/real-path.ts";
import { FOUND } from "../../../base/shell/placeholders.ts";
import type { ScriptPlace } from "../../../base/shell/script.ts";
import { gitAlias } from "./git.ts";

/** A glob with more matches stands for all such names below its folder. */
const MAX_GLOB_MATCHES = 256;
/** For all the globs of one call. */
const MAX_GLOB_ENTRIES = 20_000;
/** A directory and a path from it, each as long as the system allows. */
const MAX_PATH_LENGTH = 8192;

/** By question, each answer that is not the usual one. */
export type DiskRecord = Record<string, Json>;

export interface Place {
  /** The real path of the session's directory. */
  directory: string;
  /** The user's home folder, for `~`. */
  home: string;
  /** Other directories in which a relative glob applies too, such as those that a subagent's copy was made from. */
  mirrors?: readonly string[];
  /** Answers to use in place of the disk. With `{}` there are no links, and no glob matches a file. */
  disk?: DiskRecord;
}

function orElse<Value>(fallback: Value, read: () => Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

function expandGlob(
  pattern: string,
  directory: string,
  isWide: boolean,
  seen: { entries: number },
): string[] {
  const segments = pattern.split("/");
  const options = {
    dot: isWide,
    nocase: isWide,
    nobrace: true,
    nocomment: true,
    nonegate: true,
    noglobstar: true,
  };
  const matchers = segments.map((segment) => new Minimatch(segment, options));
  const plain = segments.map((segment) => segment.replace(/\\(.)/gs, "$1"));
  const first = matchers.findIndex((matcher) => matcher.hasMagic());
  if (first < 0) return [];
  const all = [`${first === 0 ? "." : plain.slice(0, first).join("/")}/${FOUND}${segments.at(-1) || "*"}`];
  // Many stars make a match slow.
  if ((isWide && segments.includes("**")) || segments.some((segment) => segment.split("*").length > 5))
    return all;
  let found = [""];
  for (const [at, matcher] of matchers.entries()) {
    const end = at === segments.length - 1 ? "" : "/";
    found = found.flatMap((folder) => {
      if (!matcher.hasMagic()) return folder + plain[at] + end;
      const names =
        seen.entries > MAX_GLOB_ENTRIES ? [] : orElse([], () => readdirSync(path.resolve(directory, folder)));
      seen.entries += names.length;
      return names
        .filter((name) => matcher.match(name))
        .sort()
        .map((name) => folder + name + end);
    });
  }
  if (seen.entries > MAX_GLOB_ENTRIES) return all;
  const existing = found.filter((file) => existsSync(file.startsWith("/") ? file : `${directory}/${file}`));
  return existing.length > MAX_GLOB_MATCHES ? all : existing;
}

export class Disk implements ScriptPlace {
  readonly directory: string;
  readonly home: string;
  readonly mirrors: readonly string[];
  readonly record: DiskRecord;
  readonly #isRecorded: boolean;
  readonly #globbed = { entries: 0 };
  readonly #answers = new Map<string, Json>();
  readonly #realPaths = new Map<string, string>();

  constructor({ directory, home, mirrors = [], disk }: Place) {
    this.mirrors = mirrors;
    this.directory = directory;
    this.home = home;
    this.record = disk ?? {};
    this.#isRecorded = disk !== undefined;
  }

  /** Questions leave out the session's directory, which keeps the record short. */
  ask<Answer extends Json>(question: string, usual: Answer, read: () => Answer): Answer {
    const key = question.replaceAll(`${this.directory}/`, "./");
    if (this.#isRecorded) return Object.hasOwn(this.record, key) ? (this.record[key] as Answer) : usual;
    if (!this.#answers.has(key)) {
      const answer = read();
      this.#answers.set(key, answer);
      if (JSON.stringify(answer) !== JSON.stringify(usual)) this.record[key] = answer;
    }
    return this.#answers.get(key) as Answer;
  }

  /** Most words are not files, and asking about a missing file by an exception is slow. */
  #resolve(absolute: string): string {
    let real = absolute === "/" ? absolute : this.#realPaths.get(absolute);
    if (real !== undefined) return real;
    const place = path.join(this.#resolve(path.dirname(absolute)), path.basename(absolute));
    const isLink = orElse(false, () => lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink());
    // Here it would be the engine's own process.
    real = isLink && !/^\/(proc|dev)\//.test(place) ? orElse(place, () => resolveRealPath(place)) : place;
    this.#realPaths.set(absolute, real);
    return real;
  }

  realPath(absolute: string): string {
    const written = path.resolve(absolute);
    return absolute.length > MAX_PATH_LENGTH
      ? written
      : this.ask(`real ${absolute}`, written, () => this.#resolve(absolute));
  }

  exists(absolute: string): boolean {
    return this.ask(`exists ${absolute}`, false, () => existsSync(absolute));
  }

  isFolder(absolute: string): boolean {
    return this.ask(`folder ${absolute}`, true, () => orElse(false, () => statSync(absolute).isDirectory()));
  }

  glob(pattern: string, directory: string, isWide: boolean): string[] {
    const question = `${isWide ? "wide glob" : "glob"} ${pattern} in ${directory}/`;
    return this.ask(question, [], () =>
      pattern.length > MAX_PATH_LENGTH ? [] : expandGlob(pattern, directory, isWide, this.#globbed),
    );
  }

  repositoryOf(directory: string): string | null {
    return this.ask<string | null>(`repository of ${directory}/`, this.directory, () => {
      for (let folder = directory; ; folder = path.dirname(folder)) {
        if (existsSync(`${folder}/.git`)) return folder;
        if (folder === path.dirname(folder)) return null;
      }
    });
  }

  gitAlias(name: string, directory: string): string | null {
    return this.ask(`git alias ${name} in ${directory}/`, null, () => gitAlias(name, directory, this.home));
  }
}
