// One connection to a server, from its handshake until it closes. It loads the SDK, so it is imported on first use.

import * as z from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { TIMED_OUT, waitAtMost } from "../../base/timeout.ts";
import type { WorkContext } from "../../core/tool.ts";
import { checkedArguments } from "../calls/arguments.ts";
import type { Catalog, DynamicTool } from "../calls/tool-source.ts";
import { collectCatalog } from "./catalog.ts";
import type { Channel } from "./channel.ts";
import { hasValidHeaders } from "./headers.ts";
import { RefusedRequest } from "./http-body.ts";
import { CONNECT_TIMEOUT_MS, LIST_TIMEOUT_MS, MAX_INSTRUCTIONS_LENGTH, NO_TIMEOUT_MS } from "./limits.ts";
import type { LoginContext } from "./oauth/tokens.ts";
import type { ServerPlan } from "./plan.ts";
import { reportResult } from "./result.ts";
import { Client, ProtocolError, SdkError, SdkErrorCode, UnsupportedProtocolVersionError } from "./sdk.ts";

const MAX_CAUSE_LENGTH = 1000;
const MAX_STDERR_LENGTH = 1000;

const MAX_TITLE_LENGTH = 100;

/** Results are parsed part by part elsewhere, so that one malformed part does not lose the rest. */
const AnyResult = z.looseObject({});

/** How a connection begins. Revision 2026-07-28 replaced `initialize` with `server/discover`. */
export type Handshake = "initialize" | "discover";

/** The server is there, and has refused this handshake. */
export class RefusedHandshake extends Error {}

export async function createChannel({ name, target }: ServerPlan, logins: LoginContext): Promise<Channel> {
  if (target.kind === "stdio") return new (await import("./stdio.ts")).StdioChannel(target);
  const [{ HttpChannel }, { Tokens }] = await Promise.all([import("./http.ts"), import("./oauth/tokens.ts")]);
  return new HttpChannel(
    target,
    "authorization" in target.headers ? null : new Tokens(name, target.url, logins),
  );
}

export class McpConnection {
  readonly #name: string;
  readonly #channel: Channel;
  readonly #mask: (text: string) => string;
  readonly #client = new Client({ name: manifest.name, version: manifest.version });
  /** The input schema of each tool, by name. */
  #listed = new Map<string, DynamicTool["inputSchema"]>();
  /** The `reject` of each request in flight. */
  readonly #pending = new Set<(error: Error) => void>();

  constructor(name: string, channel: Channel, mask: (text: string) => string) {
    this.#name = name;
    this.#channel = channel;
    this.#mask = mask;
    this.#client.onclose = () => {
      for (const reject of this.#pending) reject(this.#closedError());
    };
  }

  get isUsable(): boolean {
    return this.#channel.failure === null;
  }

  #closedError(): Error {
    return new Error(this.#channel.failure ?? "the connection was closed");
  }

