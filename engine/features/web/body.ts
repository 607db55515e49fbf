// Reads a response's body, up to a number of bytes before and after decompression.
import type { IncomingMessage } from "node:http";
import { PassThrough, pipeline, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";

/** An upper bound on the bytes that the streams buffer between the socket and the loop below. */
const READ_AHEAD_BYTES = 1024 * 1024;

export interface Body {
  bytes: Buffer;
  end: "whole" | "too_large" | { error: string };
}

function decompressorFor(encoding: string): Transform {
  if (["", "identity"].includes(encoding)) return new PassThrough();
  if (["gzip", "x-gzip", "deflate"].includes(encoding)) return createUnzip();
  if (encoding === "br") return createBrotliDecompress();
  throw new Error(`its content encoding, ${JSON.stringify(clip(encoding, 40))}, is not supported`);
}

export async function readBody(response: IncomingMessage, maxBytes: number): Promise<Body> {
  const decompressor = decompressorFor(response.headers["content-encoding"]?.toLowerCase() ?? "");
  const chunks: Buffer[] = [];
  let [received, kept] = [0, 0];
  const body = (end: Body["end"]): Body => ({ bytes: Buffer.concat(chunks, Math.min(kept, maxBytes)), end });

  // A failure of either stream comes out of the loop below.
  pipeline(response, decompressor, () => {});
  // A compressed stream can be endless and yield no output.
  response.on("data", (chunk: Buffer) => {
    received += chunk.length;
    if (received > maxBytes + READ_AHEAD_BYTES) decompressor.destroy(new Error("it is mostly padding"));
  });

  try {
    for await (const chunk of decompressor) {
      chunks.push(chunk);
      kept += chunk.length;
      if (kept > maxBytes) return body("too_large");
    }
    return body("whole");
  } catch (error) {
    // An empty body is not valid gzip, but servers label it so.
    if (received === 0 && response.complete) return body("whole");
    return body({ error: messageOf(error) });
  }
}
