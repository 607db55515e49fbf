// The listings and contents that `export --changes` carries. Each is checked against the hash that the journal's
// trees give it, unless a secret in it was masked.
import { hash as hashOf } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { badInput } from "../../base/errors.ts";
import { MASK_WORDS } from "../../base/secrets/masker.ts";
import type { BodyLine } from "./lines.ts";

const MiB = 1024 * 1024;
const MAX_OBJECT_BYTES = 256 * MiB;
/** Compressed. An export that is read without an import has its objects in memory. */
const MAX_LOADED_BYTES = 1024 * MiB;

export interface PackedObject {
  deflated: Buffer;
  masked: boolean;
}

export type ObjectItem = { kind: "object"; hash: string } & PackedObject;

export function objectLine(hash: string, bytes: Buffer): BodyLine {
  const masked = hashOf("sha256", bytes) !== hash;
  return {
    type: "object",
    hash,
    ...(masked && { masked }),
    base64: deflateRawSync(bytes).toString("base64"),
  };
}

/** Throws if it is damaged. */
export function unpack(hash: string, { deflated, masked }: PackedObject): Buffer {
  const bytes = inflateRawSync(deflated, { maxOutputLength: MAX_OBJECT_BYTES });
  const isWhole = masked
    ? bytes.includes(MASK_WORDS) || bytes.includes(MASK_WORDS, 0, "utf16le")
    : hashOf("sha256", bytes) === hash;
  if (!isWhole) throw new Error(`${hash} does not match its content`);
  return bytes;
}

interface Exported {
  pieces(): AsyncIterable<ObjectItem | { kind: "record" | "artifact" }>;
  children(): Promise<Exported[]>;
}

/** Of the session and of all its descendants. */
export async function exportedObjectsIn(root: Exported): Promise<Map<string, PackedObject>> {
  const objects = new Map<string, PackedObject>();
  const files = [root];
  let loaded = 0;
  for (const file of files) {
    for await (const piece of file.pieces()) {
      if (piece.kind !== "object" || objects.has(piece.hash)) continue;
      objects.set(piece.hash, piece);
      loaded += piece.deflated.length;
      if (loaded > MAX_LOADED_BYTES)
        throw badInput("this export has over 1 GiB of changes; import it to read them");
    }
    files.push(...(await file.children()));
  }
  return objects;
}
