// From a model's name to its encoder and its provider.
import { randomUUID } from "node:crypto";
import type { ModelWire, Wire, WireFormat } from "../../model/wire.ts";
import { anthropicDecoder } from "./anthropic/decoder.ts";
import { anthropicEncoder } from "./anthropic/encoder.ts";
import { chatDecoder } from "./chat/decoder.ts";
import { dialectOf } from "./chat/dialects.ts";
import { chatEncoder } from "./chat/encoder.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { httpProvider } from "./http/provider.ts";
import { proxyFor } from "./http/proxy.ts";
import { parseModelName } from "./model-name.ts";
import { responsesDecoder } from "./responses/decoder.ts";
import { responsesEncoder } from "./responses/encoder.ts";
import { scriptProvider } from "./script.ts";
import { ANTHROPIC, COMPAT, OPENAI } from "./services.ts";
import type { Encoder, Environment, Head, Provider } from "./types.ts";

/** Names the bytes that the encoders write, so that replay can rebuild an old request. */
export const RENDERER_VERSION = 2;

export const KEY_VARIABLES: readonly string[] = [ANTHROPIC.keyVariable, OPENAI.keyVariable];

const ENCODERS = { anthropic: anthropicEncoder, openai: responsesEncoder, compat: chatEncoder };

const SERVERS = {
  anthropic: { service: ANTHROPIC, createDecoder: anthropicDecoder },
  openai: { service: OPENAI, createDecoder: responsesDecoder },
  compat: { service: COMPAT, createDecoder: chatDecoder },
};

export function rendererOf({ wire }: Head): number {
  return wire?.renderer ?? 1;
}

/** Renderer 1 knew a model's format by its prefix alone. */
function formatByPrefix(model: string): WireFormat {
  const { prefix } = parseModelName(model);
  return prefix === "script" ? "compat" : prefix;
}

/** The same head and entries always give the same bytes. */
export function createEncoder(head: Head): Encoder {
  const { model, wire } = head;
  const { format, dialect } = wire?.models[model] ?? { format: formatByPrefix(model) };
  const name = model.slice(model.indexOf("/") + 1);
  return ENCODERS[format](head, { name, renderer: rendererOf(head), dialect });
}

function modelWire(model: string, env: Environment): ModelWire {
  const { prefix, name } = parseModelName(model);
  if (prefix !== "compat") return { format: formatByPrefix(model) };
  const dialect = dialectOf(name, resolveEndpoint(COMPAT, name, env).url.hostname);
  return { format: "compat", ...(dialect && { dialect }) };
}

/** How requests to these models are written from now on. `earlier` is the stored session's. */
export function wireFor(models: readonly string[], env: Environment, earlier?: Wire): Wire {
  return {
    renderer: RENDERER_VERSION,
    cache_key: earlier?.cache_key ?? randomUUID(),
    models: Object.fromEntries(models.map((model) => [model, modelWire(model, env)])),
  };
}

/** Checks the name and the environment, and throws a bad-input error. It makes no connection. */
export function openProvider(model: string, env: Environment): Provider {
  const { prefix, name } = parseModelName(model);
  if (prefix === "script") return scriptProvider(name);
  const { service, createDecoder } = SERVERS[prefix];
  const endpoint = resolveEndpoint(service, name, env);
  return httpProvider({ endpoint, proxy: proxyFor(endpoint.url, env), createDecoder });
}
