// Where a path really leads on the host's disk.
import { readlinkSync, realpathSync } from "node:fs";
import path from "node:path";
import { isInside, type Segments } from "../../model/permissions/path.ts";
import { codeOf } from "./errors.ts";

const MAX_LINKS = 40;

function linkAt(place: string): string | null {
  try {
    return readlinkSync(place);
  } catch {
    return null;
  }
}

/** Where a file at `absolute` is or would be created, following even a dangling link. */
export function resolveRealPath(absolute: string, links = 0): string {
  try {
    return realpathSync.native(absolute);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || links > MAX_LINKS) throw error;
  }
  const folder = resolveRealPath(path.dirname(absolute), links);
  const place = path.join(folder, path.basename(absolute));
  // After a missing folder and "..", the path may be back among things that exist.
  const target = linkAt(place);
  return target === null ? place : resolveRealPath(joinedAsWritten(folder, target), links + 1);
}

/** path.resolve would take "link/.." for the link's own folder, which the system does not. */
export function joinedAsWritten(folder: string, name: string): string {
  return path.isAbsolute(name) ? name : `${folder}/${name}`;
}

export function segmentsOf(real: string): Segments {
  return real.split(path.sep).filter((name) => name !== "");
}

/** Whether `inner` is the folder or lies in it. Links are not followed. */
export function containsPath(folder: string, inner: string): boolean {
  return isInside(segmentsOf(folder), segmentsOf(inner));
}

/** A path that cannot be resolved cannot be opened either, so it is kept as it is. */
export function realOrGiven(name: string): string {
  try {
    return resolveRealPath(path.resolve(name));
  } catch {
    return path.resolve(name);
  }
}

export function pathOf(segments: Segments): string {
  return `/${segments.join("/")}`;
}
