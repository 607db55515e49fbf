// Reads, checks and scales the images of a prompt. A run without one does not load this.
import { readFile, stat } from "node:fs/promises";
import { MAX_IMAGES, MAX_TOTAL_IMAGE_BYTES } from "../../model/output/image.ts";
import { badInput, codeOf, messageOf } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { ToolImage } from "../core/tool.ts";
import { imageTypeOf } from "../features/files/read/format.ts";
import { checkImage, IMAGE_PROBLEMS, needsTurning } from "../features/files/read/image.ts";
import { MAX_SCALED_BYTES, MAX_SOURCE_BYTES, scaleImage } from "../features/files/read/scale-image.ts";

async function bytesOf(image: unknown, name: string): Promise<Buffer> {
  if (image instanceof Uint8Array) return Buffer.from(image.buffer, image.byteOffset, image.length);
  if (typeof image !== "string") throw badInput(`${name} must be a file's path or a Uint8Array`);
  const refuse = (error: unknown): never => {
    const cause = codeOf(error) === "ENOENT" ? "it does not exist" : (codeOf(error) ?? messageOf(error));
    throw badInput(`cannot read ${name} (${cause}); give the path of a PNG, JPEG, GIF or WebP file`);
  };
  const stats = await stat(image).catch(refuse);
  if (!stats.isFile()) refuse("it is not a regular file");
  if (stats.size > MAX_SOURCE_BYTES) refuse(IMAGE_PROBLEMS.large);
  return readFile(image).catch(refuse);
}

async function prepare(image: unknown, index: number, maxBytes: number): Promise<ToolImage> {
  const name = typeof image === "string" ? `the image ${clip(image, 200)}` : `image ${index + 1}`;
  const bytes = await bytesOf(image, name);
  const mediaType = imageTypeOf(bytes);
  if (mediaType === undefined) throw badInput(`${name} is not a PNG, JPEG, GIF or WebP; convert it to one`);
  const checked = checkImage(bytes, bytes.length, mediaType);
  const asIs = checked.cause === null ? checked.asIs : null;
  if (asIs !== null && asIs.bytes <= maxBytes && !needsTurning(bytes)) return asIs;
  if (checked.cause !== null && checked.cause !== "animated")
    throw badInput(`cannot use ${name}, as ${IMAGE_PROBLEMS[checked.cause]}; give another copy`);
  const source = checked.cause === null ? checked.bytes : bytes;
  return scaleImage(source, Math.min(maxBytes, MAX_SCALED_BYTES)).catch((error: unknown) => {
    throw badInput(`cannot scale ${name} (${clip(messageOf(error), 200)}); give a smaller copy`);
  });
}

/** Together they fit in one request. */
export async function prepareImages(images: unknown): Promise<ToolImage[]> {
  if (!Array.isArray(images)) throw badInput('images must be a list, such as ["shot.png"]');
  if (images.length > MAX_IMAGES)
    throw badInput(
      `a message has at most ${MAX_IMAGES} images, and this one has ${images.length}; send fewer`,
    );
  const prepared: ToolImage[] = [];
  const share = Math.floor(MAX_TOTAL_IMAGE_BYTES / images.length);
  for (const [index, image] of images.entries()) prepared.push(await prepare(image, index, Infinity));
  if (prepared.reduce((sum, { bytes }) => sum + bytes, 0) <= MAX_TOTAL_IMAGE_BYTES) return prepared;
  for (const [index, { bytes }] of prepared.entries())
    if (bytes > share) prepared[index] = await prepare(images[index], index, share);
  return prepared;
}
