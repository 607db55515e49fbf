const LABEL = "[key hidden]";

/** How many bytes at the end of `bytes` are the start of `key`. */
function overlap(bytes: Buffer, key: Buffer): number {
  for (let length = Math.min(key.length - 1, bytes.length); length > 0; length--) {
    const start = bytes.length - length;
    if (bytes[start] === key[0] && key.compare(bytes, start, bytes.length, 0, length) === 0) return length;
  }
  return 0;
}

/** Overwrites keys in a stream of bytes, wherever its chunks end. Every byte count stays the same. */
export class KeyMask {
  readonly #keys: Buffer[];
  /** The end of the stream so far, while it could be the start of a key. */
  #held = Buffer.alloc(0);

  constructor(keys: readonly string[]) {
    this.#keys = keys.map((key) => Buffer.from(key));
  }

  pass(chunk: Uint8Array): Uint8Array {
    if (this.#keys.length === 0) return chunk;
    let bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    if (this.#held.length > 0) bytes = Buffer.concat([this.#held, bytes]);

    for (const key of this.#keys) {
      if (!bytes.includes(key)) continue;
      const masked = bytes
        .toString("latin1")
        .replaceAll(key.toString("latin1"), LABEL.padEnd(key.length, "*"));
      bytes = Buffer.from(masked, "latin1");
    }
    const passed = bytes.length - Math.max(...this.#keys.map((key) => overlap(bytes, key)));
    this.#held = Buffer.from(bytes.subarray(passed));
    return bytes.subarray(0, passed);
  }

  /** What was held back, once the stream has ended. */
  rest(): Uint8Array {
    return this.#held;
  }
}
