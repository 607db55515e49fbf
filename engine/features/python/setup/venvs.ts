// The venvs on disk. Each build has a folder of its own, so none is ever changed under a running kernel.
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { ownerNamed, ownName } from "../../../adapters/process/lock-owner.ts";
import { codeOf } from "../../../base/errors.ts";
import { isProgram } from "../../../base/find-program.ts";
import { makePrivateFile, makePrivateFolder } from "../../../base/home.ts";
import { readRecord, writeRecord } from "./folder.ts";
import type { Python } from "./python.ts";
import type { Requirements } from "./requirements.ts";

/** Enough for a few sets of requirements to take turns without a rebuild. */
const VENVS_KEPT = 3;
const MARK = "checked.json";
const USER = "used-by-";

const Mark = z.object({ checkedAt: z.number(), files: z.array(z.string()) });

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

function markOf(venv: string): z.output<typeof Mark> | null {
  return readRecord(path.join(venv, MARK), Mark);
}

async function packageFiles(venv: string): Promise<string[]> {
  const files = await readdir(path.join(venv, "lib"), { recursive: true });
  return files.filter((file) => !file.includes("__pycache__"));
}

async function isWhole(venv: string): Promise<boolean> {
  const mark = markOf(venv);
  if (mark === null || !isProgram(pythonIn(venv)) || !existsSync(path.join(venv, "pyvenv.cfg"))) return false;
  const present = new Set(await packageFiles(venv).catch(() => []));
  return mark.files.every((file) => present.has(file));
}

export async function findVenv(folder: string, key: string): Promise<string | null> {
  for (const venv of venvsIn(folder))
    if (path.basename(venv).startsWith(key) && (await isWhole(venv))) return venv;
  return null;
}

export function newVenvFolder(folder: string, key: string): string {
  makePrivateFolder(folder);
  return mkdtempSync(path.join(folder, `${key}-`));
}

export async function markUsable(venv: string): Promise<void> {
  writeRecord(path.join(venv, MARK), { checkedAt: Date.now(), files: await packageFiles(venv) });
}

export function discard(venv: string): Promise<void> {
  return rm(venv, { recursive: true, force: true, maxRetries: 3 });
}

function usersOf(venv: string, state: "alive" | "gone"): string[] {
  return readdirSync(venv).filter(
    (name) => name.startsWith(USER) && ownerNamed(name.slice(USER.length)) === state,
  );
}

function isInUse(venv: string): boolean {
  return usersOf(venv, "alive").length > 0;
}

/**
 * Keeps `venv` for as long as this process lives; false if it is being removed. This signs and then looks
 * for the mark, and removal takes the mark and then looks for users, so one always sees the other.
 */
export function hold(venv: string): boolean {
  try {
    for (const name of usersOf(venv, "gone")) rmSync(path.join(venv, name), { force: true });
    makePrivateFile(path.join(venv, `${USER}${ownName()}`));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  return existsSync(path.join(venv, MARK));
}

/** Removes the unfinished, the broken and the old. Only the holder of the lock may call this. */
export async function removeOldVenvs(current: string): Promise<void> {
  const others = venvsIn(path.dirname(current))
    .filter((venv) => venv !== current)
    .map((venv) => ({ venv, checkedAt: markOf(venv)?.checkedAt ?? 0 }))
    .sort((a, b) => b.checkedAt - a.checkedAt);
  let kept = 1;
  for (const { venv } of others) {
    if (kept < VENVS_KEPT && (await isWhole(venv))) kept += 1;
    else if (!isInUse(venv)) {
      rmSync(path.join(venv, MARK), { force: true });
      if (!isInUse(venv)) await discard(venv);
    }
  }
}
