// Reports a tool's result. Each part is read alone, so that an odd one does not lose the rest.
import { imageSize } from "image-size";
import * as z from "zod";
import type { MediaType } from "../../model/session/facts.ts";
import { clip, oneLine } from "../text.ts";
import type { ToolImage, WorkContext } from "../tools/tool.ts";

const label = z
  .string()
  .transform((text) => clip(oneLine(text), 2000))
  .catch("unnamed");

const Resource = z.object({
  uri: label,
  mimeType: label,
  text: z.string().optional(),
  blob: z.string().optional(),
});

const Part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("image"), data: z.string() }),
  z.object({ type: z.literal("audio"), data: z.string(), mimeType: label }),
  z.object({ type: z.literal("resource_link"), uri: label, name: label }),
  z.object({ type: z.literal("resource"), resource: Resource }),
]);
type Part = z.infer<typeof Part>;

const Result = z.object({
  content: z.array(Part.nullable().catch(null)).catch([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().catch(false),
});

/** Only these bytes reach the image parser. A provider refuses an image whose stated type is wrong. */
const SIGNATURES: readonly [MediaType, RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

function imageIn(data: string): ToolImage | null {
  const bytes = Buffer.from(data, "base64");
  const [media_type] = SIGNATURES.find(([, signature]) => signature.test(bytes.toString("hex", 0, 12))) ?? [];
  if (media_type === undefined) return null;
  try {
    const { width, height } = imageSize(bytes);
    return { media_type, width, height, bytes: bytes.length, base64: bytes.toString("base64") };
  } catch {
    return null;
  }
}

function showImage(data: string, context: WorkContext): string {
  const image = imageIn(data);
  if (image === null) return "[An image that is not shown, as it is no PNG, JPEG, GIF or WebP.]";
  const facts = `${image.media_type}, ${image.width}x${image.height}, ${image.bytes} bytes`;
  return context.image(image)
    ? `[Image: ${facts}.]`
    : `[An image that is not shown, as it is too large or one too many: ${facts}.]`;
}

function notShown(what: string, mimeType: string, base64: string): string {
  return `[${what}, not shown: ${mimeType}, ${Buffer.byteLength(base64, "base64")} bytes.]`;
}

function textOf(part: Part | null, context: WorkContext): string {
  switch (part?.type) {
    case "text":
      return part.text;
    case "image":
      return showImage(part.data, context);
    case "audio":
      return notShown("Audio", part.mimeType, part.data);
    case "resource_link":
      return `[Link to the resource ${part.name}: ${part.uri}]`;
    case "resource": {
      const { uri, mimeType, text, blob = "" } = part.resource;
      if (text !== undefined) return `[Resource ${uri}]\n${text}`;
      return mimeType.startsWith("image/")
        ? showImage(blob, context)
        : notShown(`Resource ${uri}`, mimeType, blob);
    }
    default:
      return "[Content of an unknown kind, not shown.]";
  }
}

export function reportResult(result: unknown, context: WorkContext): void {
  const { content, structuredContent, isError } = Result.parse(result);
  const texts = content.map((part) => textOf(part, context));
  const hasText = content.some((part) => part?.type === "text" && part.text.trim() !== "");
  if (!hasText && structuredContent != null) texts.push(JSON.stringify(structuredContent));
  context.output(texts.join("\n"));
  if (isError) throw new Error("The tool reported a failure.");
}
