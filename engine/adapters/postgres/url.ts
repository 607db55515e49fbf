// A database's URL. It may hold a password, so it is never shown in full.
import type { ClientConfig } from "pg";
import { badInput } from "../../base/errors.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 60_000;

/** Null if it is malformed. A socket's URL may have a user and no host, which `URL` alone refuses. */
function parsed(url: string): URL | null {
  const withHost = url.replace("@/", "@socket/");
  return URL.canParse(withHost) ? new URL(withHost) : null;
}

/** `source` is where the user gave it. */
export function checkUrl(url: string, source: string): void {
  if (!/^postgres(ql)?:\/\//.test(url))
    throw badInput(
      `${source} must be a URL such as postgres://USER:PASSWORD@HOST/NAME; leave it out to use SQLite`,
    );
  const parts = parsed(url);
  // Otherwise a piece of the password would be taken for the host or the name, and be shown.
  if (parts === null || parts.hash !== "" || (parts.pathname + parts.search).includes("@"))
    throw badInput(
      `${source} is a malformed URL; check its host and port, and write any / ? # @ inside a part as %2F %3F %23 %40`,
    );
}

export function redactedUrl(url: string): string {
  const parts = parsed(url);
  return parts === null ? "(a malformed URL)" : `${parts.protocol}//${parts.host}${parts.pathname}`;
}

export function clientConfig(url: string): ClientConfig {
  return {
    connectionString: url,
    application_name: "lawful",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS,
    keepAlive: true,
  };
}
