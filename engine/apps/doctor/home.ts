// The home: whether it can be written, who else can reach it, and how much room it has.

import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import path from "node:path";
import { shellQuote } from "../../adapters/process/wrapped/programs.ts";
import { size } from "../../views/format.ts";
import { broken, type CheckResult, note, ok } from "./result.ts";

const OTHERS = { any: 0o077, write: 0o022, enter: 0o011 };
const PRIVATE_ENTRIES = [
  "journal.db",
  "journal.db-wal",
  "journal.db-shm",
  "sessions",
  "workspaces",
  "directories",
  "kernel",
];

const MIB = 1024 * 1024;
const [LEAST_ROOM, AMPLE_ROOM] = [16 * MIB, 1024 * MIB];

function nearestExisting(place: string): string {
  return existsSync(place) ? place : nearestExisting(path.dirname(place));
}

function isWritableFolder(place: string): boolean {
  try {
    accessSync(place, constants.R_OK | constants.W_OK | constants.X_OK);
    return statSync(place).isDirectory();
  } catch {
    return false;
  }
}

function modeOf(place: string): number {
  return (statSync(place, { throwIfNoEntry: false })?.mode ?? 0) & 0o777;
}

function* checkModes(home: string): Generator<CheckResult> {
  const homeMode = modeOf(home);
  const inWords = `${home} has mode ${homeMode.toString(8)}`;
  const close = `chmod 700 ${shellQuote(home)}`;
  if (homeMode & OTHERS.write) yield broken(`${inWords}, so others can put settings in it`, close);
  else if (homeMode & OTHERS.any) yield note(`${inWords}, so others can look into it`, close);
  else yield ok(inWords);

  const entries = [
    ...PRIVATE_ENTRIES.map((name) => [name, OTHERS.any] as const),
    ["settings.json", OTHERS.write] as const,
  ];
  for (const [name, unwanted] of entries) {
    const entry = path.join(home, name);
    if ((modeOf(entry) & unwanted) === 0) continue;
    const [found, fix] = [`${entry} has mode ${modeOf(entry).toString(8)}`, `chmod go= ${shellQuote(entry)}`];
    yield homeMode & OTHERS.enter
      ? broken(`${found}, and others can reach it`, fix)
      : note(`${found}, and only the home's mode protects it`, fix);
  }
}

function checkRoom(folder: string): CheckResult {
  const { bavail, bsize } = statfsSync(folder);
  const free = bavail * bsize;
  const [message, fix] = [`${size(free)} is free`, 'make room, as with "lawful prune --older-than 30d"'];
  if (free < LEAST_ROOM) return broken(`only ${message}`, fix);
  return free < AMPLE_ROOM ? note(`only ${message}`, fix) : ok(message);
}

export function* checkHome(home: string): Generator<CheckResult> {
  const folder = nearestExisting(home);
  if (!isWritableFolder(folder)) {
    yield broken(
      `${folder} is not a folder that you can write to`,
      "set LAWFUL_HOME to a folder of your own",
    );
    return;
  }
  if (folder === home) yield* checkModes(home);
  else yield ok(`${home} does not exist yet, and the first run can create it`);
  yield checkRoom(folder);
}
