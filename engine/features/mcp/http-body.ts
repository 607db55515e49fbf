// Reads the bodies of a streamable HTTP server's responses, in bounded memory.
import { createParser } from "eventsource-parser";
import { MAX_MESSAGE_BYTES, TOO_LARGE } from "./limits.ts";

type Body = AsyncIterable<Buffer>;

/** The server answered, so resuming the stream would not help. */
export class BadResponse extends Error {}

/** A status from 400 to 499 that is not about signing in. */
export class RefusedRequest extends BadResponse {}

/** Where to resume an event stream, and how long the server asks the client to wait first. */
export interface ResumePoint {
  lastEventId: string | null;
  retryMs: number;
}

export async function readText(body: Body): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_MESSAGE_BYTES) throw new BadResponse(TOO_LARGE);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The data of each message event. It updates `resumePoint` as it reads. */
export async function* readEvents(body: Body, resumePoint: ResumePoint): AsyncGenerator<string> {
  const utf8 = new TextDecoder();
  const texts: string[] = [];
  const parser = createParser({
    maxBufferSize: MAX_MESSAGE_BYTES,
    onEvent({ id, event = "message", data }) {
      if (Buffer.byteLength(data) > MAX_MESSAGE_BYTES) throw new BadResponse(TOO_LARGE);
      if (id) resumePoint.lastEventId = id;
      if (event === "message" && data !== "") texts.push(data);
    },
    onRetry(ms) {
      resumePoint.retryMs = ms;
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw new BadResponse(TOO_LARGE);
    },
  });
  for await (const chunk of body) {
    parser.feed(utf8.decode(chunk, { stream: true }));
    yield* texts.splice(0);
  }
}
