// An in-place write changes every hard link to a file, and some may be where the session must not write.

import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import path from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { FileContext } from "../context.ts";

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

/** Whether every hard link is found under the file's folder or the session's directory, and may be written. */
export async function mayWriteEveryLink(real: string, stats: Stats, context: FileContext): Promise<boolean> {
  const { paths, signal } = context;
  const folders = new Set([path.dirname(real), paths.directory]);
  let [found, visited] = [0, 0];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (++visited > MAX_ENTRIES) return false;
      const entryPath = path.join(folder, entry.name);
      if (entry.isDirectory()) folders.add(entryPath);
      if (!entry.isFile() || !isSameFile(entryPath, stats)) continue;
      if (!paths.allows("write", entryPath)) return false;
      if (++found === stats.nlink) return true;
    }
    await yieldToEventLoop(undefined, { signal });
  }
  return false;
}
