// Reads request bodies within their limits, before any route sees them.
import type { IncomingMessage } from "node:http";
import { bodyVerdict, MAX_BODY_DEPTH } from "../../../../model/hosting/request-limits.ts";
import { nestingOf } from "../../../base/nesting.ts";
import { Problem } from "../problem.ts";

/** The bodies that are being read take at most as much memory as this many of the largest. */
const LARGEST_AT_ONCE = 8;

export class BodyReader {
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
    this.check(bytes, nestingOf(body));
    return body;
  }
}
