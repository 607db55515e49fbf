/** How much of `sought` is matched after one more code unit, when `matched` units were before it. */
function advance(sought: string, fallbacks: Uint32Array, matched: number, unit: number): number {
  let length = matched;
  while (length > 0 && sought.charCodeAt(length) !== unit) length = fallbacks[length - 1] ?? 0;
  return sought.charCodeAt(length) === unit ? length + 1 : 0;
}

/**
 * The first `most` places where `sought` starts. This is Knuth-Morris-Pratt, as indexOf can hold the
 * engine for minutes on a long needle in a repetitive file.
 */
export function startsOf(text: string, sought: string, { most = 1, overlapping = false } = {}): number[] {
  const fallbacks = new Uint32Array(sought.length);
  for (let at = 1; at < sought.length; at++)
    fallbacks[at] = advance(sought, fallbacks, fallbacks[at - 1] ?? 0, sought.charCodeAt(at));

  const starts: number[] = [];
  for (let at = 0, matched = 0; at < text.length && starts.length < most; at++) {
    matched = advance(sought, fallbacks, matched, text.charCodeAt(at));
    if (matched < sought.length) continue;
    starts.push(at + 1 - matched);
    matched = overlapping ? (fallbacks[matched - 1] ?? 0) : 0;
  }
  return starts;
}

/** The line, from 1, that holds this offset. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
