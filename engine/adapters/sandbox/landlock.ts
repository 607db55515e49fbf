// The grants with which Landlock enforces a plan.
import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { containsPath } from "../../base/real-path.ts";
import { BASIC_DEVICES, gpuDevices } from "./devices.ts";
import type { Grant } from "./protocol.ts";
import type { DiskRegion } from "./regions.ts";

/** A grant covers a whole tree, so a folder that holds a closed place is granted entry by entry. */
function around(place: string, closed: readonly string[]): string[] {
  const within = closed.filter((each) => containsPath(place, each));
  if (within.length === 0) return [place];
  if (within.includes(place)) return [];
  try {
    return readdirSync(place, { withFileTypes: true })
      .filter((entry) => !entry.isSymbolicLink())
      .flatMap(({ name }) => around(path.join(place, name), within));
  } catch {
    // What cannot be listed is not granted.
    return [];
  }
}

/** `stores` are the credential stores, of which those that do not exist yet are not among the regions. */
export function fileGrants(regions: readonly DiskRegion[], stores: readonly string[]): Grant[] {
  const hidden = regions.filter((it) => it.permission === "none").map((it) => it.path);
  const closed = ["/dev", ...hidden, ...stores.filter((store) => !existsSync(store))];
  const grants = regions.flatMap(({ path: at, permission }): Grant[] => {
    if (permission === "none") return [];
    if (permission === "write") return [{ path: at, access: "write" }];
    const inside = closed.filter((each) => containsPath(at, each));
    return around(at, inside).map((place) => ({ path: place, access: "read" }));
  });
  const devices = [...BASIC_DEVICES, ...gpuDevices()];
  return [...grants, ...devices.map((device): Grant => ({ path: device, access: "use" }))];
}
