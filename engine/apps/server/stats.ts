// Statistics of the server's process.
import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import type { Store } from "../../core/store.ts";
import type { SessionPool } from "../hosting/session-pool.ts";
import { type Api, jsonReply } from "./api.ts";

const Stats = z.object({
  sessions_loaded: z.int(),
  commits: z.int(),
  transactions: z.int(),
  memory_bytes: z.int(),
  peak_memory_bytes: z.int(),
});

export function addStats(app: Api, control: Pick<SessionPool, "sessionsLoaded">, store: Store): void {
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
