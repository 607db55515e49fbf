// One configured server: it connects on first use, and again after a connection is lost.
import { Masker } from "../../base/secrets/masker.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import type { WorkContext } from "../../core/tool.ts";
import type { Catalog, ToolSource } from "../calls/tool-source.ts";
import type { Channel } from "./channel.ts";
import type { Handshake, McpConnection } from "./connection.ts";
import type { LoginContext } from "./oauth/tokens.ts";
import type { ServerPlan } from "./plan.ts";

/** Masks secrets in an error that quotes the server. */
export function errorMasker(plan: ServerPlan, secrets: Secrets): (text: string) => string {
  const own = new Masker([...plan.credentials.map(({ value }) => value), ...plan.privateValues]);
  return (text) => own.mask(secrets.hide(text));
}

export class McpServer implements ToolSource {
  readonly #plan: ServerPlan;
  readonly #logins: LoginContext;
  /** The current one, and earlier ones that are still shutting down. */
  readonly #channels = new Set<Channel>();
  #connection: McpConnection | undefined;
  #connecting: Promise<McpConnection> | undefined;
  #isClosed = false;
  #isIntroduced = false;

  constructor(plan: ServerPlan, logins: LoginContext) {
    this.#plan = plan;
    this.#logins = logins;
  }

  async #open(handshake: Handshake): Promise<McpConnection> {
    const { McpConnection, createChannel } = await import("./connection.ts");
    const channel = await createChannel(this.#plan, this.#logins);
    if (this.#isClosed) throw new Error("The session is closing.");
    this.#channels.add(channel);
    channel.onclose = () => this.#channels.delete(channel);

    const connection = new McpConnection(
      this.#plan.name,
      channel,
      errorMasker(this.#plan, this.#logins.secrets),
    );
    await connection.open(handshake);
    this.#connection = connection;
    return connection;
  }

  /**
   * `initialize` is tried first. A newer server must refuse it at once, while an older one may meet `server/discover`
   * with silence or by exiting.
   */
  async #connect(): Promise<McpConnection> {
    const { RefusedHandshake } = await import("./connection.ts");
    return this.#open("initialize").catch(async (first: unknown) => {
      if (!(first instanceof RefusedHandshake)) throw first;
      return this.#open("discover").catch((second: unknown) => {
        throw second instanceof RefusedHandshake ? first : second;
      });
    });
  }

  async #connected(): Promise<McpConnection> {
    if (this.#connection?.isUsable) return this.#connection;
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async list(): Promise<Catalog> {
    const connection = await this.#connected();
    const catalog = await connection.list();
    this.#isIntroduced = true;
    return { ...catalog, introduction: connection.introduction };
  }

  async find(tool: string): ReturnType<ToolSource["find"]> {
    const connection = await this.#connected();
    const call = (input: Record<string, unknown>, context: WorkContext): Promise<void> =>
      connection.call(tool, input, context).finally(() => {
        // A model can guess a tool's name, and so miss the listing.
        if (this.#isIntroduced || !connection.hasInstructions) return;
        this.#isIntroduced = context.output(
          `\n[${this.#plan.name}/ says of itself: ${connection.introduction}]`,
        );
      });
    return (await connection.offers(tool)) ? call : null;
  }

  /** Once `force` aborts, whatever still runs is killed. */
  async close(force: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#channels].map((channel) => channel.end(force)));
  }
}
