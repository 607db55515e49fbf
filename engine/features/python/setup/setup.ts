// Executes the plan for setting up the kernel, for a session, an install or a check.
import { setupIsRefused } from "../../../../model/permissions/exposure.ts";
import { type SetupCaller, setupPlan } from "../../../../model/python/kernel-setup.ts";
import { isExposed } from "../../../adapters/process/wrapped/programs.ts";
import { messageOf } from "../../../base/errors.ts";
import { kernelPaths, makePrivateFolder } from "../../../base/home.ts";
import { Secrets } from "../../../base/secrets/secrets.ts";
import { buildVenv } from "./build.ts";
import { KernelMissing } from "./failure.ts";
import type { Python } from "./find-python.ts";
import type { InterpreterOptions } from "./inspect.ts";
import { type Inspection, inspect } from "./inspect.ts";
import { withLock } from "./lock.ts";
import { writeRecord } from "./records.ts";
import { pinVenv, removeOldVenvs } from "./venvs.ts";

const MINUTE_MS = 60_000;
const SESSION_LIMITS = { lockMs: MINUTE_MS, buildMs: 2 * MINUTE_MS };
const INSTALL_LIMITS = { lockMs: 10 * MINUTE_MS, buildMs: 60 * MINUTE_MS };

interface SetupOptions extends InterpreterOptions {
  onProgress?: (message: string) => void;
}

export interface KernelEnvironment {
  python: Python;
  /** The path of the requirements file. */
  requirements: string | null;
  venv: string | null;
  wasBuilt: boolean;
}

/** A plan only uses what the inspection found. */
function required<Value>(value: Value | null): Value {
  if (value === null) throw new Error("the plan asks for something that was not found");
  return value;
}

async function executePlan(
  caller: SetupCaller,
  found: Inspection,
  options: SetupOptions,
): Promise<KernelEnvironment> {
  const plan = setupPlan(caller, found.facts);
  if (plan.kind === "missing") {
    const unbuilt = `there is no complete venv for the current content of ${found.requirements?.file}`;
    const cause = found.problem ?? (plan.lack === "uv" ? `${unbuilt}, and no uv to build one` : unbuilt);
    throw new KernelMissing(caller, plan.lack, cause);
  }
  const python = required(found.python);
  if (plan.kind === "use_python") return { python, requirements: null, venv: null, wasBuilt: false };
  const requirements = required(found.requirements);
  if (setupIsRefused(plan.kind, isExposed(requirements.file, options.exposed ?? [])))
    throw new Error(
      `${requirements.file} has no venv, and a session builds none from a file that its sandbox can change`,
    );
  if (plan.kind === "use_venv")
    return { python, requirements: requirements.file, venv: found.venv, wasBuilt: false };

  options.onProgress?.(`Installing ${requirements.file} on Python ${python.version.join(".")}.`);
  const { buildMs: limitMs } = caller === "install" ? INSTALL_LIMITS : SESSION_LIMITS;
  const { commands } = plan;
  const venv = await buildVenv({
    ...options,
    uv: required(found.uv),
    python,
    requirements,
    commands,
    limitMs,
  });
  return { python, requirements: requirements.file, venv, wasBuilt: true };
}

async function underLock(caller: SetupCaller, options: SetupOptions): Promise<KernelEnvironment> {
  const { home, signal, onProgress } = options;
  const places = kernelPaths(home);
  const { lockMs: limitMs } = caller === "install" ? INSTALL_LIMITS : SESSION_LIMITS;
  const onWait = (): void => onProgress?.(`Waiting for the process that holds ${places.lock}.`);
  makePrivateFolder(places.folder);

  return withLock(places.lock, { limitMs, signal, onWait }, async () => {
    // Whoever held the lock may have built it.
    const environment = await executePlan(caller, await inspect(options), options);
    const { python, requirements, venv } = environment;
    if (venv === null) return environment;
    if (caller === "session") pinVenv(venv);
    else {
      const ownFile = requirements === places.defaultRequirements ? null : requirements;
      writeRecord(places.choice, { python: python.realProgram, requirements: ownFile });
    }
    await removeOldVenvs(venv).catch((error) => onProgress?.(`An old venv remains: ${messageOf(error)}`));
    return environment;
  });
}

/** Throws KernelMissing, or the signal's reason. */
export async function setUpKernel(caller: SetupCaller, given: SetupOptions): Promise<KernelEnvironment> {
  const options = { ...given, env: new Secrets(given.env).withoutEngineKeys() };
  try {
    const found = await inspect(options);
    const { kind } = setupPlan(caller, found.facts);
    // A session uses an existing venv without the lock. An install needs it to record its choice and to clean up.
    const isDoneWithoutLock = () =>
      caller === "check" || (caller === "session" && pinVenv(required(found.venv)));
    const needsLock = kind === "build" || (kind === "use_venv" && !isDoneWithoutLock());
    return await (needsLock ? underLock(caller, options) : executePlan(caller, found, options));
  } catch (error) {
    options.signal.throwIfAborted();
    throw error instanceof KernelMissing ? error : new KernelMissing(caller, "venv", messageOf(error));
  }
}
