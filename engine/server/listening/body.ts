// Reads request bodies within their limits, before any route sees them.
import type { IncomingMessage } from "node:http";
import { bodyVerdict, MAX_BODY_DEPTH } from "../../../model/request-limits.ts";
import { Problem } from "../problem.ts";

/** The bodies that are being read take at most as much memory as this many of the largest. */
const LARGEST_AT_ONCE = 8;

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** Counted without parsing, since it is the parser and the schemas that depth would harm. */
function depthOf(json: Buffer): number {
  let [depth, deepest, inString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) deepest = Math.max(deepest, ++depth);
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth -= 1;
  }
  return deepest;
}

export class Bodies {
  readonly #maxBytes: number;
  #bytesHeld = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  check(bytes: number, depth = 0): void {
    switch (bodyVerdict(this.#maxBytes, { bytes, depth })) {
      case "too_large":
        throw new Problem(
          413,
          "too_large",
          `the body is over ${this.#maxBytes} bytes; send less, or raise the server's --max-body-bytes`,
        );
      case "too_deep":
        throw new Problem(400, "too_deep", `the body is nested ${depth} deep; ${MAX_BODY_DEPTH} is the most`);
      case "take":
    }
  }

  async read(request: IncomingMessage): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      // The connection must outlive a refusal, which has yet to be sent on it.
      for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        bytes += chunk.length;
        this.#bytesHeld += chunk.length;
        this.check(bytes);
        if (this.#bytesHeld > LARGEST_AT_ONCE * this.#maxBytes)
          throw new Problem(429, "overloaded", "too many large bodies are arriving at once; try again", 1);
        chunks.push(chunk);
      }
    } finally {
      this.#bytesHeld -= bytes;
    }
    const body = Buffer.concat(chunks);
    this.check(bytes, depthOf(body));
    return body;
  }
}
