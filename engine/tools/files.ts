// What the file tools share: finding a file, and errors that say what to do next.
import { realpathSync, type Stats, statSync } from "node:fs";
import path from "node:path";
import { directoryProblem } from "../directory.ts";
import { codeOf, messageOf } from "../errors.ts";
import type { WorkContext } from "./tool.ts";

export interface FoundFile {
  absolute: string;
  /** Null if nothing is there yet. */
  stats: Stats | null;
}

/** Closing one of these files would drop the engine's own locks on it. */
function isEngineDatabase(home: string, absolute: string): boolean {
  const inHome = path.relative(realpathSync.native(home), realpathSync.native(absolute));
  return /^(journal\.db(-wal|-shm)?|sessions\/[^/]+\/lock)$/.test(inHome);
}

function statOrNull(absolute: string, name: string): Stats | null {
  try {
    return statSync(absolute);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw new Error(`${name} cannot be reached: ${messageOf(error)}`);
  }
}

/** A regular file, or a place for one. */
export function findFile(name: string, context: WorkContext): FoundFile {
  if (name.endsWith("/")) throw new Error(`${name} names a directory. Name a file in it.`);
  const absolute = path.resolve(context.cwd, name);
  const stats = statOrNull(absolute, name);
  if (stats === null) {
    const problem = directoryProblem(context.cwd);
    if (problem !== null) throw new Error(`${name} cannot be reached: ${problem}.`);
    return { absolute, stats };
  }
  if (stats.isDirectory()) throw new Error(`${name} is a directory. Name a file in it.`);
  if (!stats.isFile()) throw new Error(`${name} is not a regular file, but a device, a pipe or a socket.`);
  if (isEngineDatabase(context.home, absolute)) throw new Error(`${name} is the engine's own database.`);
  return { absolute, stats };
}

export function findExistingFile(name: string, context: WorkContext): FoundFile & { stats: Stats } {
  const { absolute, stats } = findFile(name, context);
  if (stats === null)
    throw new Error(`${name} does not exist. Check the path; it is read from ${context.cwd}.`);
  return { absolute, stats };
}

/** The details of a call that changed a file, from which a result's `changed_files` is made. */
export interface FileChange {
  path: string;
  change: "added" | "modified";
}

export function reportChange({ absolute, stats }: FoundFile, context: WorkContext): void {
  const change: FileChange = {
    path: path.relative(context.cwd, absolute),
    change: stats ? "modified" : "added",
  };
  context.details(change);
}
