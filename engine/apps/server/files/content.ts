// A file's bytes as JSON carries them, and what the routes for files share.
import { isUtf8 } from "node:buffer";
import type { RouteConfig } from "@hono/zod-openapi";
import * as z from "zod";
import { badInput } from "../../../base/errors.ts";
import type { Api } from "../api.ts";

export const ContentEncoding = z.enum(["text", "base64"]);

export const FileContent = z.object({ content: z.string().nullish(), encoding: ContentEncoding.nullish() });
export type FileContent = z.infer<typeof FileContent>;

export const GrepRequest = z.object({
  pattern: z.string().min(1).max(16_384),
  path_pattern: z.string().max(1024).nullish(),
});
export type GrepRequest = z.infer<typeof GrepRequest>;

export function decodeFileContent({ content, encoding }: FileContent): Buffer {
  const text = content ?? "";
  if (encoding !== "base64") {
    if (text.isWellFormed()) return Buffer.from(text);
    throw badInput("content holds half of a surrogate pair; send whole characters, or base64");
  }
  // Node would skip whatever is not base64, and store the rest.
  const digits = text.replace(/\s/g, "").replace(/={1,2}$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1)
    throw badInput('content is not base64; correct it, or give the encoding "text"');
  return Buffer.from(digits, "base64");
}

export function encodeFileContent(bytes: Buffer): {
  content: string;
  encoding: z.infer<typeof ContentEncoding>;
} {
  const isText = isUtf8(bytes) && !bytes.includes(0);
  return isText
    ? { content: bytes.toString(), encoding: "text" }
    : { content: bytes.toString("base64"), encoding: "base64" };
}

/** OpenAPI cannot say that `{path}` holds slashes, so the route is documented as given and served as returned. */
export function atAnyDepth<Route extends RouteConfig>(api: Api, route: Route): Route {
  api.openAPIRegistry.registerPath(route);
  return { ...route, path: route.path.replace("{path}", ":path{[^]+}"), hide: true };
}
