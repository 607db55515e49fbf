// One connection to a server, from its handshake until it closes. It loads the SDK, so it is imported on first use.

import manifest from "../../../package.json" with { type: "json" };
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { TIMED_OUT, waitAtMost } from "../../base/timeout.ts";
import type { WorkContext } from "../../core/tool.ts";
import { checkedArguments } from "../calls/arguments.ts";
import type { Catalog, DynamicTool } from "../calls/tool-source.ts";
import { collectCatalog } from "./catalog.ts";
import type { Channel } from "./channel.ts";
import { CONNECT_TIMEOUT_MS, LIST_TIMEOUT_MS, NO_TIMEOUT_MS } from "./limits.ts";
import type { ServerPlan } from "./plan.ts";
import { reportResult } from "./result.ts";
import { Client, ErrorCode, McpError, ResultSchema } from "./sdk.ts";

const MAX_CAUSE_LENGTH = 1000;
const MAX_STDERR_LENGTH = 1000;

export async function createChannel({ target }: ServerPlan): Promise<Channel> {
  return target.kind === "stdio"
    ? new (await import("./stdio.ts")).StdioChannel(target)
    : new (await import("./http.ts")).HttpChannel(target);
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

  async #request(request: Parameters<Client["request"]>[0], options: Parameters<Client["request"]>[2]) {
    if (this.#client.transport === undefined) throw this.#closedError();
    return this.#unlessClosed(this.#client.request(request, ResultSchema, options));
  }

  /** Secrets are masked before the text is cut, since half of a secret would not be recognized. */
  #failure(what: string, error: unknown, advice = ""): Error {
    const { stderr } = this.#channel;
    const cause = clip(oneLine(this.#mask(messageOf(error))), MAX_CAUSE_LENGTH);
    const stderrTail = this.#mask(stderr).trim().slice(-MAX_STDERR_LENGTH).toWellFormed();
    const quoted = stderrTail && ` The end of its stderr: ${JSON.stringify(stderrTail)}`;
    return new Error(`The server ${this.#name} ${what}: ${cause}.${advice}${quoted}`);
  }

  async open(): Promise<void> {
    // The protocol forbids cancelling the handshake, so on a timeout the channel is closed instead.
    try {
      const handshake = this.#client.connect(this.#channel, { timeout: NO_TIMEOUT_MS });
      if ((await waitAtMost(CONNECT_TIMEOUT_MS, this.#unlessClosed(handshake))) === TIMED_OUT)
        throw new Error(`it gave no answer in ${CONNECT_TIMEOUT_MS / 1000} s`);
    } catch (error) {
      await this.#channel.close();
      throw this.#failure("did not start", error);
    }
  }

  async list(): Promise<Catalog> {
    if (!this.#client.getServerCapabilities()?.tools) return { tools: [], notes: [] };
    const deadline = performance.now() + LIST_TIMEOUT_MS;
    // The SDK's listTools would refuse the whole list for one bad schema.
    const fetchPage = (cursor: string | undefined): Promise<unknown> =>
      this.#request(
        { method: "tools/list", params: { cursor } },
        {
          timeout: Math.max(1, deadline - performance.now()),
        },
      );
    try {
      const catalog = await collectCatalog(this.#name, fetchPage);
      this.#listed = new Map(catalog.tools.map(({ name, inputSchema }) => [name, inputSchema]));
      return catalog;
    } catch (error) {
      const timedOut = error instanceof McpError && error.code === ErrorCode.RequestTimeout;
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
    const input = checkedArguments({ schema: this.#listed.get(name) ?? {}, readOnly: false }, given, context);
    const request = { method: "tools/call", params: { name, arguments: input } } as const;
    const result = await this.#request(request, { signal, timeout: NO_TIMEOUT_MS }).catch(
      (error: unknown) => {
        if (signal.aborted) throw new Error("The call was stopped, and the server was told to cancel it.");
        const advice = " The call may have taken effect, and was not repeated. The next call connects again.";
        throw this.#failure("failed the call", error, this.isUsable ? "" : advice);
      },
    );
    reportResult(result, context);
  }
}
