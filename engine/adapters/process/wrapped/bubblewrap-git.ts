// What git needs under the "bubblewrap" transport, which shows neither the user's home nor the folders above the session's.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import path from "node:path";
import { gitFolderOf } from "../../../base/git-folders.ts";
import { containsPath } from "../../../base/real-path.ts";
import { systemFirstPath } from "../system-path.ts";

const GIT_TIMEOUT_MS = 5000;

/**
 * For a real path. Git takes a file that it cannot see for deleted, so the whole work tree must be readable,
 * and a repository that holds a hidden folder is left out.
 */
export function enclosingRepository(
  directory: string,
  engineHome: string,
  hidden: readonly string[],
): { gitFolder: string; workTree: string } | null {
  const gitFolder = gitFolderOf(directory, engineHome);
  if (gitFolder === null || containsPath(directory, gitFolder)) return null;
  let workTree = directory;
  while (workTree !== "/" && !existsSync(path.join(workTree, ".git"))) workTree = path.dirname(workTree);
  const containsHidden = hidden.some((folder) => folder !== engineHome && containsPath(workTree, folder));
  return containsHidden ? null : { gitFolder, workTree };
}

/** A `.gitconfig` with the user's name and address alone, since theirs may hold tokens. Reading it runs nothing. */
export function gitIdentity(
  cwd: string,
  { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL }: NodeJS.ProcessEnv,
): string {
  const args = ["config", "--global", "--includes", "--null", "--get-regexp", "^user\\.(name|email)$"];
  const env = { PATH: systemFirstPath(), HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL };
  const { stdout } = spawnSync("git", args, { cwd, env, encoding: "utf8", timeout: GIT_TIMEOUT_MS });
  const settings = [...(stdout ?? "").matchAll(/user\.(name|email)\n([^\0\n]*)\0/g)];
  const lines = settings.map(([, key, value = ""]) => `\t${key} = "${value.replace(/["\\]/g, "\\$&")}"\n`);
  return `[user]\n${lines.join("")}`;
}
