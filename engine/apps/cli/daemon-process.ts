// What a server and a worker share: their log, their heap, and how they are stopped.
import { constants } from "node:os";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import { Secrets } from "../../base/secrets/secrets.ts";
import { printStderr } from "./output.ts";

/** After --stop-ms, how long it may take to end what still runs and to close. */
const CLOSING_MS = 5000;
/** A log that nobody reads is dropped beyond this, and not kept in memory. */
const MAX_LOG_BACKLOG = 1024 * 1024;

export function warn(message: string): void {
  if (process.stderr.writableLength < MAX_LOG_BACKLOG)
    printStderr(`lawful: ${new Secrets(process.env).hide(message)}`, "warning");
}

/** A second signal ends the process at once, which the journal allows at any instant. */
export function firstSignal(): Promise<void> {
  let isStopping = false;
  return new Promise((resolve) => {
    for (const name of ["SIGINT", "SIGTERM"] as const) {
      process.on(name, () => {
        if (isStopping) process.exit(128 + constants.signals[name]);
        isStopping = true;
        resolve();
      });
    }
  });
}

/** Aborts after `stopMs`, the time that running commands have to end. */
export function stopDeadline(stopMs: number): AbortSignal {
  printStderr(`lawful: stopping; commands have ${stopMs} ms to end, and a second signal ends it at once`);
  const deadline = new AbortController();
  setTimeout(() => {
    deadline.abort();
    setTimeout(() => process.exit(0), CLOSING_MS);
  }, stopMs);
  return deadline.signal;
}

/** A stray error of one session's extension must not end all the others. */
export function logUncaughtErrors(): void {
  process.on("uncaughtException", (error) => warn(`an error that nothing caught: ${inspect(error)}`));
}

/** V8 would let the heap grow to four times what is live, and starting a command takes longer the larger it is. */
export function growHeapSlowly(): void {
  setFlagsFromString("--heap-growing-percent=20");
}
