// How large a part of a request is, in any wire format. It slightly overestimates.
import { type ConversationEntry, imagesIn, type RequestHead } from "../../core/provider.ts";

/** For the keys, ids and brackets around one text. */
const WRAPPING_BYTES = 130;
const HEAD_WRAPPING_BYTES = 400;
const PIXELS_PER_TOKEN = 750;
/** Providers scale a larger image down. */
const MAX_IMAGE_TOKENS = 4800;

/** Bytes of text, and the tokens of images, whose bytes say nothing of their cost. */
export interface PromptSize {
  bytes: number;
  imageTokens: number;
}

export const ZERO_SIZE: PromptSize = { bytes: 0, imageTokens: 0 };

export function addSizes(one: PromptSize, other: PromptSize): PromptSize {
  return { bytes: one.bytes + other.bytes, imageTokens: one.imageTokens + other.imageTokens };
}

export function sizeOfText(text: string): PromptSize {
  return { bytes: Buffer.byteLength(JSON.stringify(text)) + WRAPPING_BYTES, imageTokens: 0 };
}

export function sizeOfHead({ system, tools }: RequestHead): PromptSize {
  const bytes = Buffer.byteLength(JSON.stringify([system, tools])) + 50 * tools.length + HEAD_WRAPPING_BYTES;
  return { bytes, imageTokens: 0 };
}

function textsIn(entry: ConversationEntry): string[] {
  if (entry.role === "user") return [entry.text];
  if (entry.role === "results") return entry.results.map((result) => result.text);
  return entry.parts.map((part) => {
    if (part.type === "tool_call") return part.name + part.arguments;
    return part.type === "text" ? part.text : (part.opaque ?? "");
  });
}

export function sizeOfEntry(entry: ConversationEntry): PromptSize {
  const costs = imagesIn(entry).map(({ width, height }) =>
    Math.min(100 + Math.ceil((width * height) / PIXELS_PER_TOKEN), MAX_IMAGE_TOKENS),
  );
  const imageTokens = costs.reduce((sum, tokens) => sum + tokens, 0);
  return textsIn(entry).map(sizeOfText).reduce(addSizes, { bytes: 0, imageTokens });
}

/** Four bytes a token, until a provider has been seen to count more. */
export const DEFAULT_DENSITY = 250;

/** `density` is the tokens in 1,000 bytes. */
export function tokensAt(density: number, { bytes, imageTokens }: PromptSize): number {
  return Math.ceil((bytes * density) / 1000) + imageTokens;
}

/** A server that cuts a prompt silently counts too few, and no token is smaller than a byte. */
export function densityOf(reportedTokens: number, { bytes, imageTokens }: PromptSize): number {
  return Math.min(
    Math.max(Math.ceil((1000 * (reportedTokens - imageTokens)) / bytes), DEFAULT_DENSITY),
    1000,
  );
}
