// Follows a URL through its redirects to a body, with the network rules applied to every hop, and one deadline for all.
import { setMaxListeners } from "node:events";
import { checkedAddresses, type NetworkGuard } from "../../adapters/network/guard.ts";
import { get } from "../../adapters/network/request.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { parseWebUrl } from "../../base/settings/network.ts";
import { clip, oneLine } from "../../base/text.ts";
import { Refusal } from "../../core/tool.ts";
import { type Body, readBody } from "./body.ts";

const MAX_REDIRECTS = 10;
const MAX_URL_LENGTH = 8192;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Download extends Body {
  /** After the redirects. */
  url: URL;
  status: number;
  contentType: string;
}

export const displayUrl = (url: URL) => clip(url.href, 500);

/** `from` is the URL that redirected here. */
function parseTarget(text: string, from?: URL): URL {
  const refuse = (problem: string, fix: string) =>
    new Error(
      from ? `it redirects to a URL that ${problem}` : `Nothing was fetched, as the URL ${problem}. ${fix}`,
    );
  const url = parseWebUrl(text, from);
  if (url === null)
    throw refuse("is not a valid http or https URL", "Give one such as https://example.com/.");
  if (url.username !== "" || url.password !== "") throw refuse("holds credentials", "Leave them out.");
  url.hash = "";
  if (url.href.length > MAX_URL_LENGTH) throw refuse(`is over ${MAX_URL_LENGTH} characters`, "Shorten it.");
  return url;
}

/** A download, or the URL that it redirects to. */
async function visit(url: URL, guard: NetworkGuard, maxBytes: number): Promise<Download | URL> {
  const response = await get(url, await checkedAddresses(url, guard), guard);
  try {
    const status = response.statusCode ?? 0;
    const { location, "content-type": contentType = "" } = response.headers;
    if (REDIRECTS.includes(status) && location !== undefined) {
      // Node reads a header as Latin-1, and servers write UTF-8.
      return parseTarget(Buffer.from(location, "latin1").toString(), url);
    }
    return { url, status, contentType, ...(await readBody(response, maxBytes)) };
  } finally {
    response.destroy();
  }
}

function failureAt(url: URL, start: URL, error: unknown): Error {
  const subject = url === start ? displayUrl(url) : `${displayUrl(url)}, to which ${displayUrl(start)} led,`;
  if (error instanceof Refusal)
    return new Refusal(`${subject} was not fetched: ${error.message}`, error.barrier);
  const reason = codeOf(error) === "ENOTFOUND" ? "its host was not found" : oneLine(messageOf(error));
  return new Error(`${subject} could not be fetched: ${reason}. Check the URL, or use another source.`);
}

export async function download(
  text: string,
  guard: NetworkGuard,
  { maxBytes, fetchMs }: { maxBytes: number; fetchMs: number },
): Promise<Download> {
  const start = parseTarget(text);
  const stop = new AbortController();
  const { signal } = stop;
  // Each hop leaves a listener or two, and their number is limited.
  setMaxListeners(0, signal);
  const cancel = () => stop.abort("the call was cancelled");
  const deadline = setTimeout(() => stop.abort(`it took more than ${fetchMs / 1000} s`), fetchMs);
  guard.signal.addEventListener("abort", cancel);

  let url = start;
  try {
    guard.signal.throwIfAborted();
    for (let redirects = 0; ; redirects++) {
      const found = await visit(url, { ...guard, signal }, maxBytes);
      // A body without a Content-Length looks complete when this side closes the connection.
      if (!(found instanceof URL))
        return signal.aborted ? { ...found, end: { error: signal.reason } } : found;
      if (redirects === MAX_REDIRECTS) throw new Error(`it still redirects after ${MAX_REDIRECTS} redirects`);
      url = found;
    }
  } catch (error) {
    throw failureAt(url, start, signal.aborted ? signal.reason : error);
  } finally {
    clearTimeout(deadline);
    guard.signal.removeEventListener("abort", cancel);
  }
}
