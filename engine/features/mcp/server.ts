// One configured server: it connects on first use, and again after a connection is lost.
import { Masker } from "../../base/secrets/masker.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import type { WorkContext } from "../../core/tool.ts";
import type { Catalog, ToolSource } from "../calls/tool-source.ts";
import type { Channel } from "./channel.ts";
import type { McpConnection } from "./connection.ts";
import type { ServerPlan } from "./plan.ts";

export class McpServer implements ToolSource {
  readonly #plan: ServerPlan;
  /** Masks secrets in an error that quotes the server. */
  readonly #mask: (text: string) => string;
  /** The current one, and earlier ones that are still shutting down. */
  readonly #channels = new Set<Channel>();
  #connection: McpConnection | undefined;
  #connecting: Promise<McpConnection> | undefined;
  #isClosed = false;

  constructor(plan: ServerPlan, secrets: Secrets) {
    this.#plan = plan;
    const own = new Masker([...plan.credentials.map(({ value }) => value), ...plan.privateValues]);
    this.#mask = (text) => own.mask(secrets.hide(text));
  }

  async #connect(): Promise<McpConnection> {
    const { McpConnection, createChannel } = await import("./connection.ts");
    const channel = await createChannel(this.#plan);
    if (this.#isClosed) throw new Error("The session is closing.");
    this.#channels.add(channel);
    channel.onclose = () => this.#channels.delete(channel);

    const connection = new McpConnection(this.#plan.name, channel, this.#mask);
    await connection.open();
    this.#connection = connection;
    return connection;
  }

  async #connected(): Promise<McpConnection> {
    if (this.#connection?.isUsable) return this.#connection;
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async list(): Promise<Catalog> {
    return (await this.#connected()).list();
  }

  async find(tool: string): ReturnType<ToolSource["find"]> {
    const connection = await this.#connected();
    const call = (input: Record<string, unknown>, context: WorkContext): Promise<void> =>
      connection.call(tool, input, context);
    return (await connection.offers(tool)) ? call : null;
  }

  /** Once `force` aborts, whatever still runs is killed. */
  async close(force: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#channels].map((channel) => channel.end(force)));
  }
}