  /**
   * If the channel closes first, this rejects with the channel's reason. The SDK's own error gives no reason, and
   * its code is one that servers use too.
   */
  #unlessClosed<Result>(request: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#pending.add(reject);
      request.then(resolve, reject).finally(() => this.#pending.delete(reject));
    });
  }

  async #request(send: (client: Client) => Promise<unknown>): Promise<unknown> {
    if (this.#client.transport === undefined) throw this.#closedError();
    return this.#unlessClosed(send(this.#client));
  }

  /** Whether arguments are repeated in HTTP headers. */
  get #mirrorsArguments(): boolean {
    return this.#client.getProtocolEra() === "modern" && this.#channel.hasPerRequestStream === true;
  }

  /** What the server says of itself, as JSON, so that it cannot pose as the engine's own text. Null if nothing new. */
  get introduction(): string | null {
    const shown = (text = "", length: number): string | undefined =>
      clip(this.#mask(text).trim(), length) || undefined;
    const info = this.#client.getServerVersion();
    const instructions = shown(this.#client.getInstructions(), MAX_INSTRUCTIONS_LENGTH);
    const name = shown(info?.name, MAX_TITLE_LENGTH);
    return (name && name !== this.#name) || instructions
      ? JSON.stringify({ name, title: shown(info?.title, MAX_TITLE_LENGTH), instructions })
      : null;
  }

  get hasInstructions(): boolean {
    return Boolean(this.#client.getInstructions()?.trim());
  }

  /** Secrets are masked before the text is cut, since half of a secret would not be recognized. */
  #failure(what: string, error: unknown, advice = ""): Error {
    const { stderr } = this.#channel;
    const code = error instanceof ProtocolError ? `MCP error ${error.code}: ` : "";
    const cause = clip(oneLine(this.#mask(code + messageOf(error))), MAX_CAUSE_LENGTH);
    const stderrTail = this.#mask(stderr).trim().slice(-MAX_STDERR_LENGTH).toWellFormed();
    const quoted = stderrTail && ` The end of its stderr: ${JSON.stringify(stderrTail)}`;
    return new Error(`The server ${this.#name} ${what}: ${cause}.${advice}${quoted}`);
  }

  async open(handshake: Handshake): Promise<void> {
    this.#client.setVersionNegotiation({
      mode: handshake === "initialize" ? "legacy" : { pin: "2026-07-28" },
    });
    // The protocol forbids cancelling the handshake, so on a timeout the channel is closed instead.
    try {
      const connecting = this.#client.connect(this.#channel, { timeout: NO_TIMEOUT_MS });
      if ((await waitAtMost(CONNECT_TIMEOUT_MS, this.#unlessClosed(connecting))) === TIMED_OUT)
        throw new Error(`it gave no answer in ${CONNECT_TIMEOUT_MS / 1000} s`);
    } catch (error) {
      await this.#channel.close();
      const failure = this.#failure("did not start", error);
      const isRefusal = error instanceof ProtocolError || error instanceof RefusedRequest;
      // In answer to `server/discover`, this one names the revisions that it speaks, which the user should read.
      const isFinal = handshake === "discover" && error instanceof UnsupportedProtocolVersionError;
      throw (isRefusal || handshake === "discover") && !isFinal
        ? new RefusedHandshake(failure.message)
        : failure;
    }
  }

  async list(): Promise<Catalog> {
    if (!this.#client.getServerCapabilities()?.tools) return { tools: [], notes: [] };
    const deadline = performance.now() + LIST_TIMEOUT_MS;
    // The SDK's listTools would refuse the whole list for one bad schema.
    const fetchPage = (cursor: string | undefined): Promise<unknown> =>
      this.#request((client) =>
        client.request({ method: "tools/list", params: { cursor } }, AnyResult, {
          timeout: Math.max(1, deadline - performance.now()),
        }),
      );
    const isUsable = (tool: DynamicTool): boolean =>
      !this.#mirrorsArguments || hasValidHeaders(tool.inputSchema);
    try {
      const catalog = await collectCatalog(this.#name, fetchPage, isUsable);
      this.#listed = new Map(catalog.tools.map(({ name, inputSchema }) => [name, inputSchema]));
      return catalog;
    } catch (error) {
      const timedOut = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      throw this.#failure(
        "did not list its tools",
        timedOut ? `it took over ${LIST_TIMEOUT_MS / 1000} s` : error,
      );
    }
  }

  /** A server's tools may change, so an unknown name causes a new listing. */
  async offers(tool: string): Promise<boolean> {
    if (!this.#listed.has(tool)) await this.list();
    return this.#listed.has(tool);
  }

  async call(name: string, given: Record<string, unknown>, context: WorkContext): Promise<void> {
    const { signal } = context;
    const schema = this.#listed.get(name) ?? {};
    const params = { name, arguments: checkedArguments({ schema, readOnly: false }, given, context) };
    const options = { signal, timeout: NO_TIMEOUT_MS };
    const toolDefinition = { name, inputSchema: { ...schema, type: "object" as const } };
    const send = (client: Client): Promise<unknown> =>
      this.#mirrorsArguments
        ? client.callTool(params, { ...options, toolDefinition })
        : client.request({ method: "tools/call", params }, AnyResult, options);
    const result = await this.#request(send).catch((error: unknown) => {
      if (signal.aborted) throw new Error("The call was stopped, and the server was told to cancel it.");
      const advice = " The call may have taken effect, and was not repeated. The next call connects again.";
      throw this.#failure("failed the call", error, this.isUsable ? "" : advice);
    });
    reportResult(result, context);
  }
}
