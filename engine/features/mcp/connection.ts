// One life of a server, from its handshake to its end. It loads the SDK, so it is imported on first use.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ErrorCode, McpError, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import manifest from "../../../package.json" with { type: "json" };
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { TIMED_OUT, waitAtMost } from "../../base/timeout.ts";
import type { WorkContext } from "../../core/tool.ts";
import { checkedArguments } from "../calls/arguments.ts";
import type { Catalog, DynamicTool } from "../calls/tool-source.ts";
import { CONNECT_MS, LIST_MS, NO_TIMEOUT_MS } from "./bounds.ts";
import { gatherCatalog } from "./catalog.ts";
import type { Channel } from "./channel.ts";
import type { ServerPlan } from "./plan.ts";
import { reportResult } from "./result.ts";

const CAUSE_SHOWN = 1000;
const STDERR_SHOWN = 1000;

export async function channelTo({ target }: ServerPlan): Promise<Channel> {
  return target.kind === "stdio"
    ? new (await import("./stdio.ts")).StdioChannel(target)
    : new (await import("./http.ts")).HttpChannel(target);
}

export class Connection {
  readonly #name: string;
  readonly #channel: Channel;
  readonly #hide: (text: string) => string;
  readonly #client = new Client({ name: manifest.name, version: manifest.version });
  /** The input schema of each tool, by name. */
  #listed = new Map<string, DynamicTool["inputSchema"]>();

  constructor(name: string, channel: Channel, hide: (text: string) => string) {
    this.#name = name;
    this.#channel = channel;
    this.#hide = hide;
  }

  get isUsable(): boolean {
    return this.#channel.fault === null;
  }

  /** Secrets are hidden before anything is cut, as half of one would no longer be found. */
  #failure(what: string, error: unknown, advice = ""): Error {
    const { fault, stderr } = this.#channel;
    // The SDK says only that the channel closed, and the channel knows why.
    const isClosed = /Connection closed$|^Not connected$/.test(messageOf(error));
    const cause = clip(oneLine(this.#hide((isClosed && fault) || messageOf(error))), CAUSE_SHOWN);
    const lastWords = this.#hide(stderr).trim().slice(-STDERR_SHOWN).toWellFormed();
    const quoted = lastWords && ` The end of its stderr: ${JSON.stringify(lastWords)}`;
    return new Error(`The server ${this.#name} ${what}: ${cause}.${advice}${quoted}`);
  }

  async open(): Promise<void> {
    // The protocol forbids cancelling the handshake, so a server that is late loses its channel.
    try {
      const handshake = this.#client.connect(this.#channel, { timeout: NO_TIMEOUT_MS });
      if ((await waitAtMost(CONNECT_MS, handshake)) === TIMED_OUT)
        throw new Error(`it gave no answer in ${CONNECT_MS / 1000} s`);
    } catch (error) {
      await this.#channel.close();
      throw this.#failure("did not start", error);
    }
  }

  async list(): Promise<Catalog> {
    if (!this.#client.getServerCapabilities()?.tools) return { tools: [], notes: [] };
    const deadline = performance.now() + LIST_MS;
    // The SDK's listTools would refuse the whole list for one bad schema.
    const pageAt = (cursor: string | undefined): Promise<unknown> =>
      this.#client.request({ method: "tools/list", params: { cursor } }, ResultSchema, {
        timeout: Math.max(1, deadline - performance.now()),
      });
    try {
      const catalog = await gatherCatalog(this.#name, pageAt);
      this.#listed = new Map(catalog.tools.map(({ name, inputSchema }) => [name, inputSchema]));
      return catalog;
    } catch (error) {
      const isLate = error instanceof McpError && error.code === ErrorCode.RequestTimeout;
      throw this.#failure("did not list its tools", isLate ? `it took over ${LIST_MS / 1000} s` : error);
    }
  }

  /** A server's tools may change, so a name that is not known is looked for once more. */
  async offers(tool: string): Promise<boolean> {
    if (!this.#listed.has(tool)) await this.list();
    return this.#listed.has(tool);
  }

  async call(name: string, given: Record<string, unknown>, context: WorkContext): Promise<void> {
    const { signal } = context;
    const input = checkedArguments({ schema: this.#listed.get(name) ?? {}, readOnly: false }, given, context);
    const request = { method: "tools/call", params: { name, arguments: input } } as const;
    const result = await this.#client
      .request(request, ResultSchema, { signal, timeout: NO_TIMEOUT_MS })
      .catch((error: unknown) => {
        if (signal.aborted) throw new Error("The call was stopped, and the server was told to cancel it.");
        const advice = " The call may have taken effect, and was not repeated. The next call connects again.";
        throw this.#failure("failed the call", error, this.isUsable ? "" : advice);
      });
    reportResult(result, context);
  }
}
