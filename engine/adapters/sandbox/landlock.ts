// The grants with which Landlock enforces a plan.
import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { containsPath } from "../../base/real-path.ts";
import { BASIC_DEVICES, gpuDevices } from "./devices.ts";
import type { Grant } from "./protocol.ts";
import type { DiskRegion } from "./regions.ts";

/** A grant covers a whole tree, so a folder that contains a denied path is granted entry by entry. */
function grantablePaths(target: string, denied: readonly string[]): string[] {
  const within = denied.filter((each) => containsPath(target, each));
  if (within.length === 0) return [target];
  if (within.includes(target)) return [];
  try {
    return readdirSync(target, { withFileTypes: true })
      .filter((entry) => !entry.isSymbolicLink())
      .flatMap(({ name }) => grantablePaths(path.join(target, name), within));
  } catch {
    // What cannot be listed is not granted.
    return [];
  }
}

/** `stores` are the credential stores, of which those that do not exist yet are not among the regions. */
export function fileGrants(regions: readonly DiskRegion[], stores: readonly string[]): Grant[] {
  const hidden = regions.filter((it) => it.permission === "none").map((it) => it.path);
  const denied = ["/dev", ...hidden, ...stores.filter((store) => !existsSync(store))];
  const grants = regions.flatMap(({ path: at, permission }): Grant[] => {
    if (permission === "none") return [];
    if (permission === "write") return [{ path: at, access: "write" }];
    const inside = denied.filter((each) => containsPath(at, each));
    return grantablePaths(at, inside).map((target) => ({ path: target, access: "read" }));
  });
  const devices = [...BASIC_DEVICES, ...gpuDevices()];
  return [...grants, ...devices.map((device): Grant => ({ path: device, access: "use" }))];
}
