// Does what the setup's plan says, for a session, an install or a check.
import { setupIsRefused } from "../../../../model/permissions/exposure.ts";
import { type SetupAsker, setupPlan } from "../../../../model/python/kernel-setup.ts";
import { isExposed } from "../../../adapters/process/wrapped/programs.ts";
import { messageOf } from "../../../base/errors.ts";
import { kernelPaths, makePrivateFolder } from "../../../base/home.ts";
import { Secrets } from "../../../base/secrets/secrets.ts";
import { buildVenv } from "./build.ts";
import { KernelMissing } from "./failure.ts";
import { writeRecord } from "./folder.ts";
import { withLock } from "./lock.ts";
import type { Python } from "./python.ts";
import type { InterpreterOrder } from "./survey.ts";
import { type Survey, survey } from "./survey.ts";
import { hold, removeOldVenvs } from "./venvs.ts";

const MINUTE_MS = 60_000;
const SESSION_LIMITS = { lockMs: MINUTE_MS, buildMs: 2 * MINUTE_MS };
const INSTALL_LIMITS = { lockMs: 10 * MINUTE_MS, buildMs: 60 * MINUTE_MS };

interface SetupOrder extends InterpreterOrder {
  onProgress?: (news: string) => void;
}

export interface Environment {
  python: Python;
  /** The file. */
  requirements: string | null;
  venv: string | null;
  wasBuilt: boolean;
}

/** The plan tests each of these before it asks for its use. */
function present<Value>(value: Value | null): Value {
  if (value === null) throw new Error("the plan asks for something that was not found");
  return value;
}

async function carryOut(asker: SetupAsker, found: Survey, order: SetupOrder): Promise<Environment> {
  const plan = setupPlan(asker, found.facts);
  if (plan.kind === "missing") {
    const unbuilt = `there is no whole venv of ${found.requirements?.file} as it now reads`;
    const cause = found.problem ?? (plan.lack === "uv" ? `${unbuilt}, and no uv to build one` : unbuilt);
    throw new KernelMissing(asker, plan.lack, cause);
  }
  const python = present(found.python);
  if (plan.kind === "use_python") return { python, requirements: null, venv: null, wasBuilt: false };
  const requirements = present(found.requirements);
  if (setupIsRefused(plan.kind, isExposed(requirements.file, order.exposed ?? [])))
    throw new Error(
      `${requirements.file} has no venv, and a session builds none from a file that its sandbox can change`,
    );
  if (plan.kind === "use_venv")
    return { python, requirements: requirements.file, venv: found.venv, wasBuilt: false };

  order.onProgress?.(`Installing ${requirements.file} on Python ${python.version.join(".")}.`);
  const { buildMs: limitMs } = asker === "install" ? INSTALL_LIMITS : SESSION_LIMITS;
  const { commands } = plan;
  const venv = await buildVenv({ ...order, uv: present(found.uv), python, requirements, commands, limitMs });
  return { python, requirements: requirements.file, venv, wasBuilt: true };
}

async function underLock(asker: SetupAsker, order: SetupOrder): Promise<Environment> {
  const { home, signal, onProgress } = order;
  const places = kernelPaths(home);
  const { lockMs: limitMs } = asker === "install" ? INSTALL_LIMITS : SESSION_LIMITS;
  const onWait = (): void => onProgress?.(`Waiting for the process that holds ${places.lock}.`);
  makePrivateFolder(places.folder);

  return withLock(places.lock, { limitMs, signal, onWait }, async () => {
    // Whoever held the lock may have built it.
    const environment = await carryOut(asker, await survey(order), order);
    const { python, requirements, venv } = environment;
    if (venv === null) return environment;
    if (asker === "session") hold(venv);
    else {
      const ownFile = requirements === places.defaultRequirements ? null : requirements;
      writeRecord(places.choice, { python: python.realProgram, requirements: ownFile });
    }
    await removeOldVenvs(venv).catch((error) => onProgress?.(`An old venv remains: ${messageOf(error)}`));
    return environment;
  });
}

/** Throws KernelMissing, or the signal's reason. */
export async function setUp(asker: SetupAsker, given: SetupOrder): Promise<Environment> {
  const order = { ...given, env: new Secrets(given.env).withoutEngineKeys() };
  try {
    const found = await survey(order);
    const { kind } = setupPlan(asker, found.facts);
    // A session takes a venv that is there without waiting for anyone. An install also records and tidies.
    const isSettled = () => asker === "check" || (asker === "session" && hold(present(found.venv)));
    const needsLock = kind === "build" || (kind === "use_venv" && !isSettled());
    return await (needsLock ? underLock(asker, order) : carryOut(asker, found, order));
  } catch (error) {
    order.signal.throwIfAborted();
    throw error instanceof KernelMissing ? error : new KernelMissing(asker, "venv", messageOf(error));
  }
}
