// How a session's requests are written. It is journaled with the setup, so replay needs no environment.
import * as z from "zod";
import { PositiveCount } from "../common/count.ts";

/** Anthropic Messages, OpenAI Responses, or Chat Completions. */
export const WireFormat = z.enum(["anthropic", "openai", "compat"]);
export type WireFormat = z.infer<typeof WireFormat>;

/** A service that needs or accepts more than the standard form of its format. */
export const Dialect = z.enum(["openai", "openrouter", "gemini", "deepseek", "mistral", "bedrock", "vertex"]);
export type Dialect = z.infer<typeof Dialect>;

export const ModelWire = z.strictObject({ format: WireFormat, dialect: Dialect.optional() });
export type ModelWire = z.infer<typeof ModelWire>;

export const WireSettings = z.strictObject({
  renderer: PositiveCount,
  /** Random, and kept for life, so that a provider routes the session's requests to one cache. */
  cache_key: z.string(),
  /** For every model that the session may call. */
  models: z.record(z.string(), ModelWire),
});
export type WireSettings = z.infer<typeof WireSettings>;
