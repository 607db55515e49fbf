// One layer of the `network` setting, and the reading of its patterns.
import * as z from "zod";
import type { HostLabels, HostPattern } from "../../../model/permissions/network.ts";

interface UrlPattern {
  host: HostPattern;
  /** Null for a pattern that names only a host. */
  prefix: URL | null;
}

/** These are a host as `URL` writes it: in lower case, in Punycode, and an address in its one spelling. */
const NAME = /^[\w-]+(\.[\w-]+)*\.?$/;
const IPV6 = /^\[[\da-f:.]+\]$/i;
const IPV4 = /^[\d.]+$/;

/** Null unless it is http or https, with a well-formed host. */
export function parseWebUrl(text: string, base?: URL): URL | null {
  if (!URL.canParse(text, base?.href)) return null;
  const url = new URL(text, base);
  const isWeb = url.protocol === "http:" || url.protocol === "https:";
  return isWeb && (NAME.test(url.hostname) || IPV6.test(url.hostname)) ? url : null;
}

export function labelsOf(url: URL): HostLabels {
  return url.hostname.replace(/\.$/, "").split(".").reverse();
}

function parsePrefix(text: string): UrlPattern | null {
  const prefix = parseWebUrl(text);
  // A star would be taken literally, and the others are never sent, so the pattern would match nothing.
  if (prefix === null || /[*#]/.test(text) || prefix.username !== "" || prefix.password !== "") return null;
  return { host: { labels: labelsOf(prefix), withSubdomains: false }, prefix };
}

function parseHost(text: string): UrlPattern | null {
  const withSubdomains = text.startsWith("*.");
  const name = withSubdomains ? text.slice(2) : text;
  const url = /[/\\?#@:]/.test(name) && !IPV6.test(name) ? null : parseWebUrl(`http://${name}`);
  if (url === null) return null;
  if (withSubdomains && (IPV4.test(url.hostname) || IPV6.test(url.hostname))) return null;
  return { host: { labels: labelsOf(url), withSubdomains }, prefix: null };
}

export function parsePattern(text: string): UrlPattern | null {
  if (text === "*") return { host: { labels: [], withSubdomains: true }, prefix: null };
  return text.includes("://") ? parsePrefix(text) : parseHost(text);
}

const patterns = z
  .array(z.string().refine((text) => parsePattern(text) !== null))
  .describe(
    'a list of hosts ("example.com"), wildcards ("*.example.com") or, for a port or a path, ' +
      'URL prefixes without a * ("https://example.com/v1/")',
  );

export const NetworkLayer = z.strictObject({ allowed: patterns.default([]), blocked: patterns.default([]) });
export type NetworkLayer = z.output<typeof NetworkLayer>;
