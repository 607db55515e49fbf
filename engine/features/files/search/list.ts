// Lists the entries of one folder.

import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../../../base/errors.ts";
import type { FileContext } from "../context.ts";
import { type ResolvedPath, requireExisting, resolvePath } from "../resolve.ts";
import { decodeName } from "./names.ts";

const MAX_NAMES = 200_000;

export type FolderEntry = { name: string } & (
  | { type: "file"; bytes: number }
  | { type: "link"; target: string }
  | { type: "directory" | "pipe" | "socket" | "device" | "unknown" }
);

interface Listing {
  /** The first by name. */
  entries: FolderEntry[];
  total: number;
  /** False if the folder has more names than are read, so that `total` is a lower bound. */
  isTotalExact: boolean;
}

function specialTypeOf(stats: Stats): "directory" | "pipe" | "socket" | "device" {
  if (stats.isDirectory()) return "directory";
  if (stats.isFIFO()) return "pipe";
  return stats.isSocket() ? "socket" : "device";
}

async function entryOf(folder: string, rawName: Buffer): Promise<FolderEntry> {
  const name = decodeName(rawName);
  const fullPath = Buffer.concat([Buffer.from(`${folder}/`), rawName]);
  try {
    const stats = await fs.lstat(fullPath);
    if (stats.isFile()) return { name, type: "file", bytes: stats.size };
    if (!stats.isSymbolicLink()) return { name, type: specialTypeOf(stats) };
    return { name, type: "link", target: decodeName(await fs.readlink(fullPath, "buffer")) };
  } catch {
    // The entry was just removed, or the folder has read permission but no search permission.
    return { name, type: "unknown" };
  }
}

async function namesIn(name: string, resolved: ResolvedPath, context: FileContext): Promise<Buffer[]> {
  const { real, stats, mounted } = requireExisting(name, resolved, context);
  if (!stats.isDirectory()) throw new Error(`${name} is not a directory. Name its folder, or use read_file.`);
  // Node takes "buffer" here, though its types do not say so.
  const folder = await fs
    .opendir(real, { encoding: "buffer" as BufferEncoding, bufferSize: 1024 })
    .catch((error) => {
      throw new Error(`${name} cannot be listed: ${messageOf(error)}. Check its permissions.`);
    });

  const names: Buffer[] = [];
  for await (const entry of folder) {
    context.signal.throwIfAborted();
    const rawName = Buffer.from(entry.name);
    if (mounted || context.paths.allows("read", path.join(real, decodeName(rawName)))) names.push(rawName);
    if (names.length === MAX_NAMES) break;
  }
  return names;
}

export async function listFolder(name: string, limit: number, context: FileContext): Promise<Listing> {
  const resolved = await resolvePath("read", name, context);
  // The folders that lead to a mount need not be on the disk.
  const mountFolders = new Set(context.mounts?.below(name).map((mountPath) => mountPath.replace(/\/.*/, "")));
  const onDisk =
    resolved.stats === null && mountFolders.size > 0 ? [] : await namesIn(name, resolved, context);
  const isMountFolder = (rawName: Buffer): boolean =>
    mountFolders.size > 0 && mountFolders.has(rawName.toString());
  const names = [
    ...onDisk.filter((rawName) => !isMountFolder(rawName)),
    ...[...mountFolders].map((mountPath) => Buffer.from(mountPath)),
  ];

  const first = names.sort(Buffer.compare).slice(0, limit);
  const entries = await Promise.all(
    first.map((rawName): FolderEntry | Promise<FolderEntry> =>
      isMountFolder(rawName)
        ? { name: rawName.toString(), type: "directory" }
        : entryOf(resolved.real, rawName),
    ),
  );
  return { entries, total: names.length, isTotalExact: onDisk.length < MAX_NAMES };
}
