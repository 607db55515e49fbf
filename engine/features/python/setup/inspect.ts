// Reads the facts that a setup's plan is made from. It changes nothing.

import { existsSync } from "node:fs";
import path from "node:path";
import type { SetupFacts } from "../../../../model/python/kernel-setup.ts";
import { programsNamed } from "../../../base/find-program.ts";
import { kernelPaths } from "../../../base/home.ts";
import type { KernelSettings } from "../../../base/settings/kernel.ts";
import { findPython, type Python } from "./find-python.ts";
import { InstallChoice, readRecord } from "./records.ts";
import { type Requirements, readRequirements } from "./requirements.ts";
import { findVenv, venvKey } from "./venvs.ts";

export interface Inspection {
  facts: SetupFacts;
  python: Python | null;
  requirements: Requirements | null;
  venv: string | null;
  uv: string | null;
  /** Why the Python or the requirements cannot be used. */
  problem: string | null;
}

function chosenRequirements(
  { home, settings }: InterpreterOptions,
  installed: string | null,
): Requirements | string | null {
  const { defaultRequirements, choice } = kernelPaths(home);
  if (settings.requirements !== undefined) return readRequirements(path.resolve(settings.requirements));
  if (installed === null)
    return existsSync(defaultRequirements) ? readRequirements(defaultRequirements) : null;
  const read = readRequirements(installed);
  return typeof read === "string"
    ? `${read} (the last install chose it; remove ${choice} to forget that)`
    : read;
}

async function chosenPython(
  options: InterpreterOptions,
  installed: string | undefined,
): Promise<Python | string> {
  const { python: named } = options.settings;
  // A session under cron has another PATH than the install had, and must still find its venv.
  if (named === undefined && installed !== undefined) {
    const python = await findPython(installed, options);
    if (typeof python !== "string") return python;
  }
  return findPython(named, options);
}

export async function inspect(options: InterpreterOptions): Promise<Inspection> {
  const places = kernelPaths(options.home);
  const choice = readRecord(places.choice, InstallChoice);
  const read = chosenRequirements(options, choice?.requirements ?? null);
  const found = await chosenPython(options, read === null ? undefined : choice?.python);

  const python = typeof found === "string" ? null : found;
  const requirements = typeof read === "string" ? null : read;
  const venv = python && requirements && (await findVenv(places.venvs, venvKey(python, requirements)));
  const [uv = null] = programsNamed("uv", options.env);
  const facts: SetupFacts = {
    hasPython: python !== null,
    requirements: read === null ? "none" : requirements === null ? "unusable" : "usable",
    hasVenv: venv !== null,
    hasUv: uv !== null,
  };
  const problem = [found, read].find((each) => typeof each === "string") ?? null;
  return { facts, python, requirements, venv, uv, problem };
}

export interface InterpreterOptions {
  home: string;
  env: NodeJS.ProcessEnv;
  settings: KernelSettings;
  signal: AbortSignal;
  /** The folders that a sandbox can write. Nothing in them is run or built from. */
  exposed?: readonly string[];
}
