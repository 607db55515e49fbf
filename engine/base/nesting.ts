// Bounds how deep JSON from outside may be nested. Validators and JSON.stringify recurse, and would overflow the stack.

export const MAX_NESTING = 128;

/** Completes a sentence such as "the arguments are …". */
export const NESTED_TOO_DEEP = `nested more than ${MAX_NESTING} levels deep`;

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** How far the arrays and objects of a JSON text are nested. It does not parse, so the text may be invalid. */
export function nestingOf(json: string | Buffer): number {
  const bytes = typeof json === "string" ? Buffer.from(json) : json;
  let [depth, deepest, inString] = [0, 0, false];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) deepest = Math.max(deepest, ++depth);
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth -= 1;
  }
  return deepest;
}

export function isTextTooDeep(json: string | Buffer): boolean {
  return json.length > MAX_NESTING && nestingOf(json) > MAX_NESTING;
}

/** For a value that is already parsed. One that contains itself is too deep. */
export function isValueTooDeep(value: unknown, room = MAX_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((part) => isValueTooDeep(part, room - 1));
}
