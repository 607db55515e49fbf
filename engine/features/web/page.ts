// Fetches a URL and turns the response into the tool's output.

import { STATUS_CODES } from "node:http";
import type { Dialer } from "../../adapters/network/dialer.ts";
import type { NetworkLayer } from "../../base/settings/network.ts";
import { clip, counted } from "../../base/text.ts";
import type { WorkContext } from "../../core/tool.ts";
import { showImage } from "../files/read/image.ts";
import { decodeContent, type PageContent } from "./content.ts";
import { type Download, displayUrl, download } from "./download.ts";

const LIMITS = { maxBytes: 5 * 1024 * 1024, fetchMs: 30_000, convertMs: 3000 };
const ERROR_BODY_LENGTH = 2000;

type Context = Pick<WorkContext, "signal" | "output" | "diagnostic" | "image" | "laterImage"> & {
  network: readonly NetworkLayer[];
};

async function textOf(content: PageContent, page: Download, context: Context, ms: number): Promise<string> {
  if (page.bytes.length === 0) return "[The body is empty.]";
  if (content.kind === "binary") {
    const size = `${page.end === "whole" ? "" : "at least "}${counted(page.bytes.length, "byte")}`;
    return `[Binary content of type ${clip(content.type, 100)}, ${size}, which cannot be shown.]`;
  }
  if (content.kind === "text") return content.text;

  const { markdownWithin, stripMarkup } = await import("./html.ts");
  const markdown = markdownWithin(ms, content.text, page.url);
  if (markdown === undefined)
    context.diagnostic("The HTML was too complex to convert, so this is its bare text.");
  return (markdown ?? stripMarkup(content.text)) || "[The page has no text. Its scripts were not run.]";
}

export async function fetchPage(
  url: string,
  context: Context,
  dialer: Dialer,
  limits = LIMITS,
): Promise<void> {
  const { network, signal } = context;
  const page = await download(url, { network, signal, dialer }, limits);
  signal.throwIfAborted();
  const { status, end } = page;
  const content = decodeContent(page.bytes, page.contentType);
  const text = await textOf(content, page, context, limits.convertMs);
  if (status < 200 || status > 299) {
    const answer = `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();
    throw new Error(`${displayUrl(page.url)} answered ${answer}:\n${clip(text, ERROR_BODY_LENGTH)}`);
  }

  context.output(`[URL: ${page.url.href}]\n`);
  const image = content.kind === "binary" && end === "whole" ? showImage(page.bytes, context) : null;
  context.output(image ?? text);

  if (end === "too_large")
    context.diagnostic(`Only the first ${limits.maxBytes} bytes of the body were read.`);
  if (typeof end === "object") {
    throw new Error(`The body was cut short (${end.error}). Fetch it again if you need the rest.`);
  }
}
