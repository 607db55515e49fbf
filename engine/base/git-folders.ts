// Finds the git directory that a commit in a folder writes to. A command can write a `.git` file that points
// anywhere, so a folder outside the work tree counts only if it points back.
import { existsSync, lstatSync, readFileSync } from "node:fs";
import path from "node:path";
import { realOrGiven } from "./real-path.ts";

const MAX_FILE_BYTES = 1024 * 1024;

/** The real path that `pattern` captures in the file, read from the file's folder. */
function pathIn(file: string, pattern: RegExp): string | null {
  try {
    const stats = lstatSync(file);
    const text = stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(file, "utf8") : "";
    const name = pattern.exec(text)?.[1];
    return name === undefined ? null : realOrGiven(path.resolve(path.dirname(file), name));
  } catch {
    return null;
  }
}

function isRepository(folder: string): boolean {
  return ["HEAD", "objects", "refs"].every((name) => existsSync(path.join(folder, name)));
}

function linkedRepository(dotGit: string): string | null {
  const target = pathIn(dotGit, /^gitdir: (.+)/);
  if (target === null) return null;
  const main = path.dirname(path.dirname(target));
  const isWorktree = path.basename(path.dirname(target)) === "worktrees" && isRepository(main);
  if (isWorktree && pathIn(path.join(target, "gitdir"), /^(.+)/) === dotGit) return main;
  const workTree = pathIn(path.join(target, "config"), /^\s*worktree = "?(.+?)"?$/m);
  return workTree === path.dirname(dotGit) && isRepository(target) ? target : null;
}

/** For a real path. The search does not go up into `ceiling`. */
export function gitFolderOf(folder: string, ceiling: string): string | null {
  if (folder === ceiling) return null;
  const dotGit = path.join(folder, ".git");
  if (existsSync(dotGit)) {
    if (!lstatSync(dotGit).isDirectory()) return linkedRepository(dotGit);
    if (isRepository(dotGit)) return dotGit;
  }
  return folder === "/" ? null : gitFolderOf(path.dirname(folder), ceiling);
}
