// Records hold references to texts, and the texts are stored beside them, each once.
import { hash } from "node:crypto";
import type { TextRef } from "../../model/session/schema/facts.ts";

/** Texts by their hash. */
export type Texts = ReadonlyMap<string, string>;

/** Stores a text with the record being made, and returns a reference to it. */
export type PutText = (text: string) => TextRef;

/** `Value` with each reference replaced by its text. */
export type WithTexts<Value> = Value extends TextRef
  ? string
  : Value extends object
    ? { [Key in keyof Value]: WithTexts<Value[Key]> }
    : Value;

export function sha256(text: string): string {
  return hash("sha256", text);
}

/** `text` must have no lone surrogates, or it would not come back from the store as it was hashed. */
export function refTo(text: string): TextRef {
  return { $text: sha256(text), bytes: Buffer.byteLength(text) };
}

function isRef(value: object): value is TextRef {
  return "$text" in value;
}

export function hashesIn(value: unknown, found = new Set<string>()): Set<string> {
  if (typeof value !== "object" || value === null) return found;
  if (Array.isArray(value)) {
    for (const item of value) hashesIn(item, found);
    return found;
  }
  for (const key in value) {
    const part = (value as Record<string, unknown>)[key];
    if (key === "$text") return found.add(part as string);
    if (typeof part === "object") hashesIn(part, found);
  }
  return found;
}

/** A quote inside a JSON string is escaped, so no string can pass for a reference. */
const REF_START = '{"$text":"';
const HASH_LENGTH = 64;
const BEFORE_BYTES = '","bytes":'.length;

/** The references in a record as it was sealed, found without parsing it. */
export function refsInJson(json: string): TextRef[] {
  const refs: TextRef[] = [];
  for (let at = json.indexOf(REF_START); at >= 0; at = json.indexOf(REF_START, at)) {
    const hashAt = at + REF_START.length;
    at = hashAt + HASH_LENGTH + BEFORE_BYTES;
    const bytes = Number.parseInt(json.slice(at, at + 10), 10) || 0;
    refs.push({ $text: json.slice(hashAt, hashAt + HASH_LENGTH), bytes });
  }
  return refs;
}

function replaceRefs(value: unknown, texts: Texts): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (isRef(value)) {
    const text = texts.get(value.$text);
    if (text === undefined) throw new Error(`the text ${value.$text} is not loaded`);
    return text;
  }
  if (Array.isArray(value)) return value.map((item) => replaceRefs(item, texts));

  const copy: Record<string, unknown> = {};
  for (const key in value) copy[key] = replaceRefs((value as Record<string, unknown>)[key], texts);
  return copy;
}

export function resolveTexts<Value>(value: Value, texts: Texts): WithTexts<Value> {
  return replaceRefs(value, texts) as WithTexts<Value>;
}
