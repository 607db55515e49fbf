// The interface that the stdio and HTTP transports share, which extends the SDK's.

import * as z from "zod";
import { type JSONRPCMessage, PARSE_ERROR, parseJSONRPCMessage, type Transport } from "./sdk.ts";

export interface Channel extends Transport {
  /** Why it accepts no new requests, or null while it works. */
  readonly failure: string | null;
  /** The end of what the server has written to stderr. */
  readonly stderr: string;
  /** Shuts it down and frees its resources. Once `force` aborts, it skips the graceful shutdown. */
  end(force: AbortSignal): Promise<void>;
}

const ResponseLike = z.object({
  jsonrpc: z.string(),
  id: z.int().or(z.string()),
  method: z.never().optional(),
});

/** Null for other text, such as a log line. A malformed response becomes an error, or its request would hang. */
export function parseMessage(text: string): JSONRPCMessage | null {
  let value: unknown;
  try {
    value = JSON.parse(text);
    return parseJSONRPCMessage(value);
  } catch {
    const id = ResponseLike.safeParse(value).data?.id;
    const error = { code: PARSE_ERROR, message: "the server's answer is malformed" };
    return id === undefined ? null : { jsonrpc: "2.0", id, error };
  }
}
