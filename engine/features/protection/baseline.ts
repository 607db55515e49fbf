// The protected files as they were before a session's work.

import path from "node:path";
import * as z from "zod";
import { ProtectedArea } from "../../../model/permissions/protection.ts";
import { toBytes, toText } from "../../adapters/disk/snapshot.ts";
import { badInput } from "../../base/errors.ts";
import { containsPath } from "../../base/real-path.ts";
import { type EntryReader, ProtectedEntry, resolveLinks, tryReadFolder } from "./disk.ts";
import { configKeyOf, parseConfig } from "./git-config.ts";
import { withImports } from "./imports.ts";
import { gitPathsAbove, inScope, resolveRepositories, searchForRepositories } from "./repositories.ts";

const MAX_ENTRIES = 20_000;
/** The sandbox can write these too, and a module or the work tree may lie in one. */
const TEMPORARY = ["/tmp", "/var/tmp", "/dev/shm"];

/** Where a session can write, and which modules it has loaded. */
export interface ProtectionOptions {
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
  /** Where the search found a git directory, or a file or link that names one. */
  starts: Paths,
  gitDirs: Paths,
  links: z.record(z.string(), z.string()),
  /** The protected paths, apart from each git directory's hooks and settings. A folder includes its contents. */
  roots: z.record(z.string(), ProtectedArea),
  /** The ancestors of those paths, which must not become symlinks. */
  ways: z.record(z.string(), ProtectedArea),
  entries: z.record(z.string(), ProtectedEntry),
});
export type Baseline = z.infer<typeof Baseline>;

export const CONFIG_FILES = ["config", "config.worktree"];

/** Git copies its sample hooks into every new repository, and never runs them. */
export function isSample(area: ProtectedArea, name: string): boolean {
  return area === "git_hooks" && name.endsWith(".sample");
}

export function realPathBytes(fullPath: string): string {
  return resolveLinks(toBytes(path.resolve(fullPath))).real;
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

  #isNew(fullPath: string): boolean {
    if (this.#seen.has(fullPath)) return false;
    if (this.#seen.add(fullPath).size <= MAX_ENTRIES) return true;
    throw badInput(
      `over ${MAX_ENTRIES} files are protected, the last ${toText(fullPath)}; move some elsewhere`,
    );
  }

  /** Records a path with all that it holds, and protects whatever its links lead to. */
  record(fullPath: string, area: ProtectedArea): void {
    if (!inScope(this.#baseline.scope, fullPath) || !this.#isNew(fullPath)) return;
    const entry = this.#reader.at(fullPath);
    if (entry === undefined) return;
    this.#baseline.entries[fullPath] = entry;
    if (entry.kind === "link") this.protect(fullPath, area);
    if (entry.kind !== "directory") return;
    entry.names = (tryReadFolder(fullPath) ?? [])
      .map(({ name }) => name)
      .filter((name) => !isSample(area, name));
    for (const name of entry.names) this.record(`${fullPath}/${name}`, area);
  }

  protect(named: string, area: ProtectedArea): void {
    const { scope, roots, ways, gitDirs } = this.#baseline;
    const { real, visited } = resolveLinks(named);
    // Some projects set hooksPath to /dev/null or ".", and a whole project cannot be protected.
    if (scope.folders.some((folder) => containsPath(real, folder))) return;
    for (const fullPath of visited) {
      if (!inScope(scope, fullPath) || scope.folders.includes(fullPath) || gitDirs.includes(fullPath))
        continue;
      if (fullPath !== real && this.#reader.at(fullPath)?.kind !== "link") ways[fullPath] ??= area;
      else if (roots[fullPath] === undefined) {
        roots[fullPath] = area;
        this.record(fullPath, area);
      }
    }
  }

  /** Protects the files that a configuration includes, and the folder of hooks that it names. */
  followConfig(file: string, workTree: string, depth = 0): void {
    const entry = this.#reader.at(resolveLinks(file).real);
    // Git limits nested includes to the same depth.
    if (entry?.kind !== "file" || depth > 10) return;
    for (const setting of parseConfig(entry.content) ?? []) {
      const value = setting.value?.replace(/^~(?=\/)/, () => this.#userHome);
      if (!value) continue;
      const from = (folder: string): string => (value.startsWith("/") ? value : `${folder}/${value}`);
      if (configKeyOf(setting) === "core.hookspath") this.protect(from(workTree), "git_hooks");
      if (setting.name !== "path" || !["include", "includeif"].includes(setting.section)) continue;
      const included = from(path.dirname(file));
      if (!this.#isNew(`${included}\0${workTree}`)) continue;
      this.protect(included, "git_settings");
      this.followConfig(included, workTree, depth + 1);
    }
  }
}

/** Adds the modules that one session has loaded, and their imports, to a baseline that sessions share. */
export function protectModules(baseline: Baseline, options: ProtectionOptions, reader: EntryReader): void {
  const folders = [...baseline.scope.folders, ...[...options.writable, ...TEMPORARY].map(realPathBytes)];
  const recorder = new Recorder({ ...baseline, scope: { ...baseline.scope, folders } }, reader, "");
  for (const file of withImports(options.modules.map(toBytes), reader))
    recorder.protect(file, "loaded_module");
}

/** From a subfolder, the rest of the work tree can be written only if it lies in a temporary folder. */
function temporaryWorkTree(dotGit: string | undefined, reader: EntryReader): string[] {
  if (dotGit === undefined || reader.at(dotGit) === undefined) return [];
  const top = path.dirname(dotGit);
  return TEMPORARY.map(realPathBytes).some((it) => it !== top && containsPath(it, top)) ? [top] : [];
}

export function takeBaseline(options: ProtectionOptions, reader: EntryReader): Baseline {
  const takenAt = Date.now();
  const [cwd, home] = [realPathBytes(options.cwd), realPathBytes(options.home)];
  const above = gitPathsAbove(cwd, home);
  const { gitDirs: own } = resolveRepositories(above, reader, () => true);
  const outside = [...own].filter((folder) => !containsPath(cwd, folder));
  const trees = new Set([cwd, ...temporaryWorkTree(above.at(-1), reader)]);
  const scope = { folders: [...trees, ...outside, ...options.writable.map(realPathBytes)], home };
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

  const userHome = toBytes(options.env.HOME ?? "/");
  const recorder = new Recorder(baseline, reader, userHome);
  for (const tree of trees) recorder.protect(`${tree}/.lawful`, "lawful_folder");
  for (const gitDir of found.gitDirs) {
    recorder.record(`${gitDir}/hooks`, "git_hooks");
    for (const name of CONFIG_FILES) recorder.record(`${gitDir}/${name}`, "git_settings");
  }

  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = options.env;
  const xdg = XDG_CONFIG_HOME ? toBytes(XDG_CONFIG_HOME) : `${userHome}/.config`;
  const global = [
    `${userHome}/.gitconfig`,
    `${xdg}/git/config`,
    ...(GIT_CONFIG_GLOBAL ? [realPathBytes(GIT_CONFIG_GLOBAL)] : []),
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
