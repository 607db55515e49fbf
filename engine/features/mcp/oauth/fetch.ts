// The requests of a sign-in and a refresh. A server chooses their URLs, so each is checked, and bounded.
import { Agent, type Dispatcher, ProxyAgent, request } from "undici";
import { proxyFor } from "../../../adapters/providers/http/proxy.ts";
import { readText } from "../http-body.ts";
import { OAUTH_REQUEST_MS } from "../limits.ts";
import type { FetchLike } from "../sdk.ts";

const WITHOUT_BODY = [204, 205, 304];

export function dispatcherFor(proxy: URL | null): Dispatcher {
  return proxy === null ? new Agent() : new ProxyAgent({ uri: proxy.href, proxyTunnel: false });
}

function isLoopback({ hostname }: URL): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Tokens travel only over TLS, unless the server and this URL are both on this machine. */
export function checkSecure(url: URL, server: URL): void {
  const isLocal = isLoopback(url) && isLoopback(server);
  if (url.protocol !== "https:" && !(isLocal && url.protocol === "http:"))
    throw new Error(`signing in needs https, and ${url.protocol}//${url.host} does not use it`);
}

/** It follows no redirect. The SDK follows those that stay within an origin. */
export function oauthFetch(server: URL, env: NodeJS.ProcessEnv): FetchLike {
  return async (address, init = {}) => {
    const url = new URL(address);
    checkSecure(url, server);
    const dispatcher = dispatcherFor(proxyFor(url, env));
    try {
      const {
        statusCode: status,
        headers,
        body,
      } = await request(url, {
        method: init.method ?? "GET",
        headers: Object.fromEntries(new Headers(init.headers)),
        body: init.body == null ? null : String(init.body),
        signal: AbortSignal.timeout(OAUTH_REQUEST_MS),
        dispatcher,
      });
      const text = await readText(body);
      const fields = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
      return new Response(WITHOUT_BODY.includes(status) ? null : text, { status, headers: fields });
    } finally {
      await dispatcher.destroy();
    }
  };
}
