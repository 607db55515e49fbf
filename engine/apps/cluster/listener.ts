// Receives PostgreSQL notifications on a dedicated connection. They only cut latency: every listener also polls,
// so a lost notification causes a short delay.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "pg";
import type { Database } from "../../adapters/postgres/database.ts";
import { importOptional } from "../../adapters/postgres/packages.ts";
import { checkUrl, clientConfig, redactedUrl } from "../../adapters/postgres/url.ts";
import { badInput, messageOf } from "../../base/errors.ts";

const PROBE_CHANNEL = "lawful_probe";
const PROBE_MS = 3000;
const CHECK_EVERY_MS = 1000;

/** What to do with a notification, by its channel. */
export type ChannelHandlers = Record<string, (payload: string) => void>;

export class Listener {
  readonly #url: string;
  readonly #handlers: ChannelHandlers;
  readonly #closing = new AbortController();
  #client: Client | null = null;

  constructor(url: string, handlers: ChannelHandlers) {
    this.#url = url;
    this.#handlers = handlers;
  }

  async connect(): Promise<void> {
    const { default: pg } = await importOptional(import("pg"));
    const client = new pg.Client(clientConfig(this.#url));
    this.#client = client;
    client.on("error", () => {});
    client.on("notification", ({ channel, payload = "" }) => this.#handlers[channel]?.(payload));
    await client.connect();
    await client.query(
      Object.keys(this.#handlers)
        .map((channel) => `LISTEN ${channel}`)
        .join("; "),
    );
    if (this.#closing.signal.aborted) this.#drop();
  }

  #drop(): void {
    this.#client?.end().catch(() => {});
    this.#client = null;
  }

  /** A broken connection is only noticed when it is used, so this pings it. */
  async keepConnected(): Promise<void> {
    const { signal } = this.#closing;
    while (await sleep(CHECK_EVERY_MS, true, { signal }).catch(() => false)) {
      await (this.#client?.query("") ?? this.connect()).catch(() => this.#drop());
    }
  }

  close(): void {
    this.#closing.abort();
    this.#drop();
  }
}

/** A pooler accepts LISTEN and then delivers nothing, so a notification is sent to find out. */
export async function listenToDatabase(
  database: Database,
  env: NodeJS.ProcessEnv,
  handlers: ChannelHandlers,
): Promise<Listener> {
  const direct = env.LAWFUL_DATABASE_UNPOOLED_URL;
  if (direct) checkUrl(direct, "LAWFUL_DATABASE_UNPOOLED_URL");
  const [url, probe] = [direct || database.url, randomUUID()];
  let hasArrived = false;
  const onProbe = (payload: string): void => {
    hasArrived ||= payload === probe;
  };
  const listener = new Listener(url, { ...handlers, [PROBE_CHANNEL]: onProbe });
  try {
    await listener.connect();
    await database.read("SELECT pg_notify($1, $2)", [PROBE_CHANNEL, probe]);
    for (let waitedMs = 0; !hasArrived && waitedMs < PROBE_MS; waitedMs += 10) await sleep(10);
    if (!hasArrived) throw new Error("a notification did not arrive, as with a pooler such as PgBouncer");
  } catch (error) {
    listener.close();
    throw badInput(
      `cannot listen on ${redactedUrl(url)} (${messageOf(error)}); set LAWFUL_DATABASE_UNPOOLED_URL to a direct URL of the same database`,
    );
  }
  void listener.keepConnected();
  return listener;
}
