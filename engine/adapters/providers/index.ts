// From a model's name to its encoder and its provider.

import { createHash, randomUUID } from "node:crypto";
import type { Dialect, ModelWire, WireFormat, WireSettings } from "../../../model/turn/wire.ts";
import type { ProviderFormat, Providers } from "../../base/settings/providers.ts";
import type { Environment, Provider } from "../../core/provider.ts";
import { anthropicDecoder } from "./anthropic/decoder.ts";
import { chatDecoder } from "./chat/decoder.ts";
import { serviceOf } from "./custom-providers.ts";
import { type Endpoint, readBaseUrl, resolveEndpoint } from "./endpoint.ts";
import { isSecretHeader } from "./headers.ts";
import { httpProvider } from "./http/provider.ts";
import { proxyFor } from "./http/proxy.ts";
import { keyCommandFor } from "./key-command.ts";
import { parseModelName } from "./model-name.ts";
import { RENDERER_VERSION } from "./renderer.ts";
import { responsesDecoder } from "./responses/decoder.ts";
import { scriptProvider } from "./script.ts";

const DECODERS = { anthropic: anthropicDecoder, openai: responsesDecoder, compat: chatDecoder };

const BY_HOST: readonly [RegExp, Dialect][] = [
  [/(^|\.)openrouter\.ai$/, "openrouter"],
  [/(^|\.)api\.openai\.com$/, "openai"],
  [/(^generativelanguage|aiplatform)\.googleapis\.com$/, "gemini"],
  [/^api\.deepseek\.com$/, "deepseek"],
  [/(^|\.)mistral\.ai$/, "mistral"],
];

const BY_NAME: readonly [RegExp, Dialect][] = [
  [/^~?anthropic\/claude/, "openrouter"],
  [/^(models\/)?gemini-/, "gemini"],
  [/^deepseek-(chat|reasoner|v\d[^:]*)$/, "deepseek"],
  [/^\w+stral-([a-z]+-)?latest$/, "mistral"],
];

/** Which service is behind a Chat Completions address. A gateway hides the host, so the model name counts too. */
function dialectOf(name: string, host: string): Dialect | undefined {
  return (BY_HOST.find(([known]) => known.test(host)) ?? BY_NAME.find(([known]) => known.test(name)))?.[1];
}

/** Bedrock and Vertex speak dialects of Anthropic's format. */
function wireFormatOf(format: ProviderFormat): WireFormat {
  return format === "bedrock" || format === "vertex" ? "anthropic" : format;
}

function modelWire(model: string, env: Environment, providers: Providers): ModelWire {
  const { prefix, name } = parseModelName(model, providers);
  if (prefix === "script") return { format: "compat" };
  const service = serviceOf(prefix, providers);
  const { format } = service;
  if (format === "bedrock" || format === "vertex") return { format: "anthropic", dialect: format };
  if (format !== "compat") return { format };
  const dialect = service.dialect ?? dialectOf(name, readBaseUrl(service, env).hostname);
  return { format, ...(dialect && { dialect }) };
}

/** How requests to these models are written from now on. `earlier` is the stored session's. */
export function wireFor(
  models: readonly string[],
  env: Environment,
  earlier?: WireSettings,
  providers: Providers = {},
): WireSettings {
  return {
    renderer: RENDERER_VERSION,
    cache_key: earlier?.cache_key ?? randomUUID(),
    models: Object.fromEntries(models.map((model) => [model, modelWire(model, env, providers)])),
  };
}

function accountOf({ url, key, extraHeaders }: Endpoint, keyCommand: string | undefined): string {
  const headers = Object.entries(extraHeaders).filter(([name, value]) => isSecretHeader(name, value));
  return createHash("sha256")
    .update(JSON.stringify([url.origin, url.password, key ?? keyCommand ?? headers]))
    .digest("hex");
}

/** Checks the name and the environment, and throws a bad-input error. It makes no connection and runs no command. */
export function openProvider(model: string, env: Environment, providers: Providers = {}): Provider {
  const { prefix, name } = parseModelName(model, providers);
  if (prefix === "script") return scriptProvider(name);
  const service = serviceOf(prefix, providers);
  const { format, keyCommand, keyHeader } = service;
  const endpoint = resolveEndpoint(service, name, env);
  const route = {
    endpoint,
    proxy: proxyFor(endpoint.url, env),
    createDecoder: DECODERS[wireFormatOf(format)],
  };
  const tokens =
    keyCommand === undefined ? null : { command: keyCommandFor(keyCommand, env), header: keyHeader };
  return { ...httpProvider(route, tokens), account: accountOf(endpoint, keyCommand) };
}
