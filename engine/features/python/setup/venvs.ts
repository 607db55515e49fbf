// The venvs on disk. Each build has a folder of its own, so none is ever changed under a running kernel.
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { lockOwnerStatus, ownProcessName } from "../../../adapters/process/lock-owner.ts";
import { codeOf } from "../../../base/errors.ts";
import { isProgram } from "../../../base/find-program.ts";
import { makePrivateFile, makePrivateFolder } from "../../../base/home.ts";
import type { Python } from "./find-python.ts";
import { readRecord, writeRecord } from "./records.ts";
import type { Requirements } from "./requirements.ts";

/** Enough to switch between a few sets of requirements without a rebuild. */
const VENVS_KEPT = 3;
const MARKER_FILE = "checked.json";
const PIN_PREFIX = "used-by-";

const Marker = z.object({ checkedAt: z.number(), files: z.array(z.string()) });

export function venvKey({ realProgram, version }: Python, { text }: Requirements): string {
  return createHash("sha256")
    .update(JSON.stringify([realProgram, version, text]))
    .digest("hex")
    .slice(0, 24);
}

export function pythonIn(venv: string): string {
  return path.join(venv, "bin", "python");
}

function venvsIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => /^[\da-f]{24}-\w{6}$/.test(name)).map((name) => path.join(folder, name));
}

function readMarker(venv: string): z.output<typeof Marker> | null {
  return readRecord(path.join(venv, MARKER_FILE), Marker);
}

async function packageFiles(venv: string): Promise<string[]> {
  const files = await readdir(path.join(venv, "lib"), { recursive: true });
  return files.filter((file) => !file.includes("__pycache__"));
}

async function isIntact(venv: string): Promise<boolean> {
  const mark = readMarker(venv);
  if (mark === null || !isProgram(pythonIn(venv)) || !existsSync(path.join(venv, "pyvenv.cfg"))) return false;
  const present = new Set(await packageFiles(venv).catch(() => []));
  return mark.files.every((file) => present.has(file));
}

export async function findVenv(folder: string, key: string): Promise<string | null> {
  for (const venv of venvsIn(folder))
    if (path.basename(venv).startsWith(key) && (await isIntact(venv))) return venv;
  return null;
}

export function newVenvFolder(folder: string, key: string): string {
  makePrivateFolder(folder);
  return mkdtempSync(path.join(folder, `${key}-`));
}

export async function markUsable(venv: string): Promise<void> {
  writeRecord(path.join(venv, MARKER_FILE), { checkedAt: Date.now(), files: await packageFiles(venv) });
}

export function removeVenv(venv: string): Promise<void> {
  return rm(venv, { recursive: true, force: true, maxRetries: 3 });
}

function pinsOf(venv: string, state: "alive" | "gone"): string[] {
  return readdirSync(venv).filter(
    (name) => name.startsWith(PIN_PREFIX) && lockOwnerStatus(name.slice(PIN_PREFIX.length)) === state,
  );
}

function isInUse(venv: string): boolean {
  return pinsOf(venv, "alive").length > 0;
}

/**
 * Keeps `venv` for as long as this process lives; false if it is being removed. This writes a pin and then checks
 * the marker. Removal deletes the marker and then checks for pins, so one of the two always sees the other.
 */
export function pinVenv(venv: string): boolean {
  try {
    for (const name of pinsOf(venv, "gone")) rmSync(path.join(venv, name), { force: true });
    makePrivateFile(path.join(venv, `${PIN_PREFIX}${ownProcessName()}`));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  return existsSync(path.join(venv, MARKER_FILE));
}

/** Removes unfinished, broken and old venvs. Only the holder of the lock may call this. */
export async function removeOldVenvs(current: string): Promise<void> {
  const others = venvsIn(path.dirname(current))
    .filter((venv) => venv !== current)
    .map((venv) => ({ venv, checkedAt: readMarker(venv)?.checkedAt ?? 0 }))
    .sort((a, b) => b.checkedAt - a.checkedAt);
  let kept = 1;
  for (const { venv } of others) {
    if (kept < VENVS_KEPT && (await isIntact(venv))) kept += 1;
    else if (!isInUse(venv)) {
      rmSync(path.join(venv, MARKER_FILE), { force: true });
      if (!isInUse(venv)) await removeVenv(venv);
    }
  }
}
