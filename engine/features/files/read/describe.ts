// Describes an image, a binary file or text in an unsupported encoding.

import { counted } from "../../../base/text.ts";
import type { FileContext } from "../context.ts";
import type { FileBytes } from "./bytes.ts";
import type { Format, TextFormat } from "./format.ts";

type NonTextFormat = Exclude<Format, TextFormat>;

async function subjectAndAdvice(format: NonTextFormat, bytes: FileBytes, context: FileContext) {
  if (format.is === "wide text") {
    const { encoding } = format;
    return {
      subject: `Text that seems to be ${encoding}${encoding.startsWith("UTF-16") ? " without a BOM" : ""}`,
      advice: `Not shown. Convert a copy with iconv -f ${encoding} -t UTF-8, and read that.`,
    };
  }
  if (format.is === "binary") {
    const subject = format.what === null ? "A binary file" : `A binary file (${format.what})`;
    return { subject, advice: "Inspect it with a command." };
  }
  const { showImageFile } = await import("./image.ts");
  const { what, advice } = showImageFile(bytes, format.mediaType, context);
  return { subject: `${advice === null ? "An image" : "A binary file"} (${what})`, advice };
}

export async function describeNonText(
  format: NonTextFormat,
  bytes: FileBytes,
  hash: string,
  context: FileContext,
): Promise<string> {
  const { subject, advice } = await subjectAndAdvice(format, bytes, context);
  const ending = advice === null ? "" : `. ${advice}`;
  const whole = `[${subject}, ${counted(bytes.size, "byte")}, ${hash}${ending}]`;
  // All of it is ASCII, so characters are bytes.
  return whole.length <= context.limits.bytes
    ? whole
    : `[${subject}${ending}]`.slice(0, context.limits.bytes);
}
