// The one way in for an image, whether from a file, the web or an MCP server.
import { imageSize } from "image-size";
import { imageFits, MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS_A_SIDE } from "../../../../model/output/image.ts";
import { counted } from "../../../base/text.ts";
import { withinTime } from "../../../base/timeout.ts";
import type { ToolImage, WorkContext } from "../../../core/tool.ts";
import type { FileBytes } from "./bytes.ts";
import { imageTypeOf } from "./format.ts";
import { faultOf, withoutBrokenExtras } from "./image-faults.ts";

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
  surplus: "Go on without it.",
};

type Viewer = Pick<WorkContext, "image">;

function sidesOf(bytes: Buffer): { width: number; height: number } | null {
  try {
    const { width = 0, height = 0 } = withinTime(MEASURE_MS, () => imageSize(bytes)) ?? {};
    return width > 0 && height > 0 ? { width, height } : null;
  } catch {
    return null;
  }
}

/** `bytes` may be only the start of an image that is too large. The cause is null if it was shown. */
function offer(
  bytes: Buffer,
  totalBytes: number,
  media_type: ToolImage["media_type"],
  viewer: Viewer,
): { sides: string | null; cause: Cause | null } {
  const measured = sidesOf(bytes);
  if (measured === null) return { sides: null, cause: totalBytes > MAX_IMAGE_BYTES ? "large" : "damaged" };
  const sides = `${measured.width}x${measured.height}`;
  if (!imageFits({ ...measured, bytes: totalBytes })) return { sides, cause: "large" };
  const sent = media_type === "image/png" ? withoutBrokenExtras(bytes) : bytes;
  const fault = faultOf(sent, media_type);
  if (fault !== null) return { sides, cause: fault };
  const isShown = viewer.image({
    ...measured,
    bytes: sent.length,
    media_type,
    base64: sent.toString("base64"),
  });
  return { sides, cause: isShown ? null : "surplus" };
}

/** Gives what the image is, and for one that was not shown the cause and the fix. */
export function showImageFile(
  file: FileBytes,
  mediaType: ToolImage["media_type"],
  viewer: Viewer,
): { what: string; advice: string | null } {
  const { sides, cause } = offer(file.slice(0, MAX_IMAGE_BYTES), file.size, mediaType, viewer);
  return {
    what: sides === null ? mediaType : `${mediaType}, ${sides} pixels`,
    advice: cause && `Not shown, as ${CAUSES[cause]}. ${FIXES[cause]}`,
  };
}

/** Gives the words that stand for the image, or null if the bytes are no PNG, JPEG, GIF or WebP. */
export function showImage(bytes: Buffer, viewer: Viewer, totalBytes = bytes.length): string | null {
  const mediaType = imageTypeOf(bytes);
  if (mediaType === undefined) return null;
  const { sides, cause } = offer(bytes, totalBytes, mediaType, viewer);
  const facts = [mediaType, sides, counted(totalBytes, "byte")].filter(Boolean).join(", ");
  return cause === null
    ? `[Image: ${facts}.]`
    : `[An image that is not shown, as ${CAUSES[cause]}: ${facts}.]`;
}
