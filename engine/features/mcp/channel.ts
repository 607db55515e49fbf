// What both transports offer beyond the SDK's interface.
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { ErrorCode, type JSONRPCMessage, JSONRPCMessageSchema } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";

export interface Channel extends Transport {
  /** Why it takes no new requests, or null while it does. */
  readonly fault: string | null;
  /** The end of what the server has written to stderr. */
  readonly stderr: string;
  /** Resolves once nothing of it is left. From `force` on, it waits for no goodbye. */
  end(force: AbortSignal): Promise<void>;
}

const AnswerLike = z.object({ jsonrpc: z.string(), id: z.int(), method: z.never().optional() });

/** Null for what is no message, such as a log line. A malformed answer fails its request, which would hang. */
export function messageIn(text: string): JSONRPCMessage | null {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return null;
  }
  const message = JSONRPCMessageSchema.safeParse(value).data;
  if (message !== undefined) return message;
  const id = AnswerLike.safeParse(value).data?.id;
  const error = { code: ErrorCode.ParseError, message: "the server's answer is malformed" };
  return id === undefined ? null : { jsonrpc: "2.0", id, error };
}
