// A database's URL, which may hold a password and so is never shown whole.
import type { ClientConfig } from "pg";
import { badInput } from "../../errors.ts";

const CONNECT_MS = 10_000;
const STATEMENT_MS = 60_000;

/** `source` is where the user gave it. */
export function checkUrl(url: string, source: string): void {
  if (/^postgres(ql)?:\/\//.test(url)) return;
  throw badInput(
    `${source} must be a URL such as postgres://USER:PASSWORD@HOST/NAME; leave it out to use SQLite`,
  );
}

export function shownUrl(url: string): string {
  return url.replace(/^(\w+:\/\/).*@/s, "$1").replace(/\?.*/s, "");
}

export function clientConfig(url: string): ClientConfig {
  return {
    connectionString: url,
    application_name: "lawful",
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: STATEMENT_MS,
    keepAlive: true,
  };
}
