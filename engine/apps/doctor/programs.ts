// The programs that sessions run on.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import Database from "better-sqlite3";
import manifest from "../../../package.json" with { type: "json" };
import { transportFor } from "../../adapters/process/transports.ts";
import { messageOf } from "../../base/errors.ts";
import { findProgram } from "../../base/find-program.ts";
import { makePrivateFolder } from "../../base/home.ts";
import type { Layer } from "../../base/settings/check.ts";
import { KernelSettings } from "../../base/settings/kernel.ts";
import { clip, oneLine } from "../../base/text.ts";
import { KernelMissing } from "../../features/python/setup/failure.ts";
import { runProgram } from "../../features/python/setup/run-program.ts";
import { setUpKernel } from "../../features/python/setup/setup.ts";
import { broken, type CheckResult, ok } from "./result.ts";

const SANDBOX_START_MS = 10_000;
const NEVER = new AbortController().signal;

export function checkNode(): CheckResult {
  const oldest = manifest.engines.node.replace(">=", "");
  if (process.versions.node.localeCompare(oldest, "en", { numeric: true }) < 0)
    return broken(`Node ${process.version} is too old`, `install Node ${oldest} or later`);
  try {
    new Database(":memory:").close();
    return ok(`Node ${process.version}, and SQLite loads`);
  } catch (error) {
    return broken(
      `SQLite does not load on Node ${process.version} (${clip(oneLine(messageOf(error)), 200)})`,
      'run "npm rebuild better-sqlite3" where lawful is installed, with install scripts allowed',
    );
  }
}

export function checkBash(env: NodeJS.ProcessEnv): CheckResult {
  const bash = findProgram("bash", env);
  return bash === null
    ? broken("bash is not on the PATH", "install bash, which runs every command")
    : ok(bash);
}

export async function checkPython(home: string, layer: Layer, env: NodeJS.ProcessEnv): Promise<CheckResult> {
  const settings = KernelSettings.parse(layer.kernel ?? {});
  try {
    const { python, venv } = await setUpKernel("check", { home, env, settings, signal: NEVER });
    const packages = venv === null ? "the kernel needs no venv" : `the kernel's venv is ${venv}`;
    return ok(`Python ${python.version.join(".")} at ${python.program}, and ${packages}`);
  } catch (error) {
    if (!(error instanceof KernelMissing)) throw error;

    // Python itself is optional, unless the settings name it. Anything else that is missing was asked for.
    const isOptional = error.lack === "python" && Object.keys(settings).length === 0;
    const message = `the python tool will not work: ${error.problem}`;
    return { status: isOptional ? "note" : "broken", message, fix: error.fix };
  }
}

/** Starts the sandbox as a session would, around an empty directory and home. Null if that works. */
async function sandboxFault(env: NodeJS.ProcessEnv): Promise<string | null> {
  const scratch = realpathSync(mkdtempSync(path.join(tmpdir(), "lawful-doctor-")));
  try {
    const [cwd, home] = [path.join(scratch, "directory"), path.join(scratch, "home")];
    for (const folder of [cwd, home]) makePrivateFolder(folder);
    const { argv, ...launch } = transportFor("bubblewrap", { cwd, home, env, writable: [] }).launch(
      ["/bin/sh", "-c", ":"],
      {},
    );
    const [program, ...args] = argv;
    return (await runProgram(program, args, { ...launch, limitMs: SANDBOX_START_MS, signal: NEVER })).fault;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export async function checkBubblewrap({ transport }: Layer, env: NodeJS.ProcessEnv): Promise<CheckResult> {
  const status = transport === "bubblewrap" ? "broken" : "note";
  const program = findProgram("bwrap", env);
  if (program === null) {
    const message = "bwrap is not on the PATH, so transport=bubblewrap will not work";
    return { status, message, fix: "install it (Linux only), as with: apt install bubblewrap" };
  }
  const fault = await sandboxFault(env).catch(messageOf);
  if (fault === null) return ok(`${program} starts a sandbox`);
  return {
    status,
    message: `${program} cannot start a sandbox here (${clip(oneLine(fault), 200)})`,
    fix: "allow unprivileged user namespaces on this machine or in this container, or use another transport",
  };
}
