// Validates an image and attaches it to a result. Images from files, the web and MCP servers all pass through
// here.
import { imageSize } from "image-size";
import { imageFits, MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS_A_SIDE } from "../../../../model/output/image.ts";
import { counted } from "../../../base/text.ts";
import { withinTime } from "../../../base/timeout.ts";
import type { ToolImage, WorkContext } from "../../../core/tool.ts";
import type { FileBytes } from "./bytes.ts";
import { imageTypeOf } from "./format.ts";
import { findImageDefect, withoutCorruptOptionalChunks } from "./image-defects.ts";

const MEASURE_MS = 3000;

const CAUSES = {
  large: `it is over ${MAX_IMAGE_PIXELS_A_SIDE} pixels a side or ${MAX_IMAGE_BYTES} bytes`,
  damaged: "it is damaged or incomplete",
  animated: "it is animated",
  surplus: "it is one too many",
};
type Cause = keyof typeof CAUSES;

const FIXES: Record<Cause, string> = {
  large: "Make a smaller copy with a command, and read that.",
  damaged: "Make it again, or convert it with a command.",
  animated: "Save one frame with a command, and read that.",
  surplus: "Continue without it.",
};

type ImageSink = Pick<WorkContext, "image">;

function dimensionsOf(bytes: Buffer): { width: number; height: number } | null {
  try {
    const { width = 0, height = 0 } = withinTime(MEASURE_MS, () => imageSize(bytes)) ?? {};
    return width > 0 && height > 0 ? { width, height } : null;
  } catch {
    return null;
  }
}

/** `bytes` may be only the start of an image that is too large. The cause is null if it was shown. */
function tryToShow(
  bytes: Buffer,
  totalBytes: number,
  media_type: ToolImage["media_type"],
  sink: ImageSink,
): { dimensions: string | null; cause: Cause | null } {
  const measured = dimensionsOf(bytes);
  if (measured === null)
    return { dimensions: null, cause: totalBytes > MAX_IMAGE_BYTES ? "large" : "damaged" };
  const dimensions = `${measured.width}x${measured.height}`;
  if (!imageFits({ ...measured, bytes: totalBytes })) return { dimensions, cause: "large" };
  const sent = media_type === "image/png" ? withoutCorruptOptionalChunks(bytes) : bytes;
  const defect = findImageDefect(sent, media_type);
  if (defect !== null) return { dimensions, cause: defect };
  const isShown = sink.image({
    ...measured,
    bytes: sent.length,
    media_type,
    base64: sent.toString("base64"),
  });
  return { dimensions, cause: isShown ? null : "surplus" };
}

/** Returns a description of the image and, if it was not shown, the cause and the fix. */
export function showImageFile(
  file: FileBytes,
  mediaType: ToolImage["media_type"],
  sink: ImageSink,
): { what: string; advice: string | null } {
  const { dimensions, cause } = tryToShow(file.slice(0, MAX_IMAGE_BYTES), file.size, mediaType, sink);
  return {
    what: dimensions === null ? mediaType : `${mediaType}, ${dimensions} pixels`,
    advice: cause && `Not shown, as ${CAUSES[cause]}. ${FIXES[cause]}`,
  };
}

/** Returns the image's placeholder text, or null if the bytes are not a PNG, JPEG, GIF or WebP. */
export function showImage(bytes: Buffer, sink: ImageSink, totalBytes = bytes.length): string | null {
  const mediaType = imageTypeOf(bytes);
  if (mediaType === undefined) return null;
  const { dimensions, cause } = tryToShow(bytes, totalBytes, mediaType, sink);
  const facts = [mediaType, dimensions, counted(totalBytes, "byte")].filter(Boolean).join(", ");
  return cause === null
    ? `[Image: ${facts}.]`
    : `[An image that is not shown, as ${CAUSES[cause]}: ${facts}.]`;
}
