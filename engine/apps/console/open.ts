// Starts the console on a port of its own.
import { randomBytes } from "node:crypto";
import { checkOptionNames } from "../../base/options.ts";
import { type EngineOptions, LocalEngine } from "../../session/engine.ts";
import { EventBus } from "../hosting/event-bus.ts";
import { createApp } from "../server/app.ts";
import { listenForConsole } from "../server/http/listen.ts";
import { DEFAULT_LIMITS } from "../server/limits.ts";
import { addApprovalRoutes } from "../server/routes/approvals.ts";
import { LocalRuns } from "./local-runs.ts";
import { addConsole } from "./routes.ts";

const MAX_CONNECTIONS = 256;

export interface ConsoleOptions extends EngineOptions {
  /** By default a free one. */
  port?: number | undefined;
  /** The address to listen on. By default 127.0.0.1. */
  host?: string | undefined;
  /** Host names by which it may be reached, beside localhost. */
  allowHosts?: readonly string[] | undefined;
  /** Gets what goes wrong in the background. By default it is written to stderr. */
  warn?(message: string): void;
}

export interface OpenConsole {
  /** It holds the token, so whoever has it can approve calls. */
  url: string;
  /** Also cancels the turns that the console itself runs. */
  close(): Promise<void>;
}

export async function openConsole(options: ConsoleOptions = {}): Promise<OpenConsole> {
  checkOptionNames("openConsole", options, ["home", "database", "env", "port", "host", "allowHosts", "warn"]);
  const { port = 0, allowHosts = [], warn = console.error, home, database, env } = options;
  const engine = new LocalEngine({ home, database, env, closesAfterTurn: true, warn });
  try {
    const deps = {
      ...{ engine, store: await engine.writableStore(), warn },
      control: new LocalRuns(engine, warn),
      bus: new EventBus(),
      defaults: { model: undefined, settings: {} },
      stopping: new AbortController().signal,
    };
    // None of the routes that create sessions or run commands.
    const app = createApp(deps, [addApprovalRoutes]);
    addConsole(app, deps, { isServer: false });
    const token = randomBytes(32).toString("hex");
    const listening = await listenForConsole({
      ...DEFAULT_LIMITS,
      maxConnections: MAX_CONNECTIONS,
      // Node takes an empty host for every interface.
      tcp: { host: options.host?.trim() || "127.0.0.1", port, key: token },
      console: { isServer: false, hostNames: allowHosts },
      fetch: (request, { caller }) => app.fetch(request, { caller, credential: "console" }),
      warn,
    });
    return {
      // A browser sends what follows "#" to nobody.
      url: `${listening.origin}/#token=${token}`,
      close: () => listening.close().finally(() => engine.close()),
    };
  } catch (error) {
    await engine.close();
    throw error;
  }
}
