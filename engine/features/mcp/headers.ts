// Since revision 2026-07-28, HTTP headers repeat parts of each request, so that a proxy can route it.
import { isLayer } from "../../base/settings/check.ts";
import { type JSONRPCMessage, PROTOCOL_VERSION_META_KEY } from "./sdk.ts";

const MIRROR = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const MIRRORED_TYPES: unknown[] = ["string", "integer", "boolean"];

function headerValue(text: string): string {
  const isPlain = /^[\x20-\x7e]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** Empty for a message of an older revision. */
export function routingHeaders(message: JSONRPCMessage): Record<string, string> {
  if (!("method" in message)) return {};
  const { method, params } = message;
  const version = params?._meta?.[PROTOCOL_VERSION_META_KEY];
  if (typeof version !== "string") return {};
  return {
    "mcp-protocol-version": version,
    "mcp-method": method,
    ...(typeof params?.name === "string" && { "mcp-name": headerValue(params.name) }),
  };
}

function mirroredProperties(schema: Record<string, unknown>): Record<string, unknown>[] {
  const properties = isLayer(schema.properties) ? Object.values(schema.properties).filter(isLayer) : [];
  return properties.flatMap((it) => [...(MIRROR in it ? [it] : []), ...mirroredProperties(it)]);
}

/** Whether each argument that a tool wants in a header can be sent in one. The SDK checks this only for whole lists. */
export function hasValidHeaders(schema: Record<string, unknown> | null): boolean {
  const declared = JSON.stringify(schema).split(`"${MIRROR}":`).length - 1;
  if (schema === null || declared === 0) return true;
  const names = mirroredProperties(schema).flatMap(({ type, [MIRROR]: name }) =>
    MIRRORED_TYPES.includes(type) && typeof name === "string" && HEADER_NAME.test(name)
      ? name.toLowerCase()
      : [],
  );
  return new Set(names).size === declared;
}
