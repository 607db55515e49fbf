// Chooses the Python that a kernel runs on, and builds its command line.
import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import type { Launch } from "../../adapters/process/transport.ts";
import { isExposed, withSafePath } from "../../adapters/process/wrapped/programs.ts";
import { findProgram } from "../../base/find-program.ts";
import { kernelPaths, shimsFolder } from "../../base/home.ts";
import { resolveRealPath } from "../../base/real-path.ts";
import { KERNEL_ENV, PYTHON_ARGUMENTS } from "./bootstrap.ts";
import type { KernelDeps } from "./deps.ts";
import { findInterpreter, type KernelInterpreter } from "./setup/interpreter.ts";

const MAX_CONFIG_BYTES = 64 * 1024;

function isTooOld(python: string): boolean {
  const config = path.join(python, "../../pyvenv.cfg");
  const stats = statSync(config, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_CONFIG_BYTES) return false;
  return /^version(_info)? *= *(2|3\.\d)\./m.test(readFileSync(config, "utf8"));
}

/**
 * The project's active venv. The sandbox can change it, so it is never run on the host to probe it. Null if the first
 * Python on the PATH is another, or if the kernel is to have a venv of its own.
 */
function activeVenv({ home, env, settings }: KernelDeps, exposed: readonly string[]): string | null {
  const { defaultRequirements, choice } = kernelPaths(home);
  if (settings.kernel.requirements !== undefined || [defaultRequirements, choice].some(existsSync))
    return null;
  const python = findProgram(settings.kernel.python ?? "python3", env);
  return python !== null && isExposed(python, exposed) && !isTooOld(python) ? python : null;
}

/** The search runs each Python on the host, so it must never try one that the sandbox can change. */
async function chooseInterpreter(deps: KernelDeps, signal: AbortSignal): Promise<KernelInterpreter> {
  const { transport, home, env, settings } = deps;
  if (transport.python !== null) return { python: transport.python, reads: [] };
  const { exposed } = transport;
  const named = settings.kernel.python;
  if (named?.includes("/") && isExposed(named, exposed)) return { python: named, reads: [] };
  const active = transport.sandbox ? activeVenv(deps, exposed) : null;
  if (active !== null) return { python: active, reads: [] };
  return findInterpreter({
    home,
    env: withSafePath(env, exposed),
    settings: settings.kernel,
    signal,
    exposed,
  });
}

export async function kernelVariables({
  shims,
  skills = [],
  transport,
}: KernelDeps): Promise<Record<string, string>> {
  const folders = skills.flatMap((folder) => transport.toSandbox(folder) ?? []);
  return {
    ...KERNEL_ENV,
    ...(folders.length > 0 && { LAWFUL_SKILL_FOLDERS: JSON.stringify(folders) }),
    ...(await shims?.variables()),
  };
}

export async function kernelLaunch(deps: KernelDeps, signal: AbortSignal): Promise<Launch> {
  const { python, reads } = await chooseInterpreter(deps, signal);
  const { transport, settings } = deps;
  const wrapper = typeof settings.transport === "object" ? settings.transport : null;
  // Only the kernel can see whether these paths go through links in the sandbox.
  const mapped = wrapper && {
    LAWFUL_MAPPED_FOLDERS: JSON.stringify(wrapper.pathMap.map(({ sandbox }) => sandbox)),
  };
  const variables = { ...(await kernelVariables(deps)), ...mapped };
  const shims = deps.shims ? [shimsFolder(resolveRealPath(deps.folder))] : [];
  return transport.launch([python, ...PYTHON_ARGUMENTS], variables, [...reads, ...shims]);
}
