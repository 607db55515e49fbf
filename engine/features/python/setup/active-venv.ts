// A project's active venv, which the sandbox can change. It is run only inside, so it is not probed.
import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { isExposed } from "../../../adapters/process/wrapped/programs.ts";
import { findProgram } from "../../../base/find-program.ts";
import { kernelPaths } from "../../../base/home.ts";
import type { KernelDeps } from "../deps.ts";

const MAX_CONFIG_BYTES = 64 * 1024;

function isTooOld(python: string): boolean {
  const config = path.join(python, "../../pyvenv.cfg");
  const stats = statSync(config, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_CONFIG_BYTES) return false;
  return /^version(_info)? *= *(2|3\.\d)\./m.test(readFileSync(config, "utf8"));
}

/** Null if the first Python on the PATH is another, or if the kernel is to have a venv of its own. */
export function activeVenv({ home, env, settings }: KernelDeps, exposed: readonly string[]): string | null {
  const { defaultRequirements, choice } = kernelPaths(home);
  if (settings.kernel.requirements !== undefined || [defaultRequirements, choice].some(existsSync))
    return null;
  const python = findProgram(settings.kernel.python ?? "python3", env);
  return python !== null && isExposed(python, exposed) && !isTooOld(python) ? python : null;
}
