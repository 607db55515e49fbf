// A request as the strict provider understands it, the same for all wire formats.
import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

export type Format = "anthropic" | "responses" | "chat";

export type Step =
  | { kind: "user"; text: string }
  | { kind: "assistant"; text: string }
  | { kind: "thinking"; text: string; signature: string }
  | { kind: "call"; id: string; name: string; arguments: string }
  | { kind: "result"; id: string; text: string };

export interface Conversation {
  model: string;
  system: string;
  /** The names of the tools. */
  tools: string[];
  steps: Step[];
}

export interface Request extends Conversation {
  format: Format;
  url: string;
  headers: IncomingHttpHeaders;
  raw: string;
  /** In Chat Completions, user texts that follow each other arrive as one. */
  userTexts: string[];
  /** The texts of the tool results, oldest first. */
  results: string[];
}

export function demand(condition: unknown, violation: string): asserts condition {
  if (!condition) throw new Error(violation);
}

export function sign(model: string, thinking: string): string {
  return createHash("sha256").update(`${model}\n${thinking}`).digest("base64");
}
