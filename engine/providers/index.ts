// From a model's name to its encoder and its provider.
import { anthropicDecoder } from "./anthropic/decoder.ts";
import { anthropicEncoder } from "./anthropic/encoder.ts";
import { chatDecoder } from "./chat/decoder.ts";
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
export const RENDERER_VERSION = 1;

export const KEY_VARIABLES: readonly string[] = [ANTHROPIC.keyVariable, OPENAI.keyVariable];

const ENCODERS = {
  anthropic: anthropicEncoder,
  openai: responsesEncoder,
  compat: chatEncoder,
  script: chatEncoder,
};

const SERVERS = {
  anthropic: { service: ANTHROPIC, createDecoder: anthropicDecoder },
  openai: { service: OPENAI, createDecoder: responsesDecoder },
  compat: { service: COMPAT, createDecoder: chatDecoder },
};

/** The same head and entries always give the same bytes. */
export function createEncoder(head: Head): Encoder {
  const { prefix, name } = parseModelName(head.model);
  return ENCODERS[prefix](head, name);
}

/** Checks the name and the environment, and throws a bad-input error. It makes no connection. */
export function openProvider(model: string, env: Environment): Provider {
  const { prefix, name } = parseModelName(model);
  if (prefix === "script") return scriptProvider(name);
  const { service, createDecoder } = SERVERS[prefix];
  const endpoint = resolveEndpoint(service, name, env);
  return httpProvider({ endpoint, proxy: proxyFor(endpoint.url, env), createDecoder });
}
