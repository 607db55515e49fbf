// An in-place write changes every hard link to a file, and some may be where the session must not write.

import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import path from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { HardLinkFacts } from "../../../../model/workspace/edit.ts";
import type { FileContext } from "../context.ts";
import type { ResolvedPath } from "../resolve.ts";

const MAX_ENTRIES = 200_000;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function isSameFile(file: string, { dev, ino }: Stats): boolean {
  try {
    const other = lstatSync(file);
    return other.ino === ino && other.dev === dev;
  } catch {
    return false;
  }
}

/** Searches the file's folder and the session's directory, up to the first link that may not be written. */
async function countWritableLinks(real: string, stats: Stats, context: FileContext): Promise<number> {
  const { paths, signal } = context;
  const folders = new Set([path.dirname(real), paths.directory]);
  let [found, visited] = [0, 0];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (++visited > MAX_ENTRIES) return found;
      const entryPath = path.join(folder, entry.name);
      if (entry.isDirectory()) folders.add(entryPath);
      if (!entry.isFile() || !isSameFile(entryPath, stats)) continue;
      if (!paths.allows("write", entryPath) || ++found === stats.nlink) return found;
    }
    await yieldToEventLoop(undefined, { signal });
  }
  return found;
}

export async function hardLinksOf(file: ResolvedPath, context: FileContext): Promise<HardLinkFacts> {
  const { real, stats, mounted } = file;
  if (stats === null) return { links: 0, writable: 0 };
  if (mounted || stats.nlink <= 1) return { links: 1, writable: 1 };
  return { links: stats.nlink, writable: await countWritableLinks(real, stats, context) };
}
