export const LF = 0x0a;

function countSlowly(bytes: Uint8Array, from: number, to: number): number {
  let count = 0;
  for (let index = from; index < to; index++) if (bytes[index] === LF) count++;
  return count;
}

/** Four bytes at a time, since for a flood of output this loop is most of the engine's work. */
export function countNewlines(bytes: Uint8Array): number {
  if (bytes.length < 64) return countSlowly(bytes, 0, bytes.length);

  const start = -bytes.byteOffset & 3;
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + start, (bytes.length - start) >> 2);
  let count = countSlowly(bytes, 0, start) + countSlowly(bytes, start + 4 * words.length, bytes.length);
  for (let index = 0; index < words.length; index++) {
    const zeroWhereLf = (words[index] as number) ^ 0x0a0a0a0a;
    const highBitWhereLf = ~(((zeroWhereLf & 0x7f7f7f7f) + 0x7f7f7f7f) | zeroWhereLf | 0x7f7f7f7f);
    count += Math.imul(highBitWhereLf >>> 7, 0x01010101) >>> 24;
  }
  return count;
}
