import path from "node:path";
import type { Segments } from "../../../model/permissions/path.ts";
import { realPlace } from "../../base/real-path.ts";

/** A path that cannot be resolved cannot be opened either, so it is kept as it is. */
export function realOrGiven(name: string): string {
  try {
    return realPlace(path.resolve(name));
  } catch {
    return path.resolve(name);
  }
}

export function pathOf(segments: Segments): string {
  return `/${segments.join("/")}`;
}
