// A server over streamable HTTP. With the SDK's own transport, a message has no size limit, and a call whose
// stream is lost waits for ever.
import { setTimeout as sleep } from "node:timers/promises";
import { type Dispatcher, request } from "undici";
import { codeOf, messageOf } from "../../base/errors.ts";
import { type Channel, parseMessage } from "./channel.ts";
import { routingHeaders } from "./headers.ts";
import { BadResponse, RefusedRequest, type ResumePoint, readEvents, readText } from "./http-body.ts";
import { dispatcherFor } from "./oauth/fetch.ts";
import type { Tokens } from "./oauth/tokens.ts";
import type { HttpTarget } from "./plan.ts";
import type { JSONRPCMessage, RequestId, TransportSendOptions } from "./sdk.ts";

const MAX_REDIRECTS = 5;
const MAX_EXCHANGES = 256;
const RETRY_MS = { least: 100, most: 30_000 };
/** Time to deliver a last cancellation, and to tell the server that its session has ended. */
const SHUTDOWN_GRACE_MS = 1000;

type Response = Dispatcher.ResponseData;

interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  signal: AbortSignal;
  headers?: Record<string, string>;
  body?: string;
}

interface Exchange {
  /** The id of its JSON-RPC request. A notification has none. */
  id: RequestId | undefined;
  stop: AbortController;
  done: Promise<void>;
}

export class HttpChannel implements Channel {
  onmessage?: Channel["onmessage"];
  onclose?: () => void;
  failure: string | null = null;
  readonly stderr = "";
  /** Since revision 2026-07-28, a request is cancelled by closing its stream. */
  readonly hasPerRequestStream = true;
  readonly #target: HttpTarget;
  /** Null if the settings give an Authorization of their own. */
  readonly #tokens: Tokens | null;
  readonly #agent: Dispatcher;
  readonly #exchanges = new Set<Exchange>();
  readonly #sessionHeaders: { "mcp-session-id"?: string; "mcp-protocol-version"?: string } = {};
  #ending: Promise<void> | undefined;

  constructor(target: HttpTarget, tokens: Tokens | null) {
    this.#tokens = tokens;
    this.#target = target;
    this.#agent = dispatcherFor(target.proxy);
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.#sessionHeaders["mcp-protocol-version"] = version;
  }

