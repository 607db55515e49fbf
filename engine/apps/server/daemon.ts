// A server's sessions and routes, without its sockets. With a database, workers run the sessions.

import { setMaxListeners } from "node:events";
import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import type { Clock } from "../../base/clock.ts";
import type { Store } from "../../core/store.ts";
import type { Host } from "../../session/deps.ts";
import { type EngineOptions, LocalEngine } from "../../session/engine.ts";
import { EventBus } from "../hosting/event-bus.ts";
import { SessionPool } from "../hosting/session-pool.ts";
import type { Api } from "./api.ts";
import { jsonReply } from "./api.ts";
import { createApp } from "./app.ts";
import type { ServerDeps } from "./deps.ts";
import { DEFAULT_LIMITS } from "./limits.ts";

const Stats = z.object({
  sessions_loaded: z.int(),
  commits: z.int(),
  transactions: z.int(),
  memory_bytes: z.int(),
  peak_memory_bytes: z.int(),
});

function addStats(app: Api, control: Pick<SessionPool, "sessionsLoaded">, store: Store): void {
  const route = createRoute({
    method: "get",
    path: "/api/v1/stats",
    summary: "The sessions loaded, the commits since the start, and the server's memory",
    responses: { 200: jsonReply(Stats, "The figures") },
  });
  app.openapi(route, (context) =>
    context.json({
      sessions_loaded: control.sessionsLoaded,
      ...store.counts,
      memory_bytes: process.memoryUsage.rss(),
      peak_memory_bytes: process.resourceUsage().maxRSS * 1024,
    }),
  );
}

export interface DaemonOptions extends EngineOptions, Pick<ServerDeps, "defaults" | "warn"> {
  /** Where it will listen, so that the command line can find the sessions that it has loaded. */
  socket: string | null;
  /** How long a session stays loaded with nothing to do. */
  idleMs?: number | undefined;
  maxSessions?: number | undefined;
  clock?: Clock;
  policyFiles?: Host["policyFiles"];
}

export interface Daemon {
  app: Api;
  deps: ServerDeps;
  /** Continues the sessions that the last server left. */
  start(): Promise<void>;
  /** Leaves its sessions for the next server. Commands and jobs have until `deadline` to end. */
  stop(deadline: AbortSignal): Promise<void>;
}

export async function openDaemon(options: DaemonOptions): Promise<Daemon> {
  const {
    defaults,
    warn,
    socket,
    idleMs = DEFAULT_LIMITS.idleMs,
    maxSessions = DEFAULT_LIMITS.maxSessions,
    ...place
  } = options;
  const bus = new EventBus();
  const engine = new LocalEngine({ ...place, listener: bus.publish, hasClients: true, warn });
  const store = await engine.writableStore();
  const control =
    engine.storeLocation.database === null
      ? new SessionPool({ engine, store, socket, idleMs, maxSessions, warn })
      : await (await import("../cluster/dispatcher.ts")).Dispatcher.open({ engine, bus, warn });
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const deps = { engine, store, control, bus, defaults, stopping: stopping.signal, warn };
  const app = createApp(deps);
  addStats(app, control, store);
  return {
    app,
    deps,
    start: () => control.start(),
    async stop(deadline) {
      await control.stop(deadline);
      stopping.abort();
      await engine.close();
    },
  };
}
