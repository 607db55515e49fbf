// `serve`: starts the daemon, and hands its sessions over when it is told to stop.
import { constants } from "node:os";
import path from "node:path";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import { badInput } from "../errors.ts";
import { keepHomePrivate, resolveHome } from "../home.ts";
import { Secrets } from "../secrets.ts";
import { type Daemon, openDaemon } from "../server/daemon.ts";
import { checkedDefaults } from "../server/defaults.ts";
import { tcpOf } from "../server/listening/api-key.ts";
import { type Listening, listen } from "../server/listening/listen.ts";
import { defaultSocket } from "../server/listening/socket-path.ts";
import { layerOfFlags } from "../settings/layers.ts";
import { print, printAside, printJson } from "./output.ts";
import type { ServeFlags } from "./serve-flags.ts";

/** After --stop-ms, how long it may take to end what still runs and to close. */
const CLOSING_MS = 5000;
/** A log that nobody reads is dropped beyond this, and not kept in memory. */
const MAX_LOG_BACKLOG = 1024 * 1024;

function warn(message: string): void {
  if (process.stderr.writableLength < MAX_LOG_BACKLOG)
    printAside(`lawful: ${new Secrets(process.env).hide(message)}`, "warning");
}

/** A second signal ends the process at once, which the journal allows at any instant. */
function firstSignal(): Promise<void> {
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

async function stop(daemon: Daemon, listening: Listening, stopMs: number): Promise<void> {
  printAside(`lawful: stopping; commands have ${stopMs} ms to end, and a second signal ends it at once`);
  const deadline = new AbortController();
  setTimeout(() => {
    deadline.abort();
    setTimeout(() => process.exit(0), CLOSING_MS);
  }, stopMs);
  await daemon.stop(deadline.signal).catch((error) => warn(inspect(error)));
  await listening.close();
}

export async function serve(flags: ServeFlags): Promise<number> {
  const { env } = process;
  const { idleMs, maxSessions, maxConnections, maxBodyBytes, maxRate, requestMs } = flags;
  const signalled = firstSignal();
  const tcp = tcpOf(flags, env);
  const settings = layerOfFlags(flags.set ?? []);
  if (flags.socket === "") throw badInput("--socket is empty; give a path, or leave it out");

  // V8 would let the heap grow to four times what is live, and starting a command takes longer the larger it is.
  setFlagsFromString("--heap-growing-percent=20");
  const home = resolveHome(undefined, env);
  keepHomePrivate(home);
  const defaults = await checkedDefaults({ model: flags.model, settings }, home, env);
  const socket = path.resolve(flags.socket ?? defaultSocket(home, env));
  const daemon = await openDaemon({ home, env, socket, defaults, idleMs, maxSessions, warn });
  const limits = { maxConnections, maxBodyBytes, maxRate, requestMs };
  const listening = await listen({ fetch: daemon.app.fetch, socket, tcp, warn, ...limits }).catch(
    async (error) => {
      await daemon.stop(AbortSignal.abort());
      throw error;
    },
  );

  // A stray error of one session's extension must not end all the others.
  process.on("uncaughtException", (error) => warn(`an error that nothing caught: ${inspect(error)}`));
  const { url } = listening;
  if (flags.json) printJson({ type: "listening", url, socket });
  else print(`Listening on ${url === undefined ? socket : `${socket} and ${url}`}`);
  if (defaults.model === undefined)
    warn("no model is named, so new sessions have none by default; give --model");
  void daemon.start();

  await signalled;
  await stop(daemon, listening, flags.stopMs);
  return 0;
}
