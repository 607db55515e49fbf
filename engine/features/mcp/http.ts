// A server over streamable HTTP. With the SDK's own transport, a message has no bound, and a call whose
// stream is lost waits for ever.
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/sdk/types.js";
import { Agent, type Dispatcher, ProxyAgent, request } from "undici";
import { codeOf, messageOf } from "../../base/errors.ts";
import { type Channel, messageIn } from "./channel.ts";
import { BadResponse, type Bookmark, eventTexts, wholeText } from "./http-body.ts";
import type { Address } from "./plan.ts";

const MAX_REDIRECTS = 5;
const MAX_EXCHANGES = 256;
const RETRY_MS = { least: 100, most: 30_000 };
/** For a last cancellation to arrive, and for the server to be told that its session is over. */
const PARTING_MS = 1000;

type Response = Dispatcher.ResponseData;

interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  signal: AbortSignal;
  headers?: Record<string, string>;
  body?: string;
}

interface Exchange {
  /** Of the request that it carries, if it carries one. */
  id: RequestId | undefined;
  stop: AbortController;
  done: Promise<void>;
}

export class HttpChannel implements Channel {
  onmessage?: Channel["onmessage"];
  onclose?: () => void;
  fault: string | null = null;
  readonly stderr = "";
  readonly #address: Address;
  readonly #agent: Dispatcher;
  readonly #exchanges = new Set<Exchange>();
  readonly #sessionHeaders: { "mcp-session-id"?: string; "mcp-protocol-version"?: string } = {};
  #ending: Promise<void> | undefined;

  constructor(address: Address) {
    const { proxy } = address;
    this.#address = address;
    this.#agent = proxy === null ? new Agent() : new ProxyAgent({ uri: proxy.href, proxyTunnel: false });
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.#sessionHeaders["mcp-protocol-version"] = version;
  }

  /** For a request, it resolves once the answer is delivered, so that a lost answer fails the request. */
  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#exchanges.size >= MAX_EXCHANGES) throw new Error(`${MAX_EXCHANGES} requests to it are open`);
    if ("method" in message && message.method === "notifications/cancelled") {
      for (const { id, stop } of this.#exchanges) if (id === message.params?.requestId) stop.abort();
    }
    const id = "method" in message && "id" in message ? message.id : undefined;
    const stop = new AbortController();
    const exchange = { id, stop, done: this.#post(message, id, stop.signal) };
    this.#exchanges.add(exchange);
    try {
      await exchange.done;
    } catch (error) {
      if (error instanceof BadResponse || stop.signal.aborted) throw error;
      this.fault ??= `the connection to ${this.#address.url.origin} failed (${codeOf(error) ?? messageOf(error)})`;
      throw new Error(this.fault);
    } finally {
      this.#exchanges.delete(exchange);
      // Calls that are still being answered keep a faulty channel open, and new ones get another.
      if (this.fault !== null && this.#exchanges.size === 0) setImmediate(() => void this.close());
    }
  }

  async #post(message: JSONRPCMessage, id: RequestId | undefined, signal: AbortSignal): Promise<void> {
    const headers = { "content-type": "application/json" };
    let response = await this.#ask({ method: "POST", signal, headers, body: JSON.stringify(message) });
    if (id === undefined) return void response.body.dump().catch(() => {});

    // A server may close a stream and go on working. Taking the stream up again repeats nothing.
    const bookmark: Bookmark = { lastEventId: null, retryMs: RETRY_MS.least };
    while (!(await this.#deliversAnswer(response, id, bookmark))) {
      if (bookmark.lastEventId === null) throw new Error("its response ended without an answer");
      await sleep(Math.min(Math.max(bookmark.retryMs, RETRY_MS.least), RETRY_MS.most), null, { signal });
      response = await this.#ask({
        method: "GET",
        signal,
        headers: { "last-event-id": bookmark.lastEventId },
      });
    }
  }

  async #deliversAnswer({ headers, body }: Response, id: RequestId, bookmark: Bookmark): Promise<boolean> {
    const isStream = /^text\/event-stream/i.test(String(headers["content-type"]));
    try {
      for await (const text of isStream ? eventTexts(body, bookmark) : [await wholeText(body)]) {
        const message = messageIn(text);
        if (message === null) continue;
        this.onmessage?.(message);
        if (!("method" in message) && String(message.id) === String(id)) return true;
      }
    } catch (error) {
      if (error instanceof BadResponse || bookmark.lastEventId === null) throw error;
    }
    if (!isStream) throw new BadResponse("its response is no MCP answer; the url may be wrong");
    return false;
  }

  async #ask(outgoing: HttpRequest, url = this.#address.url, redirects = 0): Promise<Response> {
    const headers = {
      ...this.#address.headers,
      ...this.#sessionHeaders,
      accept: "application/json, text/event-stream",
      ...outgoing.headers,
    };
    const unhurried = { headersTimeout: 0, bodyTimeout: 0 };
    const response = await request(url, { ...outgoing, ...unhurried, headers, dispatcher: this.#agent });
    const { statusCode: status, headers: answered } = response;
    if (status < 300) {
      const session = answered["mcp-session-id"];
      if (typeof session === "string") this.#sessionHeaders["mcp-session-id"] ??= session;
      return response;
    }

    const text = await wholeText(response.body);
    if (status < 400) {
      const next = URL.parse(String(answered.location), url.href);
      if (next?.origin !== url.origin)
        throw new BadResponse(`it redirects to another origin, ${next?.origin}, which is not followed`);
      if ((status === 307 || status === 308) && redirects < MAX_REDIRECTS)
        return this.#ask(outgoing, next, redirects + 1);
    }
    // 404 is how a server should say that it has forgotten a session, and 400 is how many do.
    if ((status === 404 || status === 400) && this.#sessionHeaders["mcp-session-id"] !== undefined)
      this.fault ??= `it has ended the connection's session (HTTP ${status})`;
    throw new BadResponse(`it answered HTTP ${status} ${text}`.trim());
  }

  close(): Promise<void> {
    return this.end(AbortSignal.abort());
  }

  end(force: AbortSignal): Promise<void> {
    this.#ending ??= this.#part(force).then(() => this.onclose?.());
    return this.#ending;
  }

  async #part(force: AbortSignal): Promise<void> {
    this.fault ??= "the connection was closed";
    const abandon = (): void => {
      for (const { stop } of this.#exchanges) stop.abort();
    };
    if (!force.aborted) {
      const signal = AbortSignal.timeout(PARTING_MS);
      signal.addEventListener("abort", abandon);
      await Promise.allSettled([...this.#exchanges].map(({ done }) => done));
      if (this.#sessionHeaders["mcp-session-id"] !== undefined)
        await this.#ask({ method: "DELETE", signal }).catch(() => {});
    }
    abandon();
    await this.#agent.destroy();
  }
}
