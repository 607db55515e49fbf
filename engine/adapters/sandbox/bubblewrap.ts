// The arguments with which bubblewrap enforces a plan.
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { realOrGiven } from "../../base/real-path.ts";
import { ROOT_CAPABILITIES } from "./capabilities.ts";
import { gpuDevices } from "./devices.ts";
import { type DiskRegion, enclosing } from "./regions.ts";

const MAX_MASKED_SOCKETS = 500;

export function isolationFlags(sharesNetwork: boolean, isRootWritable = false): string[] {
  const kept = process.getuid?.() === 0 ? Object.keys(ROOT_CAPABILITIES) : [];
  return [
    ...["--unshare-pid", "--unshare-ipc", ...(sharesNetwork ? [] : ["--unshare-net"])],
    ...["--new-session", "--die-with-parent", "--cap-drop", "ALL"],
    ...kept.flatMap((name) => ["--cap-add", name]),
    ...[isRootWritable ? "--bind" : "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...(isRootWritable ? ["--ro-bind-try", "/sys", "/sys"] : []),
  ];
}

/** A mount point cannot be renamed. So no command moves a closed folder to where the next session would show it. */
function foldersBetween(outer: string, inner: string): string[] {
  const parent = path.dirname(inner);
  return parent === outer ? [] : [...foldersBetween(outer, parent), parent];
}

/** `replacements` are files that are mounted over unreadable ones, or into a hidden folder. */
export function mountFlags(
  regions: readonly DiskRegion[],
  replacements: ReadonlyMap<string, string>,
): string[] {
  const flags = gpuDevices().flatMap((device) => ["--dev-bind-try", device, device]);
  const pinned = new Set<string>();
  for (const region of regions.slice(1)) {
    const { path: at, permission, isFolder } = region;
    const outer = enclosing(regions, region);
    for (const pin of outer?.permission === "write" ? foldersBetween(outer.path, at) : []) {
      if (!pinned.has(pin)) flags.push("--bind", pin, pin);
      pinned.add(pin);
    }
    if (permission !== "none") flags.push(permission === "write" ? "--bind" : "--ro-bind", at, at);
    else if (isFolder) flags.push("--tmpfs", at);
    else flags.push("--ro-bind", replacements.get(at) ?? "/dev/null", at);
  }
  const hidden = regions.filter(({ permission, isFolder }) => permission === "none" && isFolder);
  for (const [at, file] of replacements)
    if (hidden.some((region) => region.path === path.dirname(at))) flags.push("--ro-bind", file, at);
  // Last, since mount points are made in them.
  return [...flags, ...hidden.flatMap((region) => ["--remount-ro", region.path])];
}

function listOrEmpty<Item>(list: () => Item[]): Item[] {
  try {
    return list();
  } catch {
    return [];
  }
}

/** The host's named sockets, as far as they can be found. One mounted into a container is only under /run. */
export function hostSockets(): string[] {
  const bound = listOrEmpty(() => readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*/g) ?? []);
  const mounted = listOrEmpty(() => readdirSync("/run").map((name) => `/run/${name}`));
  const sockets = [...new Set([...mounted, ...bound])].flatMap((file) =>
    listOrEmpty(() => (lstatSync(file).isSocket() ? [realOrGiven(file)] : [])),
  );
  return [...new Set(sockets)].filter((file) => !file.startsWith("/dev/")).slice(0, MAX_MASKED_SOCKETS);
}
