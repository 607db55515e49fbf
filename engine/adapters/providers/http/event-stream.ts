// Turns a response's bytes into the data of its server-sent events.
import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { parseJson } from "../../../base/parse-json.ts";
import { AttemptError } from "../failures.ts";
import { MAX_EVENT_CHARACTERS, MAX_STREAM_BYTES } from "../limits.ts";

export interface EventStream {
  feed(chunk: Buffer): void;
  /** Delivers a last event that lacks its blank line. */
  flush(): void;
}

/** Some small servers stream under the wrong content type, so the first bytes count too. */
export function isEventStream(contentType: string | undefined, firstChunk: Buffer): boolean {
  if (contentType?.toLowerCase().includes("text/event-stream")) return true;
  return /^\s*(data|event)?:/.test(firstChunk.toString("utf8", 0, 32));
}

export function createEventStream(onData: (data: string) => void): EventStream {
  const utf8 = new StringDecoder("utf8");
  const parser = createParser({
    maxBufferSize: MAX_EVENT_CHARACTERS,
    onEvent({ event, data }) {
      if (event !== "ping" && data !== "") onData(data);
    },
    onError({ type, field, value = "" }) {
      // Older releases of llama.cpp report a failure in a field of their own.
      if (field === "error") onData(JSON.stringify({ error: parseJson(value) || value }));
      if (type !== "max-buffer-size-exceeded") return;
      throw new AttemptError("oversized", `one event is longer than ${MAX_EVENT_CHARACTERS} characters`);
    },
  });
  let bytes = 0;

  return {
    feed(chunk) {
      const atStart = bytes === 0;
      bytes += chunk.length;
      if (bytes > MAX_STREAM_BYTES) {
        throw new AttemptError("oversized", `the stream is longer than ${MAX_STREAM_BYTES} bytes`);
      }
      const text = utf8.write(chunk);
      parser.feed(atStart ? text.replace(/^\uFEFF/, "") : text);
    },
    flush: () => parser.feed(`${utf8.end()}\n\n`),
  };
}
