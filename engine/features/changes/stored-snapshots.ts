// Keeps first snapshots in the session's private folder, where they outlive the process.
import { mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";
import { Snapshot } from "../../adapters/disk/snapshot.ts";

const SNAPSHOTS_KEPT = 4;

const fileOf = (folder: string, digest: string): string => path.join(folder, "trees", `${digest}.json`);

async function sync(target: string): Promise<void> {
  const handle = await open(target);
  await handle.sync().finally(() => handle.close());
}

async function dropOlderThan(newest: string): Promise<void> {
  const folder = path.dirname(newest);
  const others = (await readdir(folder)).map((name) => path.join(folder, name)).filter((it) => it !== newest);
  const dated = await Promise.all(others.map(async (file) => ({ file, ms: (await stat(file)).mtimeMs })));
  for (const { file } of dated.sort((a, b) => b.ms - a.ms).slice(SNAPSHOTS_KEPT - 1)) await rm(file);
}

export async function saveSnapshot(folder: string, digest: string, snapshot: Snapshot): Promise<void> {
  const file = fileOf(folder, digest);
  const draft = `${file}.new`;
  const text = JSON.stringify(snapshot, (_, value) => (value instanceof Map ? [...value] : value));
  await mkdir(path.dirname(file), { recursive: true, mode: privateMode("directory") });
  await writeFile(draft, text, { mode: privateMode("file"), flush: true });
  await rename(draft, file);
  await Promise.all([sync(path.dirname(file)), sync(folder)]);
  await dropOlderThan(file);
}

/** Null if it is missing or damaged. */
export async function loadSnapshot(folder: string, digest: string): Promise<Snapshot | null> {
  try {
    return Snapshot.parse(JSON.parse(await readFile(fileOf(folder, digest), "utf8")));
  } catch {
    return null;
  }
}
