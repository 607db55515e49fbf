// How a path in a sandbox and a path on the host name the same file.
import * as z from "zod";
import { Count } from "../common/count.ts";
import { isInside, Segments } from "./path.ts";

/** One folder, as each side names it. */
export const PathMapping = z.strictObject({ sandbox: Segments, host: Segments });
export type PathMapping = z.infer<typeof PathMapping>;

export const MappingSide = z.enum(["sandbox", "host"]);
export type MappingSide = z.infer<typeof MappingSide>;

/** A way to read a path: as the mount at this place in the list, and then these names. */
export const Split = z.strictObject({ at: Count, rest: Segments });
export type Split = z.infer<typeof Split>;

export function folderOn(side: MappingSide, mount: PathMapping): Segments {
  return side === "sandbox" ? mount.sandbox : mount.host;
}

/**
 * The other side's name for `path`, or null unless `split` is the right way to read it. The caller offers a
 * split for each mount, because a rule that cut the list itself could be proved only up to a length.
 */
export function mapped(
  mounts: PathMapping[],
  from: MappingSide,
  path: Segments,
  { at, rest }: Split,
): Segments | null {
  const mount = mounts[at];
  if (mount === undefined || rest.includes("..")) return null;
  const folder = folderOn(from, mount);
  const spellsPath =
    isInside(folder, path) &&
    path.length === folder.length + rest.length &&
    rest.every((name, index) => name === path[folder.length + index]);
  const hasDeeper = mounts.some(
    (other) => isInside(folderOn(from, other), path) && folderOn(from, other).length > folder.length,
  );
  if (!spellsPath || hasDeeper) return null;
  return [...(from === "sandbox" ? mount.host : mount.sandbox), ...rest];
}

/**
 * Whether a host path, with its links resolved, is still shared with the sandbox. A hidden folder covers
 * the mounts around it, and not those strictly inside it.
 */
export function isShared(mounts: PathMapping[], hidden: Segments[], real: Segments): boolean {
  return mounts.some(
    ({ host }) =>
      isInside(host, real) &&
      !hidden.some((folder) => isInside(folder, real) && folder.length >= host.length),
  );
}
