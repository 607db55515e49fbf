// The services behind the prefixes of model names.
import { capabilitiesOf } from "./anthropic/capabilities.ts";
import type { Service } from "./endpoint.ts";

const THINKING_BINDING_BETA = "thinking-binding-controls-2026-08-01";

export const ANTHROPIC: Service = {
  keyVariable: "ANTHROPIC_API_KEY",
  keyRequired: true,
  urlVariable: "ANTHROPIC_BASE_URL",
  defaultUrl: "https://api.anthropic.com",
  path: (basePath) => `${basePath.replace(/\/v1$/, "")}/v1/messages`,
  headers: (key, modelName) => ({
    "x-api-key": key ?? "",
    "anthropic-version": "2023-06-01",
    ...(capabilitiesOf(modelName).bindsThinking && { "anthropic-beta": THINKING_BINDING_BETA }),
  }),
};

export const OPENAI: Service = {
  keyVariable: "OPENAI_API_KEY",
  keyRequired: true,
  urlVariable: "OPENAI_BASE_URL",
  defaultUrl: "https://api.openai.com/v1",
  path: (basePath) => `${basePath}/responses`,
  headers: (key) => ({ ...(key !== null && { authorization: `Bearer ${key}` }) }),
};

export const COMPAT: Service = {
  ...OPENAI,
  keyRequired: false,
  defaultUrl: null,
  path: (basePath) => `${basePath}/chat/completions`,
};
