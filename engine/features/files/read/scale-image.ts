// Makes an image small enough for a request. sharp is loaded only when one is too large.
import { MAX_IMAGE_PIXELS_A_SIDE } from "../../../../model/output/image.ts";
import type { ToolImage } from "../../../core/tool.ts";

/** What is larger is not decoded. */
export const MAX_SOURCE_BYTES = 64 * 1024 * 1024;
export const MAX_SOURCE_PIXELS = 256_000_000;
/** Ten such images fit in a conversation. */
export const MAX_SCALED_BYTES = 1_500_000;
/** More than any provider shows its model. */
const MAX_SCALED_PIXELS = 6_000_000;
const SHRINK_STEP = 0.7;
const SECONDS_A_STEP = 30;

/** The result is upright, and has no metadata. Of an animation, it is the first frame. */
export async function scaleImage(source: Buffer, maxBytes = MAX_SCALED_BYTES): Promise<ToolImage> {
  const { default: sharp } = await import("sharp");
  const timeout = { seconds: SECONDS_A_STEP };
  const image = sharp(source, { autoOrient: true, failOn: "error", limitInputPixels: MAX_SOURCE_PIXELS });
  const { format, autoOrient: size } = await image.metadata();
  const sideFactor = MAX_IMAGE_PIXELS_A_SIDE / Math.max(size.width, size.height);
  const areaFactor = Math.sqrt(MAX_SCALED_PIXELS / (size.width * size.height));
  // PNG keeps the text of a screenshot sharp, so it is tried once before JPEG.
  let isLossless = format !== "jpeg";
  for (let factor = Math.min(1, sideFactor, areaFactor); ; isLossless = false) {
    const width = Math.max(1, Math.round(size.width * factor));
    const height = Math.max(1, Math.round(size.height * factor));
    const resized = image.clone().timeout(timeout).resize(width, height, { fit: "fill" });
    const encoded = isLossless
      ? resized.png()
      : resized.flatten({ background: "white" }).jpeg({ quality: 85 });
    const bytes = await encoded.toBuffer();
    const media_type = isLossless ? "image/png" : "image/jpeg";
    if (bytes.length <= maxBytes || width * height === 1)
      return { bytes: bytes.length, width, height, media_type, base64: bytes.toString("base64") };
    if (!isLossless) factor *= SHRINK_STEP;
  }
}
