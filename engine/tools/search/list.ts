// The entries of one folder, as data.
import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../../errors.ts";
import { existing, findPlace } from "../files.ts";
import type { WorkContext } from "../tool.ts";
import { decodeName } from "./names.ts";

const MAX_NAMES = 200_000;

export type Entry = { name: string } & (
  | { type: "file"; bytes: number }
  | { type: "link"; target: string }
  | { type: "directory" | "pipe" | "socket" | "device" | "unknown" }
);

export interface Listing {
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

export async function listFolder(name: string, most: number, context: WorkContext): Promise<Listing> {
  const { real, stats } = existing(name, findPlace("read", name, context), context);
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
    if (context.paths.allows("read", path.join(real, decodeName(rawName)))) names.push(rawName);
    if (names.length === MAX_NAMES) break;
  }
  const first = names.sort(Buffer.compare).slice(0, most);
  const entries = await Promise.all(first.map((rawName) => entryOf(real, rawName)));
  return { entries, total: names.length, isCounted: names.length < MAX_NAMES };
}
