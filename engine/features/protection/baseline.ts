// The protected files as they were before a session's work.

import path from "node:path";
import * as z from "zod";
import { ProtectedArea } from "../../../model/permissions/protection.ts";
import { toBytes, toText } from "../../adapters/disk/snapshot.ts";
import { badInput } from "../../base/errors.ts";
import { Entry, type EntryReader, follow, isWithin, listing } from "./disk.ts";
import { keyOf, parseConfig } from "./git-config.ts";
import { withImports } from "./imports.ts";
import { gitPathsAbove, inScope, resolveRepositories, searchForRepositories } from "./repositories.ts";

const MAX_ENTRIES = 20_000;
/** The sandbox can write these too, and a module or the work tree may lie in one. */
const TEMPORARY = ["/tmp", "/var/tmp", "/dev/shm"];

/** Where a session works, and what it has loaded. */
export interface ProtectedPlace {
  cwd: string;
  home: string;
  writable: readonly string[];
  /** Extensions and policies. */
  modules: readonly string[];
  env: NodeJS.ProcessEnv;
}

const Paths = z.array(z.string());

export const Baseline = z.strictObject({
  takenAt: z.number(),
  scope: z.strictObject({ folders: Paths, home: z.string() }),
  /** Whether the search for repositories saw every folder. */
  isWhole: z.boolean(),
  starts: Paths,
  gitDirs: Paths,
  links: z.record(z.string(), z.string()),
  /** What is protected beside each git directory's own hooks and settings. A folder is, with all that it holds. */
  roots: z.record(z.string(), ProtectedArea),
  /** The folders on the way to those, which must not become links. */
  ways: z.record(z.string(), ProtectedArea),
  entries: z.record(z.string(), Entry),
});
export type Baseline = z.infer<typeof Baseline>;

export const CONFIG_FILES = ["config", "config.worktree"];

/** Git copies its samples into every new repository, and never runs them. */
export function isSample(area: ProtectedArea, name: string): boolean {
  return area === "git_hooks" && name.endsWith(".sample");
}

export function realBytes(place: string): string {
  return follow(toBytes(path.resolve(place))).real;
}

class Recorder {
  readonly #baseline: Baseline;
  readonly #reader: EntryReader;
  readonly #userHome: string;
  readonly #seen = new Set<string>();

  constructor(baseline: Baseline, reader: EntryReader, userHome: string) {
    this.#baseline = baseline;
    this.#reader = reader;
    this.#userHome = userHome;
  }

