// Chooses the Python that a kernel runs on, and builds its command line.
import type { Launch } from "../../adapters/process/transport.ts";
import { isExposed, withSafePath } from "../../adapters/process/wrapped/programs.ts";
import { KERNEL_ENV, PYTHON_ARGUMENTS } from "./bootstrap.ts";
import type { KernelDeps } from "./deps.ts";
import { activeVenv } from "./setup/active-venv.ts";
import { findInterpreter, type KernelInterpreter } from "./setup/interpreter.ts";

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

export async function kernelLaunch(deps: KernelDeps, signal: AbortSignal): Promise<Launch> {
  const { python, reads } = await chooseInterpreter(deps, signal);
  const { transport, settings } = deps;
  const wrapper = typeof settings.transport === "object" ? settings.transport : null;
  // Only the kernel can see whether these paths go through links in the sandbox.
  const mapped = wrapper && {
    LAWFUL_MAPPED_FOLDERS: JSON.stringify(wrapper.pathMap.map(({ sandbox }) => sandbox)),
  };
  return transport.launch([python, ...PYTHON_ARGUMENTS], { ...KERNEL_ENV, ...mapped }, reads);
}
