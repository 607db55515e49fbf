// Makes an isolated child's base and working copy.
import { execFile } from "node:child_process";
import { chmodSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { privateMode } from "../../../../model/hosting/access.ts";
import { toBytes, toText } from "../../../adapters/disk/snapshot.ts";
import { ownPath } from "../../../adapters/process/own-path.ts";
import { messageOf } from "../../../base/errors.ts";
import { makePrivateFolder } from "../../../base/home.ts";
import { copyTree } from "./copy-tree.ts";
import { listedByGit } from "./git.ts";
import { list } from "./listing.ts";
import { baseIn, hasCopy, type Manifest, readManifest, tickOf, writeManifest } from "./manifest.ts";
import { folderOf, foldersAbove, rootOf } from "./names.ts";
import { pausing } from "./pace.ts";
import { type CopyMade, type CopyPlace, workingCopyIn } from "./place.ts";
import { removeFolder, retireCopy } from "./retire.ts";

const MAX_FILES = 100_000;
const FLUSH_LIMIT_MS = 60_000;

/** What the source was itself given, if it is a child's copy or a folder in one. */
async function givenTo(source: string, home: string): Promise<Manifest | null> {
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

function withOwnWork(given: Manifest | null, { mergedPaths = [] }: CopyPlace): Manifest {
  const stamps = new Map(given?.stamps);
  for (const file of mergedPaths.map(toBytes))
    for (const entry of [file, ...foldersAbove(file)]) stamps.set(entry.replace(/\/$/, ""), "");
  return { stamps, repositories: given?.repositories ?? new Set() };
}

/**
 * A file that a power cut emptied would be handed back as the child's edit. One sync of the file system
 * is far cheaper than one for each file. Where there is no such program, the copy is made all the same.
 */
async function flush(folder: string, signal: AbortSignal): Promise<void> {
  const options = { env: { PATH: ownPath() }, signal, timeout: FLUSH_LIMIT_MS };
  await promisify(execFile)("sync", ["-f", folder], options).catch(() => signal.throwIfAborted());
}

async function fill(place: CopyPlace, signal: AbortSignal): Promise<CopyMade> {
  const { folder } = place;
  if (!statSync(place.source, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is gone");
  makePrivateFolder(folder);
  chmodSync(folder, privateMode("directory"));
  const [source, home] = [rootOf(place.source), rootOf(place.home)];
  if (source.startsWith(home) && rootOf(folder).startsWith(source))
    throw new Error("it holds the engine's own state");

  const listing = await list({
    root: source,
    limit: MAX_FILES,
    pause: pausing(signal),
    given: withOwnWork(await givenTo(source, home), place),
    without: home,
    askGit: (inside) => listedByGit(inside, home, signal),
  });

  makePrivateFolder(baseIn(folder));
  makePrivateFolder(workingCopyIn(folder));
  const roots = { source, base: rootOf(baseIn(folder)), work: rootOf(workingCopyIn(folder)) };
  const { made, stamps } = await copyTree(roots, listing, signal);

  // The child starts in a later tick of the clock than any stamp, so even its first write shows.
  await Promise.all([flush(folder, signal), sleep(tickOf(statSync(folder)))]);
  await writeManifest(folder, { stamps, repositories: listing.repositories, generation: place.generation });
  signal.throwIfAborted();
  return made;
}

/** On failure or abort, nothing is left. */
export async function makeCopy(place: CopyPlace, signal: AbortSignal): Promise<CopyMade> {
  try {
    await removeFolder(place.folder);
    return await fill(place, signal);
  } catch (error) {
    // The first error is the one to tell, and the next attempt clears the folder again.
    await removeFolder(place.folder).catch(() => {});
    signal.throwIfAborted();
    throw new Error(
      `The working directory cannot be copied: ${messageOf(error)}. Use workspace "shared", or list what the child does not need in .gitignore.`,
      { cause: error },
    );
  }
}

/** Gives a child whose last copy was merged a new one, unless it has that already. Earlier conflicts stay. */
export async function renewCopy(place: CopyPlace, signal: AbortSignal): Promise<void> {
  if (await hasCopy(place)) return;
  try {
    await retireCopy(place);
    await removeFolder(workingCopyIn(place.folder));
    await fill(place, signal);
  } catch (error) {
    await retireCopy(place).catch(() => {});
    throw new Error(`The working directory cannot be copied again: ${messageOf(error)}.`, { cause: error });
  }
}
