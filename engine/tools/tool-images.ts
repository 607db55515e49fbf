// The output of a user's tool, in which the bytes of an image become an image.
import { MAX_IMAGE_BYTES } from "../../model/image.ts";
import { imageTypeOf } from "./read/format.ts";
import { showImage } from "./read/image.ts";
import type { WorkContext } from "./tool.ts";

/** An image may come in several chunks, as from a stream. It ends at a string, the next image, or `end`. */
export class OutputWithImages {
  readonly #context: Pick<WorkContext, "output" | "image">;
  #chunks: Buffer[] = [];
  #bytes = 0;

  constructor(context: Pick<WorkContext, "output" | "image">) {
    this.#context = context;
  }

  readonly add = (chunk: string | Uint8Array): boolean => {
    const startsImage =
      chunk instanceof Uint8Array && imageTypeOf(Buffer.from(chunk.subarray(0, 32))) !== undefined;
    if (startsImage || !(chunk instanceof Uint8Array)) this.end();
    if (!startsImage && this.#chunks.length === 0) return this.#context.output(chunk);
    if (!this.#context.output("")) return false;
    // Past the limit it is only described, for which its start is enough.
    if (this.#bytes <= MAX_IMAGE_BYTES) this.#chunks.push(Buffer.from(chunk));
    this.#bytes += chunk.length;
    return true;
  };

  end(): void {
    if (this.#chunks.length === 0) return;
    const words = showImage(Buffer.concat(this.#chunks), this.#context, this.#bytes);
    [this.#chunks, this.#bytes] = [[], 0];
    this.#context.output(`${words}\n`);
  }
}