  #isNew(place: string): boolean {
    if (this.#seen.has(place)) return false;
    if (this.#seen.add(place).size <= MAX_ENTRIES) return true;
    throw badInput(`over ${MAX_ENTRIES} files are protected, the last ${toText(place)}; move some elsewhere`);
  }

  /** Records a path with all that it holds, and protects whatever its links lead to. */
  record(place: string, area: ProtectedArea): void {
    if (!inScope(this.#baseline.scope, place) || !this.#isNew(place)) return;
    const entry = this.#reader.at(place);
    if (entry === undefined) return;
    this.#baseline.entries[place] = entry;
    if (entry.kind === "link") this.protect(place, area);
    if (entry.kind !== "directory") return;
    entry.names = (listing(place) ?? []).map(({ name }) => name).filter((name) => !isSample(area, name));
    for (const name of entry.names) this.record(`${place}/${name}`, area);
  }

  protect(named: string, area: ProtectedArea): void {
    const { scope, roots, ways, gitDirs } = this.#baseline;
    const { real, way } = follow(named);
    // Some give /dev/null or "." as their hooksPath, and a whole project cannot be protected.
    if (scope.folders.some((folder) => isWithin(real, folder))) return;
    for (const place of way) {
      if (!inScope(scope, place) || scope.folders.includes(place) || gitDirs.includes(place)) continue;
      if (place !== real && this.#reader.at(place)?.kind !== "link") ways[place] ??= area;
      else if (roots[place] === undefined) {
        roots[place] = area;
        this.record(place, area);
      }
    }
  }

  /** Protects the files that a configuration includes, and the folder of hooks that it names. */
  followConfig(file: string, workTree: string, depth = 0): void {
    const entry = this.#reader.at(follow(file).real);
    // Git gives up at the same depth.
    if (entry?.kind !== "file" || depth > 10) return;
    for (const setting of parseConfig(entry.content) ?? []) {
      const value = setting.value?.replace(/^~(?=\/)/, () => this.#userHome);
      if (!value) continue;
      const from = (folder: string): string => (value.startsWith("/") ? value : `${folder}/${value}`);
      if (keyOf(setting) === "core.hookspath") this.protect(from(workTree), "git_hooks");
      if (setting.name !== "path" || !["include", "includeif"].includes(setting.section)) continue;
      const included = from(path.dirname(file));
      if (!this.#isNew(`${included}\0${workTree}`)) continue;
      this.protect(included, "git_settings");
      this.followConfig(included, workTree, depth + 1);
    }
  }
}

/** Adds what is not yet protected of the paths that belong to one session. */
export function protectModules(baseline: Baseline, place: ProtectedPlace, reader: EntryReader): void {
  const folders = [...baseline.scope.folders, ...[...place.writable, ...TEMPORARY].map(realBytes)];
  const recorder = new Recorder({ ...baseline, scope: { ...baseline.scope, folders } }, reader, "");
  for (const file of withImports(place.modules.map(toBytes), reader)) recorder.protect(file, "loaded_module");
}

/** From a subfolder, the rest of the work tree can be written only if it lies in a temporary folder. */
function temporaryWorkTree(dotGit: string | undefined, reader: EntryReader): string[] {
  if (dotGit === undefined || reader.at(dotGit) === undefined) return [];
  const top = path.dirname(dotGit);
  return TEMPORARY.map(realBytes).some((it) => it !== top && isWithin(it, top)) ? [top] : [];
}

export function takeBaseline(place: ProtectedPlace, reader: EntryReader): Baseline {
  const takenAt = Date.now();
  const [cwd, home] = [realBytes(place.cwd), realBytes(place.home)];
  const above = gitPathsAbove(cwd, home);
  const { gitDirs: own } = resolveRepositories(above, reader, () => true);
  const outside = [...own].filter((folder) => !isWithin(cwd, folder));
  const trees = new Set([cwd, ...temporaryWorkTree(above.at(-1), reader)]);
  const scope = { folders: [...trees, ...outside, ...place.writable.map(realBytes)], home };
  const { starts, isWhole } = searchForRepositories(scope);
  const found = resolveRepositories(starts, reader, (it) => inScope(scope, it));
  const baseline: Baseline = {
    ...{ takenAt, scope, isWhole, starts: [...new Set([`${cwd}/.git`, ...starts])] },
    ...{
      gitDirs: [...found.gitDirs],
      links: Object.fromEntries(found.links),
      roots: {},
      ways: {},
      entries: {},
    },
  };
  for (const link of found.links.keys()) baseline.entries[link] = reader.at(link) ?? { kind: "directory" };

  const userHome = toBytes(place.env.HOME ?? "/");
  const recorder = new Recorder(baseline, reader, userHome);
  for (const tree of trees) recorder.protect(`${tree}/.lawful`, "lawful_folder");
  for (const gitDir of found.gitDirs) {
    recorder.record(`${gitDir}/hooks`, "git_hooks");
    for (const name of CONFIG_FILES) recorder.record(`${gitDir}/${name}`, "git_settings");
  }

  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = place.env;
  const xdg = XDG_CONFIG_HOME ? toBytes(XDG_CONFIG_HOME) : `${userHome}/.config`;
  const global = [
    `${userHome}/.gitconfig`,
    `${xdg}/git/config`,
    ...(GIT_CONFIG_GLOBAL ? [realBytes(GIT_CONFIG_GLOBAL)] : []),
  ];
  for (const file of global) recorder.protect(file, "git_settings");
  for (const start of new Set([...above, ...starts].filter((it) => it.endsWith("/.git")))) {
    const { gitDirs } = resolveRepositories([start], reader, () => true);
    const local = [...gitDirs].flatMap((gitDir) => CONFIG_FILES.map((name) => `${gitDir}/${name}`));
    if (local.length > 0)
      for (const file of [...global, ...local]) recorder.followConfig(file, path.dirname(start));
  }
  return baseline;
}
