// Which parts of a server's settings are kept from the journal, and which from all output.
import { existsSync } from "node:fs";
import path from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import type { ServerEntry } from "../settings/mcp.ts";
import { isReference } from "./vault.ts";

const CREDENTIAL_NAME =
  /(key|token|secret|pass(word|wd|phrase)?|credential|auth(orization)?|cookie|signature|[_-]pat)s?(?![a-z])/i;
const AUTH_SCHEME = /^(bearer|basic|token) +/i;
const ONLY_VARIABLES = /^(\$\{[A-Za-z_]\w*\})*$/;
const HOLDS_PRIVATE_URL = /:\/\/\S*[@?]/;

function credentialsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { username, password, searchParams } = new URL(text);
  const login = password || username;
  const inQuery = [...searchParams].filter(([name]) => CREDENTIAL_NAME.test(name)).map(([, value]) => value);
  return [login, percentDecoded(login), ...inQuery, ...inQuery.map(encodeURIComponent)];
}

/** What to hide of a value that goes by this name. The path of a key file is no secret. */
export function credentialsIn(name: string, value: string): string[] {
  const isCredential = CREDENTIAL_NAME.test(name) && !(path.isAbsolute(value) && existsSync(value));
  return [...credentialsInUrl(value), ...(isCredential ? [value.trim().replace(AUTH_SCHEME, "")] : [])];
}

export function mapValues<Value>(
  record: Record<string, Value>,
  change: (value: Value, name: string) => Value,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}

/** The entry as it is journaled, with what `refer` gives in place of each private value. */
export function sealed(
  entry: ServerEntry,
  hiddenKeys: readonly string[],
  refer: (value: string) => string,
): ServerEntry {
  const { args, env, url, headers } = entry;
  // The journal would overwrite a key, and the server could not be started from it again.
  const holdsKey = (value: string): boolean => hiddenKeys.some((key) => value.includes(key));
  const sealArgument = (value: string): string =>
    HOLDS_PRIVATE_URL.test(value) || holdsKey(value) ? refer(value) : value;
  const sealValue = (value: string): string =>
    isReference(value) || ONLY_VARIABLES.test(value.replace(AUTH_SCHEME, "")) ? value : refer(value);

  return {
    ...entry,
    ...(args && { args: args.map(sealArgument) }),
    ...(env && { env: mapValues(env, sealValue) }),
    ...(url && { url: /[@?#]/.test(url) || holdsKey(url) ? refer(url) : url }),
    ...(headers && { headers: mapValues(headers, sealValue) }),
  };
}
