// The output of a user's tool, in which the bytes of an image become an image.
import { isUtf8 } from "node:buffer";
import type { WorkContext } from "../../core/tool.ts";
import { imageTypeOf } from "../files/read/format.ts";
import { type ImageSink, showImage } from "../files/read/image.ts";
import { MAX_SOURCE_BYTES } from "../files/read/scale-image.ts";

/** JSON spells bytes as numbers, which helps only for a few. */
const MAX_BYTES_IN_JSON = 256;

function bytesIn(value: unknown): Uint8Array | undefined {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return value instanceof Uint8Array ? value : undefined;
}

function isImage(bytes: Uint8Array): boolean {
  return imageTypeOf(Buffer.from(bytes.subarray(0, 32))) !== undefined;
}

/** An image may come in several chunks, as from a stream. It ends at a string, the next image, or `end`. */
export class OutputWithImages {
  readonly #context: Pick<WorkContext, "output"> & ImageSink;
  #chunks: Buffer[] = [];
  #bytes = 0;

  constructor(context: Pick<WorkContext, "output"> & ImageSink) {
    this.#context = context;
  }

  readonly add = (chunk: string | Uint8Array): boolean => {
    const startsImage = chunk instanceof Uint8Array && isImage(chunk);
    if (startsImage || !(chunk instanceof Uint8Array)) this.end();
    if (!startsImage && this.#chunks.length === 0) return this.#context.output(chunk);
    if (!this.#context.output("")) return false;
    // Past the limit it is only described, for which its start is enough.
    if (this.#bytes <= MAX_SOURCE_BYTES) this.#chunks.push(Buffer.from(chunk));
    this.#bytes += chunk.length;
    return true;
  };

  /** Text and bytes are added as they are, and anything else as JSON, followed by the images that it holds. */
  addReturned(value: unknown): void {
    const whole = typeof value === "string" ? value : bytesIn(value);
    if (whole !== undefined) {
      this.add(whole);
      return;
    }
    const images: Uint8Array[] = [];
    const json = JSON.stringify(value, function (this: Record<string, unknown>, key, part: unknown) {
      // `part` has been through toJSON already.
      const bytes = bytesIn(this[key]);
      if (bytes === undefined || (bytes.length <= MAX_BYTES_IN_JSON && !isImage(bytes))) return part;
      if (isImage(bytes)) return `[Image ${images.push(bytes)}, below]`;
      return isUtf8(bytes)
        ? Buffer.from(bytes).toString()
        : `[${bytes.length} bytes of binary data, not shown]`;
    });
    if (json !== undefined) this.add(images.length > 0 ? `${json}\n` : json);
    images.forEach(this.add);
  }

  end(): void {
    if (this.#chunks.length === 0) return;
    const description = showImage(Buffer.concat(this.#chunks), this.#context, this.#bytes);
    [this.#chunks, this.#bytes] = [[], 0];
    this.#context.output(`${description}\n`);
  }
}
