export const LF = 0x0a;

function countSlowly(bytes: Uint8Array, from: number, to: number): number {
  let count = 0;
  for (let index = from; index < to; index++) if (bytes[index] === LF) count++;
  return count;
}

/** A word with 1 in each byte that was a line end, and 0 in the others. */
function marksIn(words: Int32Array, index: number): number {
  const zeroWhereLf = (words[index] as number) ^ 0x0a0a0a0a;
  return (~(((zeroWhereLf & 0x7f7f7f7f) + 0x7f7f7f7f) | zeroWhereLf) & 0x80808080) >>> 7;
}

/** Sixteen bytes at a time, since for a flood of output this loop is much of the engine's work. */
export function countNewlines(bytes: Uint8Array): number {
  if (bytes.length < 64) return countSlowly(bytes, 0, bytes.length);

  const start = -bytes.byteOffset & 3;
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + start, ((bytes.length - start) >> 4) * 4);
  let count = countSlowly(bytes, 0, start) + countSlowly(bytes, start + 4 * words.length, bytes.length);
  for (let at = 0; at < words.length; at += 4) {
    const marks =
      marksIn(words, at) + marksIn(words, at + 1) + marksIn(words, at + 2) + marksIn(words, at + 3);
    // The product's top byte is the sum of the four.
    count += Math.imul(marks, 0x01010101) >>> 24;
  }
  return count;
}
