// Reports a tool's result. Each part is parsed separately, so a malformed one does not lose the rest.
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { parseJson } from "../../base/parse-json.ts";
import { isLayer } from "../../base/settings/check.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { WorkContext } from "../../core/tool.ts";
import { showImage } from "../files/read/image.ts";

/** A shorter text costs less to repeat than to refer to. */
const SHORTEST_REPEAT = 64;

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

function payloadOf(part: Part | null): string | undefined {
  if (part === null || part.type === "resource_link") return undefined;
  if (part.type === "resource") return part.resource.text ?? part.resource.blob;
  return part.type === "text" ? part.text : part.data;
}

/** Servers are asked to repeat their data as text, and SDKs wrap a bare value in an object with one key. */
function isRepeated(data: unknown, payloads: readonly string[]): boolean {
  const values = isLayer(data) && Object.keys(data).length === 1 ? Object.values(data) : [];
  const isWrapped = isLayer(data) && ("result" in data || "content" in data);
  const forms = isWrapped ? [data, ...values] : [data];
  return payloads.some((text) =>
    forms.some((form) => form === text || isDeepStrictEqual(form, parseJson(text))),
  );
}

/** The structured content, without the texts and images that the other parts have given. Null if nothing is left. */
function structuredText(data: unknown, content: readonly (Part | null)[]): string | null {
  const payloads = content.flatMap((part) => payloadOf(part) ?? []);
  const long = new Set(payloads.filter((payload) => payload.length >= SHORTEST_REPEAT));
  const isGiven = (value: unknown): boolean =>
    typeof value === "string" && long.has(value.replace(/^data:[^,]{0,100};base64,/, ""));
  try {
    if (data == null || isRepeated(data, payloads)) return null;
    return JSON.stringify(data, (_, value: unknown) => (isGiven(value) ? "[given above]" : value));
  } catch {
    return "[Structured content that is nested too deeply, not shown.]";
  }
}

export function reportResult(result: unknown, context: WorkContext): void {
  const { content, structuredContent, isError } = Result.parse(result);
  const texts = content.map((part) => textOf(part, context));
  const structured = structuredText(structuredContent, content);
  if (structured !== null) texts.push(structured);
  context.output(texts.join("\n"));
  if (isError) throw new Error("The tool reported a failure.");
}
