// What signing in to a server leaves in the home: one private file for each URL. The sandbox hides the whole home.
import { hash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { privateMode } from "../../../../model/hosting/access.ts";
import { codeOf } from "../../../base/errors.ts";
import { keepFolderPrivate, keepHomePrivate } from "../../../base/home.ts";
import { parseJson } from "../../../base/parse-json.ts";
import { credentialsOf } from "../../../base/secrets/credentials.ts";
import type { Secrets } from "../../../base/secrets/secrets.ts";
import type { OAuthDiscoveryState, StoredOAuthClientInformation, StoredOAuthTokens } from "../sdk.ts";

/** Longer than the one request that is made under a lock, so an older lock is that of a dead process. */
const STALE_LOCK_MS = 40_000;
const LOCK_POLL_MS = 50;

export interface Login {
  discovery: OAuthDiscoveryState;
  client: StoredOAuthClientInformation;
  tokens: StoredOAuthTokens;
  /** When the tokens were given, in milliseconds since 1970. */
  issuedAt: number;
}

function loginsFolder(home: string): string {
  return path.join(home, "mcp-logins");
}

export function loginFile(home: string, url: URL): string {
  return path.join(loginsFolder(home), `${hash("sha256", url.href).slice(0, 32)}.json`);
}

/** A missing or damaged file is no login. */
export function readLogin(file: string): Login | undefined {
  try {
    const login = parseJson(readFileSync(file, "utf8")) as Login;
    return typeof login.tokens.access_token === "string" && login.client && login.discovery
      ? login
      : undefined;
  } catch {
    return undefined;
  }
}

/** To be called under the file's lock. */
export function writeLogin(file: string, login: Login): void {
  writeFileSync(`${file}.new`, JSON.stringify(login), { mode: privateMode("file"), flush: true });
  renameSync(`${file}.new`, file);
}

/** A refresh token may work only once, so the processes that share a home take turns. */
export async function withLoginLock<Result>(
  file: string,
  work: () => Promise<Result> | Result,
): Promise<Result> {
  const [folder, lock] = [path.dirname(file), `${file}.lock`];
  keepHomePrivate(path.dirname(folder));
  keepFolderPrivate(folder);
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    const lockedAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - lockedAt) > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
    else await sleep(LOCK_POLL_MS);
  }
  try {
    return await work();
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}

export function maskLogin(secrets: Secrets, { tokens, client }: Login): void {
  for (const value of [tokens.access_token, tokens.refresh_token, tokens.id_token, client.client_secret])
    if (typeof value === "string") secrets.addCredentials(credentialsOf("token", value));
}

/** Those of other servers too, since a command can read them all when the sandbox is off. */
export function maskLogins(secrets: Secrets, home: string): void {
  const folder = loginsFolder(home);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const login = readLogin(path.join(folder, name));
    if (login !== undefined) maskLogin(secrets, login);
  }
}
