// Git puts its exec path, which holds the real git, first on the PATH of its aliases and hooks. So it is given a mirror
// of that folder, whose git is a shim. Its own subprocesses then meet the shim too.

import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

const EXEC_PATH_TIMEOUT_MS = 10_000;

/** By subcommand, those that git runs as steps of it. */
const OWN_STEPS = new Map([
  ["am", ["checkout", "reset", "stash"]],
  ["bisect", ["checkout"]],
  ["cherry-pick", ["commit", "reset"]],
  ["clone", ["checkout", "submodule"]],
  ["fetch", ["fetch"]],
  ["merge", ["commit", "reset", "stash"]],
  ["pull", ["fetch", "merge", "rebase", "submodule"]],
  ["rebase", ["checkout", "commit", "merge", "reset", "stash"]],
  ["revert", ["commit", "reset"]],
  ["stash", ["add", "apply", "checkout", "clean", "reset"]],
  ["submodule--helper", ["checkout", "clone", "fetch", "merge", "rebase"]],
  ["worktree", ["branch", "reset"]],
]);

const OPTIONS_WITH_VALUE = new Set(["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"]);

function subcommandOf(argv: readonly string[]): string {
  let at = 1;
  while (argv[at]?.startsWith("-")) at += OPTIONS_WITH_VALUE.has(argv[at] ?? "") ? 2 : 1;
  return argv[at] ?? "";
}

/** Such as the `git reset --hard` that `git stash` runs, which was judged as a part of that. */
export function isOwnStepOfGit(parent: readonly string[], argv: readonly string[]): boolean {
  return OWN_STEPS.get(subcommandOf(parent))?.includes(subcommandOf(argv)) ?? false;
}

/** It runs `git` on the host, so that must be one that no command can change. */
export async function mirrorExecPath(git: string, mirror: string, shim: string): Promise<void> {
  const options = { cwd: "/", env: {}, timeout: EXEC_PATH_TIMEOUT_MS };
  const execPath = (await promisify(execFile)(git, ["--exec-path"], options)).stdout.trimEnd();
  const names = readdirSync(execPath).filter((name) => name !== "git");
  mkdirSync(mirror);
  for (const name of names) symlinkSync(path.join(execPath, name), path.join(mirror, name));
  symlinkSync(shim, path.join(mirror, "git"));
}
