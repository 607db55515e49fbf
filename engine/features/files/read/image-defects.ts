// Walks an image's structure, without decoding it. A provider refuses a request that holds a broken image,
// and every later request would hold it too.
import { crc32 } from "node:zlib";
import type { ToolImage } from "../../../core/tool.ts";

type ImageDefect = "damaged" | "animated";

const PNG_SIGNATURE_BYTES = 8;

/** Up to IEND. It throws if the bytes end before that. */
function* pngChunks(
  bytes: Buffer,
): Generator<{ type: string; start: number; end: number; isIntact: boolean }> {
  for (let start = PNG_SIGNATURE_BYTES, type = ""; type !== "IEND"; ) {
    const checksumAt = start + 8 + bytes.readUInt32BE(start);
    const isIntact = bytes.readUInt32BE(checksumAt) === crc32(bytes.subarray(start + 4, checksumAt));
    type = bytes.toString("latin1", start + 4, start + 8);
    yield { type, start, end: checksumAt + 4, isIntact };
    start = checksumAt + 4;
  }
}

function pngDefect(bytes: Buffer): ImageDefect | null {
  const chunks = [...pngChunks(bytes)];
  const isWhole = chunks[0]?.type === "IHDR" && chunks.some(({ type }) => type === "IDAT");
  return isWhole && chunks.every(({ isIntact }) => isIntact) ? null : "damaged";
}

/** Some decoders skip an optional chunk with a wrong checksum, and some refuse the image. All take it without. */
export function withoutCorruptOptionalChunks(png: Buffer): Buffer {
  try {
    const chunks = [...pngChunks(png)];
    const kept = chunks.filter(({ type, isIntact }) => isIntact || !/^[a-z][a-zA-Z]{3}$/.test(type));
    if (kept.length === chunks.length) return png;
    const parts = kept.map(({ start, end }) => png.subarray(start, end));
    return Buffer.concat([png.subarray(0, PNG_SIGNATURE_BYTES), ...parts]);
  } catch {
    return png;
  }
}

/** A thumbnail has an end marker of its own, so the search starts at the picture's first scan. */
function jpegDefect(bytes: Buffer): ImageDefect | null {
  const [START_OF_SCAN, END_OF_IMAGE] = [0xda, Buffer.of(0xff, 0xd9)];
  for (let at = 2; bytes.readUInt8(at) === 0xff; ) {
    const marker = bytes.readUInt8(at + 1);
    if (marker === START_OF_SCAN) return bytes.includes(END_OF_IMAGE, at) ? null : "damaged";
    const isPadding = marker === 0xff;
    at += isPadding ? 1 : 2 + bytes.readUInt16BE(at + 2);
  }
  return "damaged";
}

function gifDefect(bytes: Buffer): ImageDefect | null {
  const [EXTENSION, FRAME, TRAILER] = [0x21, 0x2c, 0x3b];
  const paletteBytes = (flags: number) => (flags & 0x80 ? 3 * 2 ** ((flags & 7) + 1) : 0);
  let frames = 0;
  let at = 13 + paletteBytes(bytes.readUInt8(10));
  while (bytes.readUInt8(at) !== TRAILER) {
    const block = bytes.readUInt8(at);
    if (block !== FRAME && block !== EXTENSION) return "damaged";
    if (block === FRAME && ++frames > 1) return "animated";
    at += block === FRAME ? 11 + paletteBytes(bytes.readUInt8(at + 9)) : 2;
    while (bytes.readUInt8(at) > 0) at += 1 + bytes.readUInt8(at);
    at++;
  }
  return frames === 1 ? null : "damaged";
}

function webpDefect(bytes: Buffer): ImageDefect | null {
  const end = 8 + bytes.readUInt32LE(4);
  if (end > bytes.length) return "damaged";
  for (let at = 12; at < end; ) {
    const type = bytes.toString("latin1", at, at + 4);
    const length = bytes.readUInt32LE(at + 4);
    if (type === "ANIM") return "animated";
    if (type === "VP8 " || type === "VP8L") return at + 8 + length <= end ? null : "damaged";
    at += 8 + length + (length % 2);
  }
  return "damaged";
}

const CHECKERS = {
  "image/png": pngDefect,
  "image/jpeg": jpegDefect,
  "image/gif": gifDefect,
  "image/webp": webpDefect,
};

export function findImageDefect(bytes: Buffer, mediaType: ToolImage["media_type"]): ImageDefect | null {
  try {
    return CHECKERS[mediaType](bytes);
  } catch {
    // The walk ran past the last byte.
    return "damaged";
  }
}
