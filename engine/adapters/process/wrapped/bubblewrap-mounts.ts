// The file system that bubblewrap builds. It starts empty, so what is not named here is not there.
import { existsSync } from "node:fs";
import path from "node:path";
import { containsPath, resolveRealPath, segmentsOf } from "../../../base/real-path.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store"];

interface Folder {
  given: string;
  real: string;
}

export function folderAt(name: string): Folder {
  const given = path.resolve(name);
  try {
    return { given, real: resolveRealPath(given) };
  } catch {
    // What cannot be reached is not mounted either.
    return { given, real: given };
  }
}

interface Layer {
  kind: "fresh" | "read" | "write" | "hide";
  at: string;
}

const FRESH = ["/proc", "/dev", "/tmp"].map((at): Layer => ({ kind: "fresh", at }));

/** Outermost first. Of two at one place, the later is on top. */
function outermostFirst(layers: Layer[]): Layer[] {
  return layers.toSorted((a, b) => segmentsOf(a.at).length - segmentsOf(b.at).length);
}

function topAt(layers: Layer[], target: string): Layer | undefined {
  return outermostFirst(layers).findLast(({ at }) => containsPath(at, target));
}

function isVisible(layers: Layer[], target: string): boolean {
  const kind = topAt(layers, target)?.kind;
  return kind === "read" || kind === "write";
}

/** A command may have put a link in the place of a folder, and bwrap would follow it. */
function isUnchangedRealPath(real: string): boolean {
  return existsSync(real) && folderAt(real).real === real;
}

/** A mount point cannot be renamed, so these stop a command from moving a hidden folder or the working directory. */
function ancestorMounts(target: string, top: string): Layer[] {
  const parent = path.dirname(target);
  return target === top || parent === top
    ? []
    : [...ancestorMounts(parent, top), { kind: "write", at: parent }];
}

/** Leaves out each layer that would change nothing. */
function withoutRedundant(wanted: Layer[], directory: string): Layer[] {
  const layers: Layer[] = [];
  for (const layer of outermostFirst(wanted)) {
    const top = topAt(layers, layer.at);
    if (layer.kind === "read" && isVisible(layers, layer.at)) continue;
    if (layer.kind === "write" && top?.kind === "write" && layer.at !== directory) continue;
    if (layer.kind === "hide" && !isVisible(layers, layer.at)) continue;
    if (top?.kind === "write") layers.push(...ancestorMounts(layer.at, top.at));
    layers.push(layer);
  }
  return outermostFirst(layers);
}

function flagsOf({ kind, at }: Layer): string[] {
  if (kind === "read") return ["--ro-bind", at, at];
  if (kind === "write") return ["--bind", at, at];
  if (kind === "fresh" && at === "/proc") return ["--proc", at];
  if (kind === "fresh" && at === "/dev") return ["--dev", at];
  return ["--tmpfs", at];
}

/** A folder that was named through a symlink is also reachable under that name. */
function linkFlags(folders: Folder[], layers: Layer[]): string[] {
  const links: Folder[] = [];
  for (const folder of folders.toSorted((a, b) => a.given.length - b.given.length)) {
    const isTaken =
      isVisible(layers, folder.given) || links.some(({ given }) => containsPath(given, folder.given));
    if (!isTaken && folder.given !== folder.real && isVisible(layers, folder.real)) links.push(folder);
  }
  return links.flatMap(({ given, real }) => ["--symlink", real, given]);
}

interface MountView {
  /** Real paths, as are the hidden ones. */
  directory: string;
  hidden: string[];
  /** The directory and the other writable folders. */
  shared: Folder[];
}

function layersOf(kind: Layer["kind"], places: string[]): Layer[] {
  return places.filter(isUnchangedRealPath).map((at) => ({ kind, at }));
}

const realOf = (folders: Folder[]): string[] => folders.map(({ real }) => real);

/** Whether the path to `name` goes through a symlink that a command could have created, which could point anywhere. */
export function passesWritableLink(name: string, shared: Folder[], hidden: string[]): boolean {
  const layers = [...layersOf("write", realOf(shared)), ...layersOf("hide", hidden)];
  for (let target = name; target !== "/"; target = path.dirname(target)) {
    const parent = folderAt(path.dirname(target)).real;
    const isLink = folderAt(target).real !== path.join(parent, path.basename(target));
    if (isLink && isVisible(layers, parent)) return true;
  }
  return false;
}

/** Tells whether a command sees the host's file at a real path. */
export function visibilityCheck(
  { shared, hidden }: MountView,
  reads: readonly string[],
): (real: string) => boolean {
  const layers = [
    ...FRESH,
    ...layersOf("write", realOf(shared)),
    ...layersOf("read", realOf([...SYSTEM, ...reads].map(folderAt))),
    ...layersOf("hide", hidden),
  ];
  return (real) => isVisible(layers, real);
}

export function transportMountFlags(
  { directory, shared, hidden }: MountView,
  reads: readonly string[],
): string[] {
  const readable = [...SYSTEM, ...reads]
    .map(folderAt)
    .filter(({ given, real }) => real !== "/" && !passesWritableLink(given, shared, hidden));
  const wanted = [
    ...FRESH,
    ...layersOf("write", realOf(shared)),
    ...layersOf("read", realOf(readable)),
    ...layersOf("hide", hidden),
  ];
  const layers = withoutRedundant(wanted, directory);

  // Last, since mount points are made in them.
  const readOnly = layers.filter(({ kind }) => kind === "hide").map(({ at }) => at);
  if (!isVisible(layers, "/")) readOnly.push("/");
  return [
    ...layers.flatMap(flagsOf),
    ...linkFlags([...shared, ...readable], layers),
    ...readOnly.flatMap((folder) => ["--remount-ro", folder]),
  ];
}
