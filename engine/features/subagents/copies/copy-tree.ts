// Creates the folders of a copy, and distributes its files among worker threads.
import { once } from "node:events";
import { chmodSync, lstatSync, mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { packageUrl } from "../../../base/package.ts";
import { type CopiedBatch, type CopyJob, unlessGone } from "./copier.ts";
import type { CopyStats } from "./layout.ts";
import type { TreeListing } from "./listing.ts";
import { FOLDER_STAMP } from "./manifest.ts";
import { createPause } from "./scheduling.ts";

const MAX_THREADS = 4;
/** Starting another thread does not pay for fewer files than this. */
const FILES_PER_THREAD = 1000;
const FILES_PER_BATCH = 128;

type Roots = Omit<CopyJob, "databases">;

function makeFolder({ source, base, work }: Roots, folder: string): void {
  const stats = unlessGone(() => lstatSync(toRawPath(source + folder)));
  mkdirSync(toRawPath(base + folder), 0o700);
  mkdirSync(toRawPath(work + folder), 0o700);
  if (stats?.isDirectory()) chmodSync(toRawPath(work + folder), (stats.mode & 0o777) | 0o700);
}

/** When it returns or throws, no thread writes any more. */
async function copyFiles(
  job: CopyJob,
  files: string[],
  signal: AbortSignal,
  onBatch: (copied: CopiedBatch) => void,
) {
  const count = Math.min(MAX_THREADS, availableParallelism(), Math.ceil(files.length / FILES_PER_THREAD));
  const start = () => new Worker(packageUrl("dist/copy-thread.js"), { workerData: job, execArgv: [] });
  const threads = Array.from({ length: count }, start);
  let dispatched = 0;
  const feed = async (thread: Worker): Promise<void> => {
    while (dispatched < files.length) {
      thread.postMessage(files.slice(dispatched, dispatched + FILES_PER_BATCH));
      dispatched += FILES_PER_BATCH;
      const [answer] = (await once(thread, "message", { signal })) as [CopiedBatch | string];
      if (typeof answer === "string") throw new Error(answer);
      onBatch(answer);
    }
  };
  try {
    await Promise.all(threads.map(feed));
  } finally {
    // Errors from a thread that is being terminated no longer matter.
    await Promise.all(threads.map((thread) => thread.on("error", () => {}).terminate()));
  }
}

export async function copyTree(
  roots: Roots,
  { files, folders }: TreeListing,
  signal: AbortSignal,
): Promise<{ made: CopyStats; stamps: Map<string, string> }> {
  const pause = createPause(signal);
  const stamps = new Map<string, string>();
  for (const folder of folders.toReversed()) {
    await pause();
    makeFolder(roots, folder);
    stamps.set(folder, FOLDER_STAMP);
  }

  const shmFiles = files.filter((file) => file.endsWith("-shm"));
  const databases = new Set(shmFiles.flatMap((file) => [file, file.replace(/-shm$/, "")]));
  const made = { files: 0, uncloned: 0 };
  await copyFiles({ ...roots, databases }, files, signal, (copied) => {
    for (const [file, stamp] of copied.stamps) stamps.set(file, stamp);
    made.files += copied.stamps.length;
    made.uncloned += copied.uncloned;
  });
  return { made, stamps };
}
