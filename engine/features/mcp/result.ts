// Reports a tool's result. Each part is parsed separately, so a malformed one does not lose the rest.
import * as z from "zod";
import { clip, oneLine } from "../../base/text.ts";
import type { WorkContext } from "../../core/tool.ts";
import { showImage } from "../files/read/image.ts";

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

function describeImage(base64: string, context: WorkContext): string {
  const description = showImage(Buffer.from(base64, "base64"), context);
  return description ?? "[An image that is not shown, as it is no PNG, JPEG, GIF or WebP.]";
}

function notShown(what: string, mimeType: string, base64: string): string {
  return `[${what}, not shown: ${mimeType}, ${Buffer.byteLength(base64, "base64")} bytes.]`;
}

function textOf(part: Part | null, context: WorkContext): string {
  switch (part?.type) {
    case "text":
      return part.text;
    case "image":
      return describeImage(part.data, context);
    case "audio":
      return notShown("Audio", part.mimeType, part.data);
    case "resource_link":
      return `[Link to the resource ${part.name}: ${part.uri}]`;
    case "resource": {
      const { uri, mimeType, text, blob = "" } = part.resource;
      if (text !== undefined) return `[Resource ${uri}]\n${text}`;
      return mimeType.startsWith("image/")
        ? describeImage(blob, context)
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
