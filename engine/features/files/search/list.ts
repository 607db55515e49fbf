// The entries of one folder, as data.

import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../../../base/errors.ts";
import type { FileContext } from "../context.ts";
import { existing, type FoundFile, findPlace } from "../files.ts";
import { decodeName } from "./names.ts";

const MAX_NAMES = 200_000;

export type Entry = { name: string } & (
  | { type: "file"; bytes: number }
  | { type: "link"; target: string }
  | { type: "directory" | "pipe" | "socket" | "device" | "unknown" }
);

interface Listing {
  /** The first by name. */
  entries: Entry[];
  total: number;
  /** False if the folder has more names than are read, so that `total` is a lower bound. */
  isCounted: boolean;
}

function plainType(stats: Stats): "directory" | "pipe" | "socket" | "device" {
  if (stats.isDirectory()) return "directory";
  if (stats.isFIFO()) return "pipe";
  return stats.isSocket() ? "socket" : "device";
}

async function entryOf(folder: string, rawName: Buffer): Promise<Entry> {
  const name = decodeName(rawName);
  const place = Buffer.concat([Buffer.from(`${folder}/`), rawName]);
  try {
    const stats = await fs.lstat(place);
    if (stats.isFile()) return { name, type: "file", bytes: stats.size };
    if (!stats.isSymbolicLink()) return { name, type: plainType(stats) };
    return { name, type: "link", target: decodeName(await fs.readlink(place, "buffer")) };
  } catch {
    // It has just gone, or the folder may be read and not entered.
    return { name, type: "unknown" };
  }
}

async function namesIn(name: string, place: FoundFile, context: FileContext): Promise<Buffer[]> {
  const { real, stats, mounted } = existing(name, place, context);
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

export async function listFolder(name: string, most: number, context: FileContext): Promise<Listing> {
  const place = await findPlace("read", name, context);
  // The folders that lead to a mount need not be on the disk.
  const ways = new Set(context.mounts?.below(name).map((way) => way.replace(/\/.*/, "")));
  const onDisk = place.stats === null && ways.size > 0 ? [] : await namesIn(name, place, context);
  const isWay = (rawName: Buffer): boolean => ways.size > 0 && ways.has(rawName.toString());
  const names = [...onDisk.filter((rawName) => !isWay(rawName)), ...[...ways].map((way) => Buffer.from(way))];

  const first = names.sort(Buffer.compare).slice(0, most);
  const entries = await Promise.all(
    first.map((rawName): Entry | Promise<Entry> =>
      isWay(rawName) ? { name: rawName.toString(), type: "directory" } : entryOf(place.real, rawName),
    ),
  );
  return { entries, total: names.length, isCounted: onDisk.length < MAX_NAMES };
}
