// Records what a copy started with, so that the merge need not read unchanged files.
import { existsSync, type Stats } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { privateMode } from "../../../../model/hosting/access.ts";
import { syncToDisk } from "../../../adapters/disk/folder-handle.ts";
import { toBytes } from "../../../adapters/disk/snapshot.ts";
import type { CopyLocation } from "./layout.ts";

export const FOLDER_STAMP = "folder";

const Manifest = z.object({
  /**
   * Each entry's stamp, by path. A folder's path has no trailing "/" here, so it collides with a file that
   * replaces it.
   */
  stamps: z.array(z.tuple([z.string(), z.string()])).transform((entries) => new Map(entries)),
  /** The folders that were repositories of their own, where outer ignore rules stop. */
  repositories: z.array(z.string()).transform((folders) => new Set(folders)),
  generation: z.int().optional(),
});
export type Manifest = z.infer<typeof Manifest>;

export function baseIn(folder: string): string {
  return path.join(folder, "base");
}

export function manifestIn(folder: string): string {
  return path.join(folder, "manifest.json");
}

/** A fingerprint of a file's metadata. It uses ctime, which a program cannot set back as it can mtime. */
export function stampOf({ ino, mode, size, ctimeMs }: Stats): string {
  return `${ino} ${mode} ${size} ${ctimeMs}`;
}

/** A kernel stamps files in ticks of up to 10 ms, and an old file system in whole seconds, or two. */
export function tickOf({ ctimeMs }: Stats): number {
  return ctimeMs % 1000 === 0 ? 2020 : 20;
}

/** After this, any write to the file changes its stamp. */
export async function waitForNextTick(stats: Stats): Promise<void> {
  if (Date.now() - stats.ctimeMs < tickOf(stats)) await sleep(tickOf(stats));
}

export async function writeManifest(
  folder: string,
  { stamps, repositories, generation }: Manifest,
): Promise<void> {
  const draft = `${manifestIn(folder)}.part`;
  const text = JSON.stringify({ stamps: [...stamps], repositories: [...repositories], generation });
  await writeFile(draft, text, { mode: privateMode("file"), flush: true });
  await rename(draft, manifestIn(folder));
  await syncToDisk(toBytes(folder));
}

/** Null unless the folder has a whole copy. */
export async function readManifest(folder: string): Promise<Manifest | null> {
  if (!existsSync(manifestIn(folder))) return null;
  return Manifest.parse(JSON.parse(await readFile(manifestIn(folder), "utf8")));
}

/** Whether the folder holds a complete copy of this generation, rather than an older one left by a crash. */
export async function hasCopy({ folder, generation = 0 }: CopyLocation): Promise<boolean> {
  const manifest = await readManifest(folder);
  return manifest !== null && (manifest.generation ?? 0) === generation;
}
