// The interface between the engine and a model provider, independent of any wire format.

import type { Usage } from "../../model/common/usage.ts";
import type { ImageSize } from "../../model/output/image.ts";
import type { MediaType } from "../../model/session/schema/facts.ts";
import type { OptionalPart } from "../../model/turn/omission.ts";
import type { Finish } from "../../model/turn/reply.ts";
import type { AttemptFailure } from "../../model/turn/retry.ts";
import type { Guards } from "../../model/turn/stream-guard.ts";
import type { Dialect, WireSettings } from "../../model/turn/wire.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of type "object". */
  parameters: Record<string, unknown>;
}

export type Effort = "none" | "low" | "medium" | "high" | "xhigh" | "max";

/** The part of a request that stays the same from round to round. */
export interface RequestHead {
  /** As the user names it, such as "anthropic/NAME". */
  model: string;
  system: string;
  tools: readonly ToolSpec[];
  maxOutputTokens: number | null;
  /** An effort, or a token budget for models that take one. Null leaves it to the provider. */
  thinking: Effort | number | null;
  /** False for a model that cannot read images. */
  images?: boolean;
  /** False once the provider has refused to summarise its reasoning. */
  summaries?: boolean;
  /** Absent in a session that was set up under renderer 1. */
  wire?: WireSettings | undefined;
  /** True once a chat server has refused a user's message directly after a tool's result. */
  needsBridge?: boolean;
}

/** What an encoder writes for. */
export interface EncoderTarget {
  /** The model's name on the wire. */
  name: string;
  renderer: number;
  dialect: Dialect | undefined;
}

export interface TextBlock {
  type: "text";
  text: string;
}

export interface ThinkingBlock {
  type: "thinking";
  /** What a person may read of it; can be empty. */
  text: string;
  /** JSON that goes back unchanged to the model that wrote it. Null if there is none or it was cut. */
  opaque: string | null;
}

/** A call as the model wrote it. The provider's id is dropped; the engine gives it its own. */
export interface CallBlock {
  type: "tool_call";
  /** Always matches /^[A-Za-z0-9_-]{1,64}$/. */
  name: string;
  /** The exact text, which need not be valid JSON. */
  arguments: string;
}

export type ReplyBlock = TextBlock | ThinkingBlock | CallBlock;

/** A call in history: `id` is "call_" and 32 hex digits, and `arguments` is a JSON object's text. */
export interface HistoryCallBlock extends CallBlock {
  id: string;
}

export interface ResultImage {
  media_type: MediaType;
  base64: string;
}

export type SizedImage = ResultImage & ImageSize;

/** Where the journal has the full text, so that compaction can point to it. Encoders ignore it. */
export interface EntryOrigin {
  sequence: number;
  /** A tool's name, "task" for the message that opened a turn, "user" for another, "model" or "engine". */
  from: string;
  artifact?: string | undefined;
}

export interface CallResult {
  origin?: EntryOrigin;
  callId: string;
  text: string;
  isError: boolean;
  /** The paths of the instruction files that `text` holds in full. Encoders ignore it. */
  instructions?: readonly string[] | undefined;
  /** Absent if there are none. */
  images?: readonly SizedImage[];
}

/**
 * One step of the conversation. No text in it is blank. An assistant entry has text or a call, and one
 * with calls is followed at once by their results. A request never ends on an assistant entry.
 */
export type ConversationEntry =
  | { role: "user"; text: string; origin?: EntryOrigin; images?: readonly SizedImage[] }
  | {
      role: "assistant";
      origin?: EntryOrigin;
      model: string;
      parts: readonly (TextBlock | ThinkingBlock | HistoryCallBlock)[];
    }
  | { role: "results"; results: readonly CallResult[] };

export function imagesIn(entry: ConversationEntry): readonly SizedImage[] {
  if (entry.role === "results") return entry.results.flatMap((result) => result.images ?? []);
  return (entry.role === "user" && entry.images) || [];
}

/** A request's JSON is `head`, then what `append` gave for each entry, then a `tail`. */
export interface Encoder {
  readonly head: string;
  append(entry: ConversationEntry): string;
  /** Closes the request without changing the encoder. `note`, which only renderer 1 has, is for this request alone. */
  tail(note: string | null): string;
}

export interface StreamDelta {
  kind: "text" | "thinking";
  text: string;
}

export interface Attempt {
  /** The request's bytes, in order. */
  body: readonly Buffer[];
  /** How many replies the conversation holds already. */
  repliesSoFar: number;
  guards: Guards;
  signal: AbortSignal;
  onDelta(delta: StreamDelta): void;
  /** Gets a token from the provider's keyCommand before it is sent, so that it can be masked. */
  onToken?(token: string): void;
}

export type AttemptOutcome =
  | {
      kind: "reply";
      parts: ReplyBlock[];
      finish: Finish;
      usage: Usage;
      /** The provider's explanation of an unusual finish, such as a refusal. */
      explanation?: string;
    }
  | {
      kind: "failure";
      failure: AttemptFailure;
      status: number | null;
      message: string;
      usage: Usage;
      statedWindow?: number;
      blamed?: OptionalPart;
    };

export interface Provider {
  /** The same for all providers with one host and key, which share a rate limit. A script has none. */
  readonly account?: string;
  /** Makes one attempt. It never rejects and never retries: a failure is a value. */
  send(attempt: Attempt): Promise<AttemptOutcome>;
  /** Closes its idle connections. */
  close(): void;
}
