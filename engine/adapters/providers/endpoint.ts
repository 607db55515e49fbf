// Where a model's requests go and with which key, read from its service and the environment.
import type { Dialect } from "../../../model/turn/wire.ts";
import { badInput } from "../../base/errors.ts";
import type { ProviderFormat } from "../../base/settings/providers.ts";
import type { Environment } from "../../core/provider.ts";
import { betasFor } from "./anthropic/capabilities.ts";
import type { Headers } from "./headers.ts";

export interface Service {
  format: ProviderFormat;
  dialect?: Dialect | undefined;
  /** Null if it takes no key from the environment. */
  keyVariable: string | null;
  keyRequired: boolean;
  /** "authorization" takes a bearer token, and any other header the bare key. */
  keyHeader: string;
  keyCommand?: string;
  /** The variable or the setting that gives its address, for messages. */
  urlVariable: string;
  /** Null if nothing gives one. */
  baseUrl(env: Environment): string | null;
  headers?(env: Environment): Headers;
}

export interface Endpoint {
  url: URL;
  /** The URL without credentials or query, for messages. */
  label: string;
  headers: Headers;
  key: string | null;
  /** The operator's own headers, whose values no message shows. */
  extraHeaders: Headers;
  /** What to check when the key is refused. */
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

function readKey({ keyVariable }: Service, env: Environment): string | null {
  const key = (keyVariable && env[keyVariable]?.trim()) || null;
  if (key !== null && /[^\x20-\x7e]/.test(key))
    throw badInput(`${keyVariable} holds a line break or a character outside ASCII: copy the key again`);
  return key;
}

export function readBaseUrl({ urlVariable, baseUrl }: Service, env: Environment): URL {
  const text = baseUrl(env);
  const fix = "set it to the server's address, such as https://HOST/v1 or http://localhost:11434/v1";
  if (text === null) throw badInput(`${urlVariable} is not set: ${fix}`);
  const url = parseHttpUrl(text);
  // The value is not quoted, because it may hold a password.
  if (url === null) throw badInput(`${urlVariable} is not an http or https URL: ${fix}`);
  return url;
}

function pathOf({ format, urlVariable }: Service, base: string, modelName: string): string {
  // A Bedrock ARN holds a slash, which must not split the segment.
  const model = encodeURIComponent(modelName).replace(/%3A|%40/g, decodeURIComponent);
  switch (format) {
    case "anthropic":
      return `${base.replace(/\/v1$/, "")}/v1/messages`;
    case "openai":
      return `${base}/responses`;
    case "compat":
      return `${base}/chat/completions`;
    case "bedrock":
      return `${base}/model/${model}/invoke-with-response-stream`;
    case "vertex":
      if (!/\/projects\/[^/]+\/locations\/[^/]+$/.test(base))
        throw badInput(`${urlVariable} names no project: end it with /v1/projects/PROJECT/locations/REGION`);
      return `${base}/publishers/anthropic/models/${model}:streamRawPredict`;
  }
}

function formatHeaders({ format }: Service, modelName: string, extra: Headers): Headers {
  if (format === "openai" || format === "compat") return extra;
  // Bedrock takes its version and its betas in the body.
  if (format === "bedrock") return { accept: "application/vnd.amazon.eventstream", ...extra };
  // The body may depend on a beta of ours, so the operator's are added to them.
  const betas = [...betasFor(modelName, format === "vertex"), extra["anthropic-beta"]].filter(Boolean);
  return {
    "anthropic-version": "2023-06-01",
    ...extra,
    ...(betas.length > 0 && { "anthropic-beta": betas.join(",") }),
  };
}

export function withKey(endpoint: Endpoint, header: string, key: string): Endpoint {
  const value = header === "authorization" ? `Bearer ${key}` : key;
  return { ...endpoint, key, headers: { [header]: value, ...endpoint.headers } };
}

export function resolveEndpoint(service: Service, modelName: string, env: Environment): Endpoint {
  const { keyVariable, keyRequired, keyHeader, keyCommand, urlVariable } = service;
  const key = readKey(service, env);
  const extraHeaders = service.headers?.(env) ?? {};
  const hasAuthHeader = "authorization" in extraHeaders || keyHeader in extraHeaders;
  if (key === null && keyRequired && !hasAuthHeader) {
    const alternative = ["bedrock", "vertex"].includes(service.format)
      ? ", or give the provider a keyCommand"
      : "";
    throw badInput(`${keyVariable} is not set: set it to your API key${alternative}`);
  }
  const url = readBaseUrl(service, env);
  url.pathname = pathOf(service, url.pathname.replace(/\/+$/, ""), modelName);
  const keySource = key === null && hasAuthHeader ? null : keyVariable;
  const endpoint = {
    url,
    label: `${url.origin}${url.pathname}`,
    headers: formatHeaders(service, modelName, extraHeaders),
    key,
    extraHeaders,
    keyVariable: keyCommand
      ? "the provider's keyCommand"
      : (keySource ?? "the provider's key or token, and its headers"),
    urlVariable,
  };
  return key === null ? endpoint : withKey(endpoint, keyHeader, key);
}
