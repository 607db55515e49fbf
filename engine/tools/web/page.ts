// Fetches a URL and tells the model what is there.
import { STATUS_CODES } from "node:http";
import { MediaType } from "../../../model/session/facts.ts";
import { clip, counted } from "../../text.ts";
import { withinTime } from "../../time-limit.ts";
import type { ToolImage, WorkContext } from "../tool.ts";
import { type Content, contentOf } from "./content.ts";
import { type Download, download, shown } from "./download.ts";
import type { Wire } from "./wire.ts";

const LIMITS = { maxBytes: 5 * 1024 * 1024, fetchMs: 30_000, convertMs: 3000 };
const ERROR_BODY_LENGTH = 2000;

type Context = Pick<WorkContext, "network" | "signal" | "output" | "diagnostic" | "image">;

async function imageIn(bytes: Buffer, ms: number): Promise<ToolImage | null> {
  const { imageSize } = await import("image-size");
  try {
    const size = withinTime(ms, () => imageSize(bytes));
    if (size === undefined) return null;
    // The bytes say what it is, as a provider refuses an image whose stated type is wrong.
    const media_type = MediaType.parse(`image/${size.type === "jpg" ? "jpeg" : size.type}`);
    const { width, height } = size;
    return { media_type, width, height, bytes: bytes.length, base64: bytes.toString("base64") };
  } catch {
    return null;
  }
}

async function textOf(content: Content, page: Download, context: Context, ms: number): Promise<string> {
  if (page.bytes.length === 0) return "[The body is empty.]";
  if (content.kind === "binary") {
    const size = `${page.end === "whole" ? "" : "at least "}${counted(page.bytes.length, "byte")}`;
    return `[Binary content of type ${clip(content.type, 100)}, ${size}, which cannot be shown.]`;
  }
  if (content.kind === "text") return content.text;

  const { markdownWithin, withoutMarkup } = await import("./html.ts");
  const markdown = markdownWithin(ms, content.text, page.url);
  if (markdown === undefined)
    context.diagnostic("The HTML was too complex to convert, so this is its bare text.");
  return (markdown ?? withoutMarkup(content.text)) || "[The page has no text. Its scripts were not run.]";
}

export async function fetchPage(url: string, context: Context, wire: Wire, limits = LIMITS): Promise<void> {
  const { network, signal } = context;
  const page = await download(url, { network, signal, wire }, limits);
  signal.throwIfAborted();
  const { status, end } = page;
  const content = contentOf(page.bytes, page.contentType);
  const text = await textOf(content, page, context, limits.convertMs);
  if (status < 200 || status > 299) {
    const answer = `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();
    throw new Error(`${shown(page.url)} answered ${answer}:\n${clip(text, ERROR_BODY_LENGTH)}`);
  }

  context.output(`[URL: ${page.url.href}]\n`);
  const image =
    content.kind === "binary" && end === "whole" ? await imageIn(page.bytes, limits.convertMs) : null;
  if (image === null) {
    context.output(text);
  } else {
    const verdict = context.image(image) ? "" : ", which is too large to show";
    context.output(`[An image of ${image.width}x${image.height} pixels, ${image.bytes} bytes${verdict}.]`);
  }

  if (end === "too_large")
    context.diagnostic(`Only the first ${limits.maxBytes} bytes of the body were read.`);
  if (typeof end === "object") {
    throw new Error(`The body broke off (${end.brokenBy}). Fetch it again if you need the rest.`);
  }
}
