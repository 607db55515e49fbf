/** How much of `needle` is matched after one more code unit, when `matched` units were before it. */
function advance(needle: string, prefixTable: Uint32Array, matched: number, unit: number): number {
  let length = matched;
  while (length > 0 && needle.charCodeAt(length) !== unit) length = prefixTable[length - 1] ?? 0;
  return needle.charCodeAt(length) === unit ? length + 1 : 0;
}

/**
 * The offsets of the first `limit` matches. This is Knuth-Morris-Pratt, because indexOf can block the process
 * for minutes on a long needle in a repetitive file.
 */
export function findMatches(text: string, needle: string, { limit = 1, overlapping = false } = {}): number[] {
  const prefixTable = new Uint32Array(needle.length);
  for (let at = 1; at < needle.length; at++)
    prefixTable[at] = advance(needle, prefixTable, prefixTable[at - 1] ?? 0, needle.charCodeAt(at));

  const starts: number[] = [];
  for (let at = 0, matched = 0; at < text.length && starts.length < limit; at++) {
    matched = advance(needle, prefixTable, matched, text.charCodeAt(at));
    if (matched < needle.length) continue;
    starts.push(at + 1 - matched);
    matched = overlapping ? (prefixTable[matched - 1] ?? 0) : 0;
  }
  return starts;
}

/** The line, from 1, that holds this offset. */
export function lineNumberAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
