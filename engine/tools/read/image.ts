// Shows an image to the model, or says why it cannot be shown.
import { imageSize } from "image-size";
import { imageFits, MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS_A_SIDE } from "../../../model/image.ts";
import type { ToolImage, WorkContext } from "../tool.ts";
import type { FileBytes } from "./bytes.ts";
import { faultOf } from "./image-faults.ts";

const NOT_SHOWN = {
  large: `it is over ${MAX_IMAGE_PIXELS_A_SIDE} pixels a side or ${MAX_IMAGE_BYTES} bytes. Make a smaller copy with a command, and read that.`,
  damaged: "it is damaged or incomplete. Make it again, or convert it with a command.",
  animated: "it is animated. Save one frame with a command, and read that.",
};

function sidesOf(bytes: Buffer): { width: number; height: number } | null {
  try {
    const { width, height } = imageSize(bytes);
    return width > 0 && height > 0 ? { width, height } : null;
  } catch {
    return null;
  }
}

/** Gives what the image is, and for one that was not shown the cause and the fix. */
export function showImage(
  file: FileBytes,
  media_type: ToolImage["media_type"],
  context: WorkContext,
): { what: string; advice: string | null } {
  const bytes = file.slice(0, MAX_IMAGE_BYTES);
  const sides = sidesOf(bytes);
  const what = sides === null ? media_type : `${media_type}, ${sides.width}x${sides.height} pixels`;
  const notShown = (cause: keyof typeof NOT_SHOWN) => ({ what, advice: `Not shown, as ${NOT_SHOWN[cause]}` });

  if (sides === null) return notShown(file.size > MAX_IMAGE_BYTES ? "large" : "damaged");
  const size = { ...sides, bytes: file.size };
  const fault = imageFits(size) ? faultOf(bytes, media_type) : "large";
  if (fault !== null) return notShown(fault);
  context.image({ ...size, media_type, base64: bytes.toString("base64") });
  return { what, advice: null };
}
