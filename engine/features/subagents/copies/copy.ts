// Makes an isolated subagent's base and working copy.
import { execFile } from "node:child_process";
import { chmodSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { privateMode } from "../../../../model/hosting/access.ts";
import { toBytes, toText } from "../../../adapters/disk/snapshot.ts";
import { systemFirstPath } from "../../../adapters/process/system-path.ts";
import { messageOf } from "../../../base/errors.ts";
import { makePrivateFolder } from "../../../base/home.ts";
import { copyTree } from "./copy-tree.ts";
import { listedByGit } from "./git.ts";
import { type CopyLocation, type CopyStats, workingCopyIn } from "./layout.ts";
import { listTree } from "./listing.ts";
import { baseIn, hasCopy, type Manifest, readManifest, tickOf, writeManifest } from "./manifest.ts";
import { folderOf, foldersAbove, rootOf } from "./paths.ts";
import { discardCopy, removeFolder } from "./remove.ts";
import { createPause } from "./scheduling.ts";

const MAX_FILES = 100_000;
const FLUSH_LIMIT_MS = 60_000;

/** If the source is itself a subagent's copy, or a folder in one, returns the manifest of that part. */
async function enclosingManifest(source: string, home: string): Promise<Manifest | null> {
  for (const above of [source, ...foldersAbove(source)]) {
    const folder = toText(folderOf(above));
    if (!above.startsWith(home) || `${workingCopyIn(folder)}/` !== toText(above)) continue;
    const manifest = await readManifest(folder).catch(() => null);
    if (manifest === null) continue;
    const prefix = source.slice(above.length);
    const inSource = (entries: Iterable<string>) =>
      [...entries].filter((entry) => entry.startsWith(prefix)).map((entry) => entry.slice(prefix.length));
    return {
      stamps: new Map(inSource(manifest.stamps.keys()).map((entry) => [entry, ""])),
      repositories: new Set(inSource(manifest.repositories)),
    };
  }
  return null;
}

function withMergedPaths(given: Manifest | null, { mergedPaths = [] }: CopyLocation): Manifest {
  const stamps = new Map(given?.stamps);
  for (const file of mergedPaths.map(toBytes))
    for (const entry of [file, ...foldersAbove(file)]) stamps.set(entry.replace(/\/$/, ""), "");
  return { stamps, repositories: given?.repositories ?? new Set() };
}

/**
 * A file emptied by a power cut would be merged as the subagent's edit. One sync of the file system is far
 * cheaper than one per file. Without a `sync` program, the copy is still made.
 */
async function flush(folder: string, signal: AbortSignal): Promise<void> {
  const options = { env: { PATH: systemFirstPath() }, signal, timeout: FLUSH_LIMIT_MS };
  await promisify(execFile)("sync", ["-f", folder], options).catch(() => signal.throwIfAborted());
}

async function populate(location: CopyLocation, signal: AbortSignal): Promise<CopyStats> {
  const { folder } = location;
  if (!statSync(location.source, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is gone");
  makePrivateFolder(folder);
  chmodSync(folder, privateMode("directory"));
  const [source, home] = [rootOf(location.source), rootOf(location.home)];
  if (source.startsWith(home) && rootOf(folder).startsWith(source))
    throw new Error("it holds the engine's own state");

  const listing = await listTree({
    root: source,
    limit: MAX_FILES,
    pause: createPause(signal),
    given: withMergedPaths(await enclosingManifest(source, home), location),
    exclude: home,
    askGit: (inside) => listedByGit(inside, home, signal),
  });

  makePrivateFolder(baseIn(folder));
  makePrivateFolder(workingCopyIn(folder));
  const roots = { source, base: rootOf(baseIn(folder)), work: rootOf(workingCopyIn(folder)) };
  const { made, stamps } = await copyTree(roots, listing, signal);

  // Wait for the file system's clock to tick, so that even the subagent's first write changes a stamp.
  await Promise.all([flush(folder, signal), sleep(tickOf(statSync(folder)))]);
  await writeManifest(folder, {
    stamps,
    repositories: listing.repositories,
    generation: location.generation,
  });
  signal.throwIfAborted();
  return made;
}

/** On failure or abort, nothing is left. */
export async function makeCopy(location: CopyLocation, signal: AbortSignal): Promise<CopyStats> {
  try {
    await removeFolder(location.folder);
    return await populate(location, signal);
  } catch (error) {
    // Report the first error. The next attempt clears the folder again.
    await removeFolder(location.folder).catch(() => {});
    signal.throwIfAborted();
    throw new Error(
      `The working directory cannot be copied: ${messageOf(error)}. Use workspace "shared", or list what the subagent does not need in .gitignore.`,
      { cause: error },
    );
  }
}

/** Gives a subagent whose last copy was merged a new one, unless it has that already. Earlier conflicts stay. */
export async function renewCopy(location: CopyLocation, signal: AbortSignal): Promise<void> {
  if (await hasCopy(location)) return;
  try {
    await discardCopy(location);
    await removeFolder(workingCopyIn(location.folder));
    await populate(location, signal);
  } catch (error) {
    await discardCopy(location).catch(() => {});
    throw new Error(`The working directory cannot be copied again: ${messageOf(error)}.`, { cause: error });
  }
}
