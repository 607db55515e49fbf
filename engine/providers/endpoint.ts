// Where a model's requests go and with which key, read from the environment.
import { badInput } from "../errors.ts";
import type { Environment } from "./types.ts";

export interface Service {
  keyVariable: string;
  keyRequired: boolean;
  urlVariable: string;
  defaultUrl: string | null;
  /** The request's path, given the base URL's path without a final slash. */
  path(basePath: string): string;
  headers(key: string | null, modelName: string): Record<string, string>;
}

export interface Endpoint {
  url: URL;
  /** The URL without credentials or query, for messages. */
  label: string;
  headers: Record<string, string>;
  key: string | null;
  keyVariable: string;
  urlVariable: string;
}

export function parseHttpUrl(text: string): URL | null {
  try {
    const url = new URL(text);
    // Node decodes credentials only when it connects, and throws there on a stray "%".
    decodeURIComponent(`${url.username}:${url.password}`);
    return url.protocol === "http:" || url.protocol === "https:" ? url : null;
  } catch {
    return null;
  }
}

function readKey({ keyVariable, keyRequired }: Service, env: Environment): string | null {
  const key = env[keyVariable]?.trim() ?? "";
  if (key === "" && keyRequired) throw badInput(`${keyVariable} is not set: set it to your API key`);
  if (/[^\x20-\x7e]/.test(key)) {
    throw badInput(`${keyVariable} holds a line break or a character outside ASCII: copy the key again`);
  }
  return key === "" ? null : key;
}

function readBaseUrl({ urlVariable, defaultUrl }: Service, env: Environment): URL {
  const text = env[urlVariable]?.trim() || defaultUrl;
  const fix = `set it to the server's address, such as ${defaultUrl ?? "http://localhost:11434/v1"}`;
  if (text === null) throw badInput(`${urlVariable} is not set: ${fix}`);
  const url = parseHttpUrl(text);
  // The value is not quoted, because it may hold a password.
  if (url === null) throw badInput(`${urlVariable} is not an http or https URL: ${fix}`);
  return url;
}

export function resolveEndpoint(service: Service, modelName: string, env: Environment): Endpoint {
  const key = readKey(service, env);
  const url = readBaseUrl(service, env);
  url.pathname = service.path(url.pathname.replace(/\/+$/, ""));
  return {
    url,
    label: `${url.origin}${url.pathname}`,
    headers: service.headers(key, modelName),
    key,
    keyVariable: service.keyVariable,
    urlVariable: service.urlVariable,
  };
}
