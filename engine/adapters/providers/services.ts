// The built-in providers. Each reads the variables that its own tools and SDKs read.

import { badInput } from "../../base/errors.ts";
import { FORMAT_OF } from "../../base/settings/providers.ts";
import type { Environment } from "../../core/provider.ts";
import type { Service } from "./endpoint.ts";
import { CUSTOM_HEADERS, checkedHeaders, customHeaders, type Headers } from "./headers.ts";

const AUTH_TOKEN = "ANTHROPIC_AUTH_TOKEN";

const read = (env: Environment, name: string): string | null => env[name]?.trim() || null;

function address(urlVariable: string, defaultUrl: string | null): Pick<Service, "urlVariable" | "baseUrl"> {
  return { urlVariable, baseUrl: (env) => read(env, urlVariable) ?? defaultUrl };
}

function bearer(keyVariable: string): Pick<Service, "keyVariable" | "keyRequired" | "keyHeader"> {
  return { keyVariable, keyRequired: true, keyHeader: "authorization" };
}

/** A value that becomes part of a host's name or of a path. */
function segment(env: Environment, name: string): string {
  const value = read(env, name);
  if (value === null) throw badInput(`${name} is not set: set it, or give the provider a baseUrl`);
  if (!/^[\w.:-]+$/.test(value)) throw badInput(`${name} is not a region's or a project's id: correct it`);
  return value;
}

function anthropicHeaders(env: Environment): Headers {
  const token = read(env, AUTH_TOKEN);
  return {
    ...(token && checkedHeaders({ authorization: `Bearer ${token}` }, AUTH_TOKEN)),
    ...checkedHeaders(customHeaders(env), CUSTOM_HEADERS),
  };
}

/** OLLAMA_HOST also tells the server where to listen, so it may lack a scheme, a host or a port. */
function ollamaUrl(env: Environment): string {
  const given = (read(env, "OLLAMA_HOST") ?? "").replace(/^["']|["']$/g, "").replace(/\/*(\/v1\/*)?$/, "");
  const [, host = "", port = ":11434", path = ""] = /^(\[.*\]|[^:/]*)(:\d+)?(\/.*)?$/.exec(given) ?? [];
  const url = given.includes("://") ? given : `http://${host || "127.0.0.1"}${port}${path}`;
  return `${url.replace(/\/\/(0\.0\.0\.0|\[::\])(?=[:/]|$)/, "//127.0.0.1")}/v1`;
}

function azureUrl(env: Environment): string | null {
  // The portal also shows the address of one operation, with its version in the query.
  const resource = read(env, "AZURE_OPENAI_ENDPOINT")?.replace(/(?<!\/)(\/openai([/?].*)?|\/*)$/, "");
  return resource === undefined ? null : `${resource}/openai/v1`;
}

function bedrockUrl(env: Environment): string {
  const region = ["AWS_REGION", "AWS_DEFAULT_REGION"].find((name) => read(env, name) !== null);
  return (
    read(env, "ANTHROPIC_BEDROCK_BASE_URL") ??
    `https://bedrock-runtime.${region ? segment(env, region) : "us-east-1"}.amazonaws.com`
  );
}

function vertexHost(region: string): string {
  if (region === "global") return "aiplatform";
  return region === "us" || region === "eu" ? `aiplatform.${region}.rep` : `${region}-aiplatform`;
}

function vertexUrl(env: Environment): string {
  const [region, project] = [segment(env, "CLOUD_ML_REGION"), segment(env, "ANTHROPIC_VERTEX_PROJECT_ID")];
  const base = read(env, "ANTHROPIC_VERTEX_BASE_URL") ?? `https://${vertexHost(region)}.googleapis.com/v1`;
  return `${base.replace(/\/+$/, "")}/projects/${project}/locations/${region}`;
}

export const ANTHROPIC = {
  format: FORMAT_OF.anthropic,
  ...address("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
  keyVariable: "ANTHROPIC_API_KEY",
  keyRequired: true,
  keyHeader: "x-api-key",
  headers: anthropicHeaders,
} satisfies Service;

export const OPENAI = {
  format: FORMAT_OF.openai,
  ...address("OPENAI_BASE_URL", "https://api.openai.com/v1"),
  keyVariable: "OPENAI_API_KEY",
  keyRequired: true,
  keyHeader: "authorization",
} satisfies Service;

export const BUILT_IN_SERVICES: ReadonlyMap<string, Service> = new Map(
  Object.entries<Service>({
    anthropic: ANTHROPIC,
    openai: OPENAI,
    compat: { ...OPENAI, format: FORMAT_OF.compat, ...address("OPENAI_BASE_URL", null), keyRequired: false },
    openrouter: {
      format: FORMAT_OF.openrouter,
      dialect: "openrouter",
      ...address("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"),
      ...bearer("OPENROUTER_API_KEY"),
    },
    ollama: {
      format: FORMAT_OF.ollama,
      urlVariable: "OLLAMA_HOST",
      baseUrl: ollamaUrl,
      ...bearer("OLLAMA_API_KEY"),
      keyRequired: false,
    },
    gemini: {
      format: FORMAT_OF.gemini,
      dialect: "gemini",
      ...address("GEMINI_BASE_URL", "https://generativelanguage.googleapis.com/v1beta/openai"),
      ...bearer("GEMINI_API_KEY"),
    },
    azure: {
      format: FORMAT_OF.azure,
      urlVariable: "AZURE_OPENAI_ENDPOINT",
      baseUrl: azureUrl,
      ...bearer("AZURE_OPENAI_API_KEY"),
      keyHeader: "api-key",
    },
    bedrock: {
      format: FORMAT_OF.bedrock,
      urlVariable: "AWS_REGION or ANTHROPIC_BEDROCK_BASE_URL",
      baseUrl: bedrockUrl,
      ...bearer("AWS_BEARER_TOKEN_BEDROCK"),
    },
    vertex: {
      format: FORMAT_OF.vertex,
      urlVariable: "CLOUD_ML_REGION or ANTHROPIC_VERTEX_BASE_URL",
      baseUrl: vertexUrl,
      ...bearer("CLOUDSDK_AUTH_ACCESS_TOKEN"),
    },
  }),
);
