// The host must not run, or build from, a file that a sandbox can change.
import * as z from "zod";
import { isInside, type Segments } from "./path.ts";

/**
 * `way` has the real place of a file and of each folder above it. A sandbox that can write the root leaves
 * nothing to protect.
 */
export function sandboxCanChange(way: Segments[], writable: Segments[]): boolean {
  return writable.some((folder) => folder.length > 0 && way.some((place) => isInside(folder, place)));
}

export const SetupKind = z.enum(["use_python", "use_venv", "build", "missing"]);
export type SetupKind = z.infer<typeof SetupKind>;

/** A build runs the packages' start-up hooks on the host, and the requirements may name a wheel beside them. */
export function setupIsRefused(plan: SetupKind, requirementsAreExposed: boolean): boolean {
  return plan === "build" && requirementsAreExposed;
}
