// What a layer of the `network` setting says of a URL.
import { posix } from "node:path";
import { hostMatches, type NetworkMatch } from "../../../model/permissions/network.ts";
import { labelsOf, type NetworkLayer, parsePattern } from "../../base/settings/network.ts";

const ESCAPE = /%[\da-f]{2}/gi;
const characterOf = (escaped: string) => String.fromCharCode(Number.parseInt(escaped.slice(1), 16));

/** Changes only what RFC 3986 says makes no difference. */
function normalized(text: string): string {
  return text.replace(ESCAPE, (escaped) =>
    /[\w.~-]/.test(characterOf(escaped)) ? characterOf(escaped) : escaped.toUpperCase(),
  );
}

const decoded = (text: string) => text.replace(ESCAPE, characterOf);
const decodedTwice = (text: string) => decoded(decoded(text));

/** Servers differ in what they make of "%2F", "//", "\" and ";". These are the paths that they may see. */
function interpretationsOf(url: URL): string[] {
  return [normalized, decoded, decodedTwice].flatMap((decode) => {
    const path = decode(url.pathname);
    const merged = path.replace(/[/\\]+/g, "/");
    const bare = merged.replace(/;[^/]*/g, "");
    const paths = [path, merged, posix.normalize(merged), posix.normalize(bare)];
    return paths.map((variant) => variant + decode(url.search));
  });
}

function isSurelyUnder(prefix: URL, url: URL): boolean {
  if (prefix.protocol !== url.protocol || prefix.port !== url.port) return false;
  const interpretations = interpretationsOf(url);
  return interpretationsOf(prefix).every((start, index) => interpretations[index]?.startsWith(start));
}

function mayBeUnder(prefix: URL, url: URL): boolean {
  // Whoever blocks a page over https does not mean it to be fetched over http.
  const coversScheme = prefix.protocol === url.protocol || prefix.protocol === "https:";
  if (!coversScheme || prefix.port !== url.port) return false;
  const interpretations = interpretationsOf(url).map((variant) => variant.toLowerCase());
  return interpretationsOf(prefix).some((start, index) =>
    interpretations[index]?.startsWith(start.toLowerCase()),
  );
}

function matches(text: string, url: URL, isUnder: typeof mayBeUnder): boolean {
  const pattern = parsePattern(text);
  if (pattern === null)
    throw new Error(`The network setting has an invalid pattern: ${JSON.stringify(text)}`);
  return (
    hostMatches(pattern.host, labelsOf(url)) && (pattern.prefix === null || isUnder(pattern.prefix, url))
  );
}

/** An ambiguous URL is allowed only if every interpretation is, and blocked if any is. */
export function matchOf({ allowed, blocked }: NetworkLayer, url: URL): NetworkMatch {
  return {
    hasAllowList: allowed.length > 0,
    allowed: allowed.some((pattern) => matches(pattern, url, isSurelyUnder)),
    blocked: blocked.some((pattern) => matches(pattern, url, mayBeUnder)),
  };
}
