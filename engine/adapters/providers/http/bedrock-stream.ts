// Turns AWS's binary event stream into the Anthropic events that it wraps.

import { parseJson } from "../../../base/parse-json.ts";
import { AttemptError } from "../failures.ts";
import { asFields, asText } from "../fields.ts";
import { MAX_EVENT_CHARACTERS, MAX_STREAM_BYTES } from "../limits.ts";
import type { EventStream } from "./event-stream.ts";

/** A frame is its length, its headers' length and their checksum; the headers; the payload; and its own checksum. */
const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;

/** The size of a header's value by its type. Null is for bytes and strings, which give their own. */
const VALUE_BYTES = [0, 0, 1, 2, 4, 8, null, null, 8, 16];

const STATUS_OF: Readonly<Record<string, number>> = {
  validationException: 400,
  modelTimeoutException: 408,
  throttlingException: 429,
  serviceUnavailableException: 503,
};

export function isBedrockStream(contentType: string | undefined): boolean {
  return contentType?.toLowerCase().includes("application/vnd.amazon.eventstream") ?? false;
}

const corruptFrame = (): AttemptError => new AttemptError("stream", "the provider sent a damaged frame");

function verifyChecksum(bytes: Buffer, end: number): void {
  // Not imported, so that runs on other providers start without it.
  const { crc32 } = process.getBuiltinModule("node:zlib");
  if (crc32(bytes.subarray(0, end)) !== bytes.readUInt32BE(end)) throw corruptFrame();
}

function textHeaders(bytes: Buffer): Map<string, string> {
  const headers = new Map<string, string>();
  for (let at = 0; at < bytes.length; ) {
    const typeAt = at + 1 + bytes.readUInt8(at);
    const fixed = VALUE_BYTES[bytes.readUInt8(typeAt)];
    if (fixed === undefined) throw corruptFrame();
    const end = typeAt + 1 + (fixed ?? 2 + bytes.readUInt16BE(typeAt + 1));
    if (fixed === null)
      headers.set(bytes.toString("utf8", at + 1, typeAt), bytes.toString("utf8", typeAt + 3, end));
    at = end;
  }
  return headers;
}

/** Empty for a frame that holds no event. An exception becomes an error event with its status. */
function dataOf(frame: Buffer): string {
  verifyChecksum(frame, frame.length - CHECKSUM_BYTES);
  const payloadAt = PRELUDE_BYTES + frame.readUInt32BE(4);
  const headers = textHeaders(frame.subarray(PRELUDE_BYTES, payloadAt));
  const payload = asFields(parseJson(frame.toString("utf8", payloadAt, frame.length - CHECKSUM_BYTES)));
  if (headers.get(":message-type") === "event")
    return Buffer.from(asText(payload.bytes), "base64").toString();
  const name = headers.get(":exception-type") ?? headers.get(":error-code") ?? "error";
  const message = `${name}: ${asText(payload.message) || headers.get(":error-message") || "no reason given"}`;
  return JSON.stringify({ type: "error", error: { code: STATUS_OF[name] ?? 500, message } });
}

export function createBedrockStream(onData: (data: string) => void): EventStream {
  let chunks: Buffer[] = [];
  let [buffered, needed, total] = [0, PRELUDE_BYTES, 0];

  return {
    feed(chunk) {
      total += chunk.length;
      if (total > MAX_STREAM_BYTES)
        throw new AttemptError("oversized", `the stream is longer than ${MAX_STREAM_BYTES} bytes`);
      chunks.push(chunk);
      buffered += chunk.length;
      if (buffered < needed) return;
      let rest = Buffer.concat(chunks);
      for (needed = PRELUDE_BYTES; rest.length >= needed; needed = PRELUDE_BYTES) {
        verifyChecksum(rest, PRELUDE_BYTES - CHECKSUM_BYTES);
        needed = rest.readUInt32BE(0);
        if (needed < PRELUDE_BYTES + CHECKSUM_BYTES) throw corruptFrame();
        if (needed > MAX_EVENT_CHARACTERS)
          throw new AttemptError("oversized", `one event is longer than ${MAX_EVENT_CHARACTERS} bytes`);
        if (rest.length < needed) break;
        const data = dataOf(rest.subarray(0, needed));
        if (data !== "") onData(data);
        rest = rest.subarray(needed);
      }
      [chunks, buffered] = [[rest], rest.length];
    },
    flush() {},
  };
}
