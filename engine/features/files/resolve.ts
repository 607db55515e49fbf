// Resolves the path that a file tool was given, and reports the change that it made.

import { type Stats, statSync } from "node:fs";
import path from "node:path";
import type { FileAccess } from "../../../model/permissions/path.ts";
import { directoryProblem } from "../../base/directory.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import type { FileChange } from "../../views/changed-files.ts";
import type { FileSeen } from "../../views/files-seen.ts";
import type { FileContext } from "./context.ts";
import type { MountedPath } from "./mounts.ts";
import { similarName, spelledAsOnDisk } from "./similar-names.ts";

export interface ResolvedPath {
  /** Its path with every symlink resolved. */
  real: string;
  /** Null if nothing is there yet. */
  stats: Stats | null;
  /** Set for a path in a mounted memory. `real` is then only a local copy. */
  mounted?: MountedPath;
}

export class MissingFileError extends Error {}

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

/** Resolves a path of any type. Throws unless the mount rule or the path rule allows the access. */
export async function resolvePath(
  access: FileAccess,
  name: string,
  context: FileContext,
): Promise<ResolvedPath> {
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

/** Resolves the path of a regular file, which need not exist yet. */
export async function resolveFile(
  access: FileAccess,
  name: string,
  context: FileContext,
): Promise<ResolvedPath> {
  if (name.endsWith("/")) throw new Error(`${name} names a directory. Name a file in it.`);
  const found = await resolvePath(access, name, context);
  const { stats } = found;
  if (stats?.isDirectory()) throw new Error(`${name} is a directory. Name a file in it.`);
  if (stats?.isFile() === false)
    throw new Error(`${name} is not a regular file, but a device, a pipe or a socket.`);
  return found;
}

export function requireExisting(
  name: string,
  { stats, ...resolved }: ResolvedPath,
  context: FileContext,
): ResolvedPath & { stats: Stats } {
  if (stats !== null) return { ...resolved, stats };
  const similar = similarName(resolved.real);
  const hint = similar === undefined ? "" : ` Its folder has a look-alike: ${similar}.`;
  throw new MissingFileError(
    `${name} does not exist. Check the path; it is read from ${context.cwd}.${hint}`,
  );
}

/** The key under which the session remembers the file's last seen hash. */
export function canonicalPath({ real, mounted }: ResolvedPath): string {
  return mounted?.path ?? real;
}

export function reportChange(
  { real, stats, mounted }: ResolvedPath,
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
