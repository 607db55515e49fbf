// `worker`: runs sessions from the database's queue, and drains when it is told to stop.
import { inspect } from "node:util";
import { keepHomePrivate, resolveHome } from "../../base/home.ts";
import { loadPolicyFiles } from "../../session/policies.ts";
import { Worker } from "../cluster/worker.ts";
import { firstSignal, growHeapSlowly, logUncaughtErrors, stopDeadline, warn } from "./daemon-process.ts";
import { print, printJson } from "./output.ts";
import type { WorkerFlags } from "./serve-flags.ts";

export async function workerCommand({
  idleMs,
  maxSessions,
  stopMs,
  laws = [],
  json,
}: WorkerFlags): Promise<number> {
  const signalled = firstSignal();
  growHeapSlowly();
  const home = resolveHome(undefined, process.env);
  if (process.env.LAWFUL_DATABASE_URL) keepHomePrivate(home);
  const worker = await Worker.start({
    home,
    policyFiles: await loadPolicyFiles(laws),
    idleMs,
    maxSessions,
    warn,
  });
  logUncaughtErrors();
  if (json) printJson({ type: "working", pid: process.pid });
  else print("Waiting for sessions.");

  await signalled;
  await worker.drain(stopDeadline(stopMs)).catch((error) => warn(inspect(error)));
  return 0;
}