  /** For a request, it resolves once the answer is delivered, so that a lost answer fails the request. */
  async send(message: JSONRPCMessage, { headers, requestSignal }: TransportSendOptions = {}): Promise<void> {
    if (this.#exchanges.size >= MAX_EXCHANGES) throw new Error(`${MAX_EXCHANGES} requests to it are open`);
    if ("method" in message && message.method === "notifications/cancelled") {
      for (const { id, stop } of this.#exchanges) if (id === message.params?.requestId) stop.abort();
    }
    const id = "method" in message && "id" in message ? message.id : undefined;
    const stop = new AbortController();
    requestSignal?.addEventListener("abort", () => stop.abort());
    const exchange = { id, stop, done: this.#post(message, id, stop.signal, headers) };
    this.#exchanges.add(exchange);
    try {
      await exchange.done;
    } catch (error) {
      if (error instanceof BadResponse || stop.signal.aborted) throw error;
      this.failure ??= `the connection to ${this.#target.url.origin} failed (${codeOf(error) ?? messageOf(error)})`;
      throw new Error(this.failure);
    } finally {
      this.#exchanges.delete(exchange);
      // A failed channel stays open until its calls in flight have ended. New calls use a new channel.
      if (this.failure !== null && this.#exchanges.size === 0) setImmediate(() => void this.close());
    }
  }

  async #post(
    message: JSONRPCMessage,
    id: RequestId | undefined,
    signal: AbortSignal,
    mirrored: Readonly<Record<string, string>> = {},
  ): Promise<void> {
    const headers = { ...mirrored, ...routingHeaders(message), "content-type": "application/json" };
    let response = await this.#request({ method: "POST", signal, headers, body: JSON.stringify(message) });
    if (id === undefined) return void response.body.dump().catch(() => {});

    // A server may close a stream and continue working. Resuming the stream does not repeat the call.
    const resumePoint: ResumePoint = { lastEventId: null, retryMs: RETRY_MS.least };
    while (!(await this.#deliversAnswer(response, id, resumePoint))) {
      if (resumePoint.lastEventId === null) throw new Error("its response ended without an answer");
      await sleep(Math.min(Math.max(resumePoint.retryMs, RETRY_MS.least), RETRY_MS.most), null, { signal });
      response = await this.#request({
        method: "GET",
        signal,
        headers: { "last-event-id": resumePoint.lastEventId },
      });
    }
  }

  async #deliversAnswer(
    { headers, body }: Response,
    id: RequestId,
    resumePoint: ResumePoint,
  ): Promise<boolean> {
    const isStream = /^text\/event-stream/i.test(String(headers["content-type"]));
    try {
      for await (const text of isStream ? readEvents(body, resumePoint) : [await readText(body)]) {
        const message = parseMessage(text);
        if (message === null) continue;
        this.onmessage?.(message);
        if (!("method" in message) && String(message.id) === String(id)) return true;
      }
    } catch (error) {
      if (error instanceof BadResponse || resumePoint.lastEventId === null) throw error;
    }
    if (!isStream) throw new BadResponse("its response is no MCP answer; the url may be wrong");
    return false;
  }

  #send(outgoing: HttpRequest, url: URL, token: string | undefined): Promise<Response> {
    const headers = {
      ...this.#target.headers,
      ...(token !== undefined && { authorization: `Bearer ${token}` }),
      ...this.#sessionHeaders,
      accept: "application/json, text/event-stream",
      ...outgoing.headers,
    };
    const noTimeouts = { headersTimeout: 0, bodyTimeout: 0 };
    return request(url, { ...outgoing, ...noTimeouts, headers, dispatcher: this.#agent });
  }

  /** A request that gets a 401 has not been acted on, so it is sent once more with a new token. */
  async #sendSignedIn(outgoing: HttpRequest, url: URL): Promise<Response> {
    const token = await this.#tokens?.current();
    const response = await this.#send(outgoing, url, token);
    const renewed = response.statusCode === 401 ? await this.#tokens?.replace(token) : undefined;
    if (renewed === undefined) return response;
    void response.body.dump().catch(() => {});
    return this.#send(outgoing, url, renewed);
  }

  async #request(outgoing: HttpRequest, url = this.#target.url, redirects = 0): Promise<Response> {
    const response = await this.#sendSignedIn(outgoing, url);
    const { statusCode: status, headers: responseHeaders } = response;
    if (status < 300) {
      const session = responseHeaders["mcp-session-id"];
      if (typeof session === "string") this.#sessionHeaders["mcp-session-id"] ??= session;
      return response;
    }

    const text = await readText(response.body);
    if (status < 400) {
      const next = URL.parse(String(responseHeaders.location), url.href);
      if (next?.origin !== url.origin)
        throw new BadResponse(`it redirects to another origin, ${next?.origin}, which is not followed`);
      if ((status === 307 || status === 308) && redirects < MAX_REDIRECTS)
        return this.#request(outgoing, next, redirects + 1);
    }
    // 404 is how a server should say that it has forgotten a session, and 400 is how many do.
    if ((status === 404 || status === 400) && this.#sessionHeaders["mcp-session-id"] !== undefined)
      this.failure ??= `it has ended the connection's session (HTTP ${status})`;
    const challenge = responseHeaders["www-authenticate"];
    // Without a challenge, a server that is sent headers has more likely refused a key in one of them.
    const maySignIn = challenge !== undefined || Object.keys(this.#target.headers).length === 0;
    const advice = maySignIn && this.#tokens?.advice(status, challenge);
    const answer = `it answered HTTP ${status} ${text}`.trim();
    if (advice) throw new BadResponse(`${advice}; ${answer}`);
    throw status >= 400 && status < 500 && status !== 401
      ? new RefusedRequest(answer)
      : new BadResponse(answer);
  }

  close(): Promise<void> {
    return this.end(AbortSignal.abort());
  }

  end(force: AbortSignal): Promise<void> {
    this.#ending ??= this.#shutDown(force).then(() => this.onclose?.());
    return this.#ending;
  }

  async #shutDown(force: AbortSignal): Promise<void> {
    this.failure ??= "the connection was closed";
    const abortAll = (): void => {
      for (const { stop } of this.#exchanges) stop.abort();
    };
    if (!force.aborted) {
      const signal = AbortSignal.timeout(SHUTDOWN_GRACE_MS);
      signal.addEventListener("abort", abortAll);
      await Promise.allSettled([...this.#exchanges].map(({ done }) => done));
      if (this.#sessionHeaders["mcp-session-id"] !== undefined)
        await this.#request({ method: "DELETE", signal }).catch(() => {});
    }
    abortAll();
    await this.#agent.destroy();
  }
}
