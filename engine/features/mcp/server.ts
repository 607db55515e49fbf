// One configured server: it is started when first used, and again after it has gone.
import { Masker } from "../../base/secrets/masker.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import type { WorkContext } from "../../core/tool.ts";
import type { Catalog, ToolSource } from "../calls/tool-source.ts";
import type { Channel } from "./channel.ts";
import type { Connection } from "./connection.ts";
import type { ServerPlan } from "./plan.ts";

export class McpServer implements ToolSource {
  readonly #plan: ServerPlan;
  /** For a failure that quotes the server. */
  readonly #hide: (text: string) => string;
  /** The current one, and earlier ones that have yet to end. */
  readonly #channels = new Set<Channel>();
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  #isClosed = false;

  constructor(plan: ServerPlan, secrets: Secrets) {
    this.#plan = plan;
    const own = new Masker([...plan.credentials.map(({ value }) => value), ...plan.privateValues]);
    this.#hide = (text) => own.mask(secrets.hide(text));
  }

  async #connect(): Promise<Connection> {
    const { Connection, channelTo } = await import("./connection.ts");
    const channel = await channelTo(this.#plan);
    if (this.#isClosed) throw new Error("The session is closing.");
    this.#channels.add(channel);
    channel.onclose = () => this.#channels.delete(channel);

    const connection = new Connection(this.#plan.name, channel, this.#hide);
    await connection.open();
    this.#connection = connection;
    return connection;
  }

  async #connected(): Promise<Connection> {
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

  /** What is left of it at `force` is killed. */
  async close(force: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#channels].map((channel) => channel.end(force)));
  }
}
