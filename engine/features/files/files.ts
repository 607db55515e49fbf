// What the file tools share: finding a file, and errors that say what to do next.

import { type Stats, statSync } from "node:fs";
import path from "node:path";
import type { FileAccess } from "../../../model/permissions/path.ts";
import { directoryProblem } from "../../base/directory.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import type { FileChange } from "../../views/changed-files.ts";
import type { FileSeen } from "../../views/files-seen.ts";
import type { FileContext } from "./context.ts";
import { similarName, spelledAsOnDisk } from "./look-alikes.ts";
import type { Mounted } from "./mounts.ts";

export interface FoundFile {
  /** Its path with every symlink resolved. */
  real: string;
  /** Null if nothing is there yet. */
  stats: Stats | null;
  /** For a place in a memory, of which `real` is only a copy. */
  mounted?: Mounted;
}

export class Missing extends Error {}

/** Closing one of these would drop the engine's locks on it, even in a session that works inside the home. */
function isEngineLock(home: string, real: string): boolean {
  return real.startsWith(home) && /^\/sessions\/[^/]+\/lock$/.test(real.slice(home.length));
}

function statOrNull(real: string, name: string): Stats | null {
  try {
    return statSync(real);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw new Error(`${name} cannot be reached: ${messageOf(error)}`);
  }
}

/** Whatever is at a path that the mount rule or the path rule allows. */
export async function findPlace(access: FileAccess, name: string, context: FileContext): Promise<FoundFile> {
  const mounted = await context.mounts?.reach(access, name);
  if (mounted) return { real: mounted.real, stats: statOrNull(mounted.real, name), mounted };
  const real = context.paths.reach(access, spelledAsOnDisk(context.cwd, name));
  if (access === "write") context.guard?.checkWrite(real, name);
  const stats = statOrNull(real, name);
  const problem = stats === null ? directoryProblem(context.cwd) : null;
  if (problem !== null) throw new Error(`${name} cannot be reached: ${problem}.`);
  if (isEngineLock(context.paths.home, real)) throw new Error(`${name} is the engine's own lock.`);
  return { real, stats };
}

/** A regular file, or a place for one. */
export async function findFile(access: FileAccess, name: string, context: FileContext): Promise<FoundFile> {
  if (name.endsWith("/")) throw new Error(`${name} names a directory. Name a file in it.`);
  const found = await findPlace(access, name, context);
  const { stats } = found;
  if (stats?.isDirectory()) throw new Error(`${name} is a directory. Name a file in it.`);
  if (stats?.isFile() === false)
    throw new Error(`${name} is not a regular file, but a device, a pipe or a socket.`);
  return found;
}

export function existing(
  name: string,
  { stats, ...place }: FoundFile,
  context: FileContext,
): FoundFile & { stats: Stats } {
  if (stats !== null) return { ...place, stats };
  const similar = similarName(place.real);
  const hint = similar === undefined ? "" : ` Its folder has a look-alike: ${similar}.`;
  throw new Missing(`${name} does not exist. Check the path; it is read from ${context.cwd}.${hint}`);
}

/** The path under which a file's hash is kept as last seen. */
export function knownAs({ real, mounted }: FoundFile): string {
  return mounted?.path ?? real;
}

export function reportChange(
  { real, stats, mounted }: FoundFile,
  content_hash: string,
  context: FileContext,
): void {
  if (mounted) {
    context.details({ memory_id: mounted.memoryId, file: mounted.path, content_hash });
    return;
  }
  const details: FileChange & FileSeen = {
    path: path.relative(context.paths.directory, real),
    change: stats ? "modified" : "added",
    file: real,
    content_hash,
  };
  context.details(details);
}
