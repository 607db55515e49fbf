// Validates an image and attaches it to a result. Images from files, the web and MCP servers all pass through
// here.
import { imageSize } from "image-size";
import { imageFits } from "../../../../model/output/image.ts";
import { counted } from "../../../base/text.ts";
import { withinTime } from "../../../base/timeout.ts";
import type { ToolImage, WorkContext } from "../../../core/tool.ts";
import type { FileBytes } from "./bytes.ts";
import { imageTypeOf } from "./format.ts";
import { findImageDefect, withoutCorruptOptionalChunks } from "./image-defects.ts";
import { MAX_SCALED_BYTES, MAX_SOURCE_BYTES, MAX_SOURCE_PIXELS, scaleImage } from "./scale-image.ts";

const MEASURE_MS = 3000;

export const IMAGE_PROBLEMS = {
  large: `it is over ${MAX_SOURCE_PIXELS / 1e6} megapixels or ${MAX_SOURCE_BYTES / 2 ** 20} MiB`,
  damaged: "it is damaged or incomplete",
  animated: "it is animated",
  surplus: "it is one too many",
};
type Cause = keyof typeof IMAGE_PROBLEMS;

const FIXES: Record<Cause, string> = {
  large: "Make a smaller copy with a command, and read that.",
  damaged: "Make it again, or convert it with a command.",
  animated: "Save one frame with a command, and read that.",
  surplus: "Continue without it.",
};

export type ImageSink = Pick<WorkContext, "image" | "laterImage">;
type Dimensions = { width: number; height: number };

function dimensionsOf(bytes: Buffer): Dimensions | null {
  try {
    const { width = 0, height = 0 } = withinTime(MEASURE_MS, () => imageSize(bytes)) ?? {};
    return width > 0 && height > 0 ? { width, height } : null;
  } catch {
    return null;
  }
}

/** A camera leaves the turning to the viewer, and providers do not do it. */
export function needsTurning(bytes: Buffer): boolean {
  return (withinTime(MEASURE_MS, () => imageSize(bytes))?.orientation ?? 1) > 1;
}

type CheckedImage =
  | { size: Dimensions | null; cause: Cause }
  /** `asIs` is null if it must be scaled. */
  | { size: Dimensions; cause: null; bytes: Buffer; asIs: ToolImage | null };

/** `given` may be only the start of an image that is too large to scale. */
export function checkImage(
  given: Buffer,
  totalBytes: number,
  media_type: ToolImage["media_type"],
): CheckedImage {
  const size = dimensionsOf(given);
  if (totalBytes > MAX_SOURCE_BYTES) return { size, cause: "large" };
  if (size === null) return { size, cause: "damaged" };
  if (size.width * size.height > MAX_SOURCE_PIXELS) return { size, cause: "large" };
  const bytes = media_type === "image/png" ? withoutCorruptOptionalChunks(given) : given;
  const defect = findImageDefect(bytes, media_type);
  if (defect !== null) return { size, cause: defect };
  const facts = { ...size, bytes: bytes.length };
  const asIs = imageFits(facts) ? { ...facts, media_type, base64: bytes.toString("base64") } : null;
  return { size, cause: null, bytes, asIs };
}

/** The cause is null if it was shown. */
function tryToShow(
  bytes: Buffer,
  totalBytes: number,
  mediaType: ToolImage["media_type"],
  sink: ImageSink,
): { dimensions: string | null; cause: Cause | null; scaling: string } {
  const image = checkImage(bytes, totalBytes, mediaType);
  const dimensions = image.size && `${image.size.width}x${image.size.height}`;
  if (image.cause !== null) return { dimensions, cause: image.cause, scaling: "" };
  const isShown = image.asIs
    ? sink.image(image.asIs)
    : sink.laterImage(MAX_SCALED_BYTES, () => scaleImage(image.bytes));
  const scaling = isShown && image.asIs === null ? ", shown scaled down" : "";
  return { dimensions, cause: isShown ? null : "surplus", scaling };
}

/** Returns a description of the image and, if it was not shown, the cause and the fix. */
export function showImageFile(
  file: FileBytes,
  mediaType: ToolImage["media_type"],
  sink: ImageSink,
): { what: string; advice: string | null } {
  const start = file.slice(0, file.size > MAX_SOURCE_BYTES ? MAX_SCALED_BYTES : file.size);
  const { dimensions, cause, scaling } = tryToShow(start, file.size, mediaType, sink);
  return {
    what: dimensions === null ? mediaType : `${mediaType}, ${dimensions} pixels${scaling}`,
    advice: cause && `Not shown, as ${IMAGE_PROBLEMS[cause]}. ${FIXES[cause]}`,
  };
}

/** Returns the image's placeholder text, or null if the bytes are not a PNG, JPEG, GIF or WebP. */
export function showImage(bytes: Buffer, sink: ImageSink, totalBytes = bytes.length): string | null {
  const mediaType = imageTypeOf(bytes);
  if (mediaType === undefined) return null;
  const { dimensions, cause, scaling } = tryToShow(bytes, totalBytes, mediaType, sink);
  const facts = [mediaType, dimensions, counted(totalBytes, "byte")].filter(Boolean).join(", ");
  return cause === null
    ? `[Image: ${facts}${scaling}.]`
    : `[An image that is not shown, as ${IMAGE_PROBLEMS[cause]}: ${facts}.]`;
}
