// Starts a kernel, gives it the snapshot's names, and says what the model has lost.

import type { Launch, Transport } from "../../adapters/process/transport.ts";
import { isExposed, withSafePath } from "../../adapters/process/wrapped/programs.ts";
import { directoryProblem } from "../../base/directory.ts";
import { messageOf } from "../../base/errors.ts";
import { KERNEL_ENV, PYTHON_ARGUMENTS } from "./bootstrap.ts";
import type { Kernel } from "./kernel.ts";
import type { KernelParts } from "./parts.ts";
import { activeVenv } from "./setup/active-venv.ts";
import { findInterpreter, type Interpreter } from "./setup/interpreter.ts";
import { findSnapshot, type Stored } from "./snapshot-file.ts";
import type { Waits } from "./waits.ts";
import { successionInWords } from "./words.ts";

interface StartOrder {
  parts: KernelParts;
  waits: Waits;
  /** Aborts when the session closes. */
  signal: AbortSignal;
  previous: Kernel | null;
  spawn(launch: Launch): Kernel;
}

interface Started {
  kernel: Kernel;
  /** Null for a session's first cell. */
  notice: string | null;
}

/** The search runs each Python on the host, so it must never come upon one that the sandbox can change. */
async function interpreterOf({ parts, signal }: StartOrder): Promise<Interpreter> {
  const { transport, home, env, settings } = parts;
  if (transport.python !== null) return { python: transport.python, reads: [] };
  const { exposed } = transport;
  const named = settings.kernel.python;
  if (named?.includes("/") && isExposed(named, exposed)) return { python: named, reads: [] };
  const active = transport.sandbox ? activeVenv(parts, exposed) : null;
  if (active !== null) return { python: active, reads: [] };
  return findInterpreter({
    home,
    env: withSafePath(env, exposed),
    settings: settings.kernel,
    signal,
    exposed,
  });
}

async function launchOf(order: StartOrder): Promise<Launch> {
  const { python, reads } = await interpreterOf(order);
  const { transport, settings } = order.parts;
  const wrapper = typeof settings.transport === "object" ? settings.transport : null;
  // Only the kernel can see whether these paths go through links in the sandbox.
  const mapped = wrapper && {
    LAWFUL_MAPPED_FOLDERS: JSON.stringify(wrapper.pathMap.map(({ sandbox }) => sandbox)),
  };
  return transport.launch([python, ...PYTHON_ARGUMENTS], { ...KERNEL_ENV, ...mapped }, reads);
}

async function within<Result>(ms: number, kernel: Kernel, work: Promise<Result>): Promise<Result> {
  const timer = setTimeout(() => kernel.process.end(`gave no answer within ${ms / 1000} s`), ms);
  return work.finally(() => clearTimeout(timer));
}

async function greeted(launch: Launch, { parts, spawn, waits, signal }: StartOrder): Promise<Kernel> {
  signal.throwIfAborted();
  const problem = directoryProblem(launch.cwd);
  if (problem !== null) throw new Error(`Nothing was run: ${problem}.`);
  const start = await parts.transport.sandbox?.starter(launch.argv, KERNEL_ENV);
  const kernel = spawn({ ...launch, start });
  if (await within(waits.start, kernel, kernel.process.started)) {
    if (parts.transport.isWrapped) kernel.process.leaveToWatcher();
    return kernel;
  }
  const cause = await kernel.process.ended;
  throw new Error(`Nothing was run, as the kernel did not start: it ${cause}. Use the other tools.`);
}

/** Why it failed, or null. */
async function restore(kernel: Kernel, stored: Stored, waits: Waits): Promise<string | null> {
  try {
    for await (const chunk of stored.chunks()) {
      const order = { op: "chunk", data: chunk.toString("base64") } as const;
      await new Promise<void>((written) => kernel.process.send(order, written));
    }
  } catch (error) {
    return `it could not be read (${messageOf(error)})`;
  }
  const done = await kernel.ask({ op: "restore", seconds: waits.name / 1000 }).answer;
  if (done === null) return `the kernel that was loading it ${await kernel.process.ended}`;
  return done.error ? `it is damaged (${done.error})` : null;
}

/** Loading a pickle runs its code, so one from a sandbox must not be loaded anywhere else. */
function mayLoad(takenUnder: string, { identity, sandbox }: Transport): boolean {
  return takenUnder === identity || (takenUnder === "local" && sandbox !== undefined);
}

export async function startKernel(order: StartOrder): Promise<Started> {
  const { parts, waits, previous } = order;
  const cellsBefore = parts.cellsSoFar() - 1;
  const cause = previous && (await previous.process.ended);
  const launch = await launchOf(order);
  let kernel = await greeted(launch, order);

  const found = await findSnapshot(parts.folder);
  const header = typeof found === "string" ? null : found.header;
  let problem: string | null = null;
  if (typeof found === "string") {
    problem = found === "none" ? null : "it cannot be read";
  } else if (!mayLoad(found.header.identity, parts.transport)) {
    problem = "it was taken under another transport";
  } else {
    problem = await within(waits.snapshot, kernel, restore(kernel, found, waits));
    if (!kernel.isRunning) kernel = await greeted(launch, order);
  }
  if (cellsBefore <= 0 && found === "none" && previous === null) return { kernel, notice: null };

  const { deferred = { modules: [], names: [] } } = kernel;
  const kept = new Set([...kernel.names, ...deferred.names]);
  const known = new Set([...(header?.names ?? []), ...(previous?.names ?? [])]);
  const lost = [...known].filter((name) => !kept.has(name));
  const cellsSaved = header?.cells ?? null;
  const succession = { cause, problem, cellsSaved, cellsBefore, restored: kernel.names, lost, deferred };
  return { kernel, notice: successionInWords(succession) };
}
