// Asks git which files to copy. Untrusted code may have written the repository, so git must run no program for
// it.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { toRawPath, toText } from "../../../adapters/disk/snapshot.ts";
import { systemFirstPath } from "../../../adapters/process/system-path.ts";
import { folderOf, foldersAbove } from "./paths.ts";

const TIME_LIMIT_MS = 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

export interface GitList {
  /** Relative to the folder. A nested repository is one entry. */
  paths: string[];
  /** False if the repository ignores the folder itself, and so lists only what it tracks there. */
  isComplete: boolean;
}

/** Null if git is missing, fails, or exceeds the time or output limit. */
async function git(top: string, folder: string, args: string[], signal: AbortSignal): Promise<string | null> {
  const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = process.env;
  const env = {
    ...{ HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL },
    PATH: systemFirstPath(),
    GIT_WORK_TREE: toText(top),
    GIT_CEILING_DIRECTORIES: toText(folderOf(top)),
    GIT_OPTIONAL_LOCKS: "0",
    // A partial clone fetches what it lacks, with a program that its config names.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "",
  };
  const noPrograms = ["--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"];
  try {
    const { stdout } = await promisify(execFile)("git", [...noPrograms, "-C", toText(folder), ...args], {
      cwd: "/",
      env,
      signal,
      encoding: "latin1",
      timeout: TIME_LIMIT_MS,
      killSignal: "SIGKILL",
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    return stdout;
  } catch {
    signal.throwIfAborted();
    return null;
  }
}

export function isRepository(folder: string): boolean {
  return existsSync(toRawPath(`${folder}.git`));
}

/** The enclosing repository. For a folder inside the engine's home, one around the home does not count. */
function repositoryOf(folder: string, home: string): string | undefined {
  const outwards = [folder, ...foldersAbove(folder).slice(0, -1)];
  return outwards.filter((above) => !folder.startsWith(home) || above.startsWith(home)).find(isRepository);
}

/** The tracked files, and the untracked ones that are not ignored. Null if git cannot say. */
export async function listedByGit(
  folder: string,
  home: string,
  signal: AbortSignal,
): Promise<GitList | null> {
  const top = repositoryOf(folder, home);
  if (top === undefined) return null;
  const fromTop = `./${toText(folder.slice(top.length, -1))}`;
  const isIgnored =
    top !== folder && (await git(top, top, ["check-ignore", "-q", "--no-index", fromTop], signal)) !== null;
  const untracked = isIgnored ? [] : ["--others", "--exclude-standard"];
  const output = await git(top, folder, ["ls-files", "-z", "--cached", ...untracked], signal);
  // That is how git lists a submodule that was never checked out, from inside it.
  if (output === null || output === "./\0") return null;
  return { paths: output.split("\0").slice(0, -1), isComplete: !isIgnored };
}
