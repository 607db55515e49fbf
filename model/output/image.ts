// Which images enter a conversation. A provider refuses a whole request for one image too many or too
// large, and would keep refusing, so these are the strictest limits of the three wire formats.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const MAX_IMAGE_PIXELS_A_SIDE = 8000;
/** Five million characters of base64. */
export const MAX_IMAGE_BYTES = 3_750_000;
/** Beyond 20 images in a request, each may have only 2,000 pixels a side. */
export const MAX_IMAGES = 20;
export const MAX_TOTAL_IMAGE_BYTES = 15_000_000;

export const ImageSize = z.strictObject({ bytes: Count, width: Count, height: Count });
export type ImageSize = z.infer<typeof ImageSize>;

/** The images that a conversation holds. */
export const ImageTotals = z.strictObject({
  images: z.int().min(0).max(MAX_IMAGES),
  bytes: z.int().min(0).max(MAX_TOTAL_IMAGE_BYTES),
});
export type ImageTotals = z.infer<typeof ImageTotals>;

export const NO_IMAGES: ImageTotals = { images: 0, bytes: 0 };

export function imageFits(image: ImageSize): boolean {
  const longest = Math.max(image.width, image.height);
  const shortest = Math.min(image.width, image.height);
  return image.bytes <= MAX_IMAGE_BYTES && longest <= MAX_IMAGE_PIXELS_A_SIDE && shortest >= 1;
}

export function imageStep(totals: ImageTotals, image: ImageSize): { state: ImageTotals; shown: boolean } {
  if (
    !imageFits(image) ||
    totals.images >= MAX_IMAGES ||
    image.bytes > MAX_TOTAL_IMAGE_BYTES - totals.bytes
  ) {
    return { state: totals, shown: false };
  }
  return { state: { images: totals.images + 1, bytes: totals.bytes + image.bytes }, shown: true };
}
