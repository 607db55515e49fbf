// Finds the git directories of a session's folders: its own, and those of submodules, worktrees and nested repositories.
import path from "node:path";
import { containsPath } from "../../base/real-path.ts";
import { type EntryReader, resolveLinks, tryLstat, tryReadFolder } from "./disk.ts";

export const MAX_FOLDERS = 50_000;

/** Not searched: they are large, and the project runs the code in them anyway. */
const DEPENDENCIES = new Set(["node_modules", ".venv", ".tox", "site-packages", "__pycache__"]);

/** Where a session can write, and so where things may be restored. */
interface WritableScope {
  folders: string[];
  home: string;
}

export function inScope({ folders, home }: WritableScope, fullPath: string): boolean {
  const isInHome = containsPath(home, fullPath);
  return folders.some(
    (it) => containsPath(it, fullPath) && (!isInHome || (it !== home && containsPath(home, it))),
  );
}

/** Finds each `.git`, bare repository, and git directory of a submodule or a worktree. */
export function searchForRepositories(scope: WritableScope): { starts: string[]; isWhole: boolean } {
  const starts: string[] = [];
  const queue = scope.folders.map((folder) => ({ folder, isInGit: false }));
  const seen = new Set<string>();
  for (const { folder, isInGit } of queue) {
    if (seen.has(folder)) continue;
    if (seen.add(folder).size > MAX_FOLDERS) return { starts, isWhole: false };
    const entries = tryReadFolder(folder);
    const has = (name: string): boolean =>
      entries?.some((entry) => entry.name === name) ?? tryLstat(`${folder}/${name}`) !== undefined;
    const looksLikeGit = has("HEAD") && (isInGit || has("commondir") || (has("objects") && has("refs")));
    const isGit = looksLikeGit || folder.endsWith("/.git");
    if (isGit) starts.push(folder);
    if (has(".git")) starts.push(`${folder}/.git`);
    // A work tree that was made to look like a git directory must still be searched.
    const isOnlyGit = isGit && (isInGit || folder.endsWith("/.git"));
    for (const entry of entries ?? []) {
      const { name } = entry;
      if (!entry.isDirectory()) continue;
      if (isOnlyGit ? name !== "modules" && name !== "worktrees" : !isInGit && DEPENDENCIES.has(name))
        continue;
      const inner = folder === "/" ? `/${name}` : `${folder}/${name}`;
      if (inner !== scope.home) queue.push({ folder: inner, isInGit: isInGit || isOnlyGit });
    }
  }
  return { starts, isWhole: true };
}

/** The real path that a `.git` or a `commondir` sends git to, or null if it names none. */
function destinationOf(fullPath: string, reader: EntryReader): string | null {
  const file = resolveLinks(fullPath).real;
  const entry = reader.at(file);
  if (entry?.kind !== "file") return file;
  const pattern = fullPath.endsWith("/commondir") ? /^([^\0]*)/ : /^gitdir: ([^\0]*)/;
  const named = pattern.exec(entry.content.slice(0, 8192).replace(/[\r\n]+$/, ""))?.[1];
  if (named === undefined) return file === fullPath ? null : file;
  return resolveLinks(named.startsWith("/") ? named : `${path.dirname(fullPath)}/${named}`).real;
}

interface Repositories {
  gitDirs: Set<string>;
  /** Each file or link that names a git directory, with where it leads. */
  links: Map<string, string>;
}

/** `mayEnter` says which directories count. */
export function resolveRepositories(
  starts: Iterable<string>,
  reader: EntryReader,
  mayEnter: (fullPath: string) => boolean,
): Repositories {
  const found: Repositories = { gitDirs: new Set(), links: new Map() };
  const places = new Set(starts);
  for (const fullPath of places) {
    const stats = tryLstat(fullPath);
    if (stats === undefined || !mayEnter(fullPath)) continue;
    if (stats.isDirectory()) {
      found.gitDirs.add(fullPath);
      places.add(`${fullPath}/commondir`);
      continue;
    }
    const destination = destinationOf(fullPath, reader);
    if (destination === null) continue;
    found.links.set(fullPath, destination);
    places.add(destination);
  }
  return found;
}

/** The `.git` of a folder and of each folder above it, up to the first that exists. */
export function gitPathsAbove(cwd: string, home: string): string[] {
  const places: string[] = [];
  for (let folder = cwd; folder !== home; folder = path.dirname(folder)) {
    places.push(path.join(folder, ".git"));
    if (folder === "/" || tryLstat(path.join(folder, ".git")) !== undefined) break;
  }
  return places;
}
