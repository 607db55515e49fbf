// Detects a body's type and encoding from its header and its first bytes, and decodes its text.
import { isUtf8 } from "node:buffer";
import { MIMEType } from "node:util";

const SNIFFED_BYTES = 4096;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|javascript)$/;
const BINARY_TYPE = /^(image|audio|video|font)\/|^application\/pdf$/;
const HTML_TYPES = ["text/html", "application/xhtml+xml"];
const HTML_START = /^\s*<(!doctype html|html|head|body)\b/i;
const META_CHARSET = /<meta\s[^>]*?charset\s*=\s*["']?([\w-]+)/i;
const XML_CHARSET = /^<\?xml\s[^>]*?encoding\s*=\s*["']([\w-]+)/;
const BYTE_ORDER_MARKS = { "utf-8": "\xef\xbb\xbf", "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff" };

export type PageContent = { type: string } & ({ kind: "html" | "text"; text: string } | { kind: "binary" });

function parseType(header: string): MIMEType | null {
  try {
    return new MIMEType(header);
  } catch {
    return null;
  }
}

/** Undefined for a label that names no encoding. */
function encodingNamed(label: string | null | undefined): string | undefined {
  try {
    return label ? new TextDecoder(label).encoding : undefined;
  } catch {
    return undefined;
  }
}

function encodingDeclaredIn(start: string, isHtml: boolean): string | undefined {
  const declaration = XML_CHARSET.exec(start) ?? (isHtml ? META_CHARSET.exec(start) : null);
  const encoding = encodingNamed(declaration?.[1]);
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return encoding?.startsWith("utf-16") ? undefined : encoding;
}

/** Source code is often served as application/octet-stream. The last line may have been cut. */
function looksLikeText(bytes: Buffer): boolean {
  return !bytes.includes(0) && isUtf8(bytes.subarray(0, bytes.lastIndexOf("\n") + 1 || undefined));
}

export function decodeContent(bytes: Buffer, contentType: string): PageContent {
  const mime = parseType(contentType);
  const type = mime?.essence ?? "unknown";
  const start = bytes.toString("latin1", 0, SNIFFED_BYTES);
  const isHtml = mime === null ? HTML_START.test(start) : HTML_TYPES.includes(type);
  const fromBom = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => start.startsWith(mark))?.[0];
  const encoding =
    fromBom ?? encodingNamed(mime?.params.get("charset")) ?? encodingDeclaredIn(start, isHtml) ?? "utf-8";

  const isText = isHtml || TEXT_TYPE.test(type) || (!BINARY_TYPE.test(type) && looksLikeText(bytes));
  if (!isText || (start.includes("\0") && !encoding.startsWith("utf-16"))) return { type, kind: "binary" };
  // As a stream, a character that the byte cap split is dropped, and Node 20 reads windows-1252 correctly.
  const text = new TextDecoder(encoding).decode(bytes, { stream: true });
  return { type, kind: isHtml ? "html" : "text", text };
}
