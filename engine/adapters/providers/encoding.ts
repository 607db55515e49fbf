// What the encoders share. Replay rebuilds old requests with these, so a change to their output
// needs a new RENDERER_VERSION.

import { parseJson } from "../../base/parse-json.ts";
import type {
  ConversationEntry,
  Effort,
  RequestHead,
  ResultImage,
  ThinkingBlock,
} from "../../core/provider.ts";
import { type Fields, isFields } from "./fields.ts";

export type AssistantEntry = Extract<ConversationEntry, { role: "assistant" }>;

/** A whole surrogate pair; or, captured, half of one or a NUL; or any other escape. */
const ESCAPE = /\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w|\\u0000)|\\./gi;

/** The same JSON text, with U+FFFD for each NUL and each half of a surrogate pair. */
export function cleanJson(json: string): string {
  const wellFormed = json.toWellFormed();
  if (!wellFormed.includes("\\u")) return wellFormed;
  return wellFormed.replace(ESCAPE, (sequence, illegal) => (illegal ? "\uFFFD" : sequence));
}

export function toJson(value: object | string): string {
  return cleanJson(JSON.stringify(value));
}

/** An object's JSON without its closing brace, so that more fields can follow. */
export function openObject(value: object): string {
  return toJson(value).slice(0, -1);
}

export function dataUrl({ media_type, base64 }: ResultImage): string {
  return `data:${media_type};base64,${base64}`;
}

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** A thinking part's opaque block, if this model wrote it and it can be sent back unchanged. */
export function replayableThinking(
  head: RequestHead,
  entry: AssistantEntry,
  { opaque }: ThinkingBlock,
): Fields | null {
  if (entry.model !== head.model || opaque === null || cleanJson(opaque) !== opaque) return null;
  const block = parseJson(opaque);
  return isFields(block) ? block : null;
}

/** The largest leaves room for an answer in the 64,000 tokens that Claude 4.5 can write. */
const BUDGETS: Record<Effort, number> = {
  none: 0,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 32_768,
  max: 55_000,
};

export function asBudget(thinking: Effort | number): number {
  return typeof thinking === "number" ? thinking : BUDGETS[thinking];
}

/** A budget never becomes an effort above "high", which not every model takes. */
export function asEffort(thinking: Effort | number): Effort {
  if (typeof thinking !== "number") return thinking;
  if (thinking < BUDGETS.medium) return "low";
  return thinking < BUDGETS.high ? "medium" : "high";
}
