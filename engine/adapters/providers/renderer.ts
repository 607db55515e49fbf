// Chooses the encoder that writes a model's requests. Encoders are pure, so views may use them.
import type { WireFormat } from "../../../model/turn/wire.ts";
import { splitModelName } from "../../base/settings/providers.ts";
import type { Encoder, RequestHead } from "../../core/provider.ts";
import { anthropicEncoder } from "./anthropic/encoder.ts";
import { chatEncoder } from "./chat/encoder.ts";
import { responsesEncoder } from "./responses/encoder.ts";

/** Names the bytes that the encoders write, so that replay can rebuild an old request. */
export const RENDERER_VERSION = 2;

const ENCODERS = { anthropic: anthropicEncoder, openai: responsesEncoder, compat: chatEncoder };

export function rendererOf({ wire }: Pick<RequestHead, "wire">): number {
  return wire?.renderer ?? 1;
}

/** Renderer 1 knew a model's format by its prefix alone. */
function formatByPrefix(model: string): WireFormat {
  const { prefix } = splitModelName(model);
  return prefix === "anthropic" || prefix === "openai" ? prefix : "compat";
}

/** The same head and entries always give the same bytes. */
export function createEncoder(head: RequestHead): Encoder {
  const { model, wire } = head;
  const { format, dialect } = wire?.models[model] ?? { format: formatByPrefix(model) };
  const { name } = splitModelName(model);
  return ENCODERS[format](head, { name, renderer: rendererOf(head), dialect });
}
