// The proxy that enforces the `network` setting for sandboxed commands: plain HTTP, and CONNECT tunnels.
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { messageOf } from "../../base/errors.ts";
import { type NetworkLayer, parseWebUrl } from "../../base/settings/network.ts";
import { clip, oneLine } from "../../base/text.ts";
import { type Dialer, SYSTEM_DIALER } from "../network/dialer.ts";
import { BlockedError, openRoute, openTunnel, type RouteOptions } from "./proxy-routes.ts";

const MAX_CONNECTIONS = 1024;
const CONNECT_MS = 30_000;

/** These headers apply to one connection, so they are not forwarded. Node frames the body again. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade)$/;

interface ProxyOptions {
  network: readonly NetworkLayer[];
  /** A Unix socket, or a port on 127.0.0.1, where 0 picks a free one. */
  listen: { path: string } | { port: number };
  /** `message` says what was blocked, and which setting opens it. */
  onBlocked(host: string, message: string): void;
  /** The host's variables, which may name a proxy of its own. By default this process's. */
  env?: NodeJS.ProcessEnv;
  dialer?: Dialer;
}

export interface FilteringProxy {
  /** Absent on a Unix socket. */
  port?: number;
  /** Also ends the open connections. */
  close(): Promise<void>;
}

/** What points a command at the proxy. The session's own servers are reached directly. */
export function proxyVariables(port: number): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const upper = { HTTP_PROXY: url, HTTPS_PROXY: url, ALL_PROXY: url, NO_PROXY: "localhost,127.0.0.1,::1" };
  const lower = Object.entries(upper).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...upper, ...Object.fromEntries(lower), NODE_USE_ENV_PROXY: "1" };
}

function endToEnd({ headersDistinct }: IncomingMessage): NodeJS.Dict<string[]> {
  return Object.fromEntries(Object.entries(headersDistinct).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** A tunnel is assumed to be https, except to the port of plain HTTP. */
function tunnelTarget(authority: string): URL | null {
  if (!/^[^/\\?#@]+:\d+$/.test(authority)) return null;
  return parseWebUrl(`${/:0*80$/.test(authority) ? "http" : "https"}://${authority}/`);
}

export async function startProxy(options: ProxyOptions): Promise<FilteringProxy> {
  const { network, listen, onBlocked, env = process.env, dialer = SYSTEM_DIALER } = options;
  const clients = new Set<Socket>();

  async function connectFor<Result>(
    client: Duplex,
    open: (routing: RouteOptions) => Promise<Result>,
  ): Promise<Result> {
    const stop = new AbortController();
    const giveUp = (): void => stop.abort(new Error(`no connection was made in ${CONNECT_MS / 1000} s`));
    const timer = setTimeout(giveUp, CONNECT_MS);
    client.once("close", giveUp);
    try {
      return await open({ network, env, dialer, signal: stop.signal });
    } finally {
      clearTimeout(timer);
      client.off("close", giveUp);
    }
  }

  function failure(url: URL, error: unknown): { status: number; text: string } {
    const host = clip(url.host, 300);
    if (!(error instanceof BlockedError))
      return { status: 502, text: `${host} could not be reached: ${oneLine(messageOf(error))}\n` };
    const message = `The sandbox blocked ${host}: ${error.message}`;
    onBlocked(host, message);
    return { status: 403, text: `${message}\n` };
  }

  async function forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = parseWebUrl(incoming.url ?? "");
    if (url?.protocol !== "http:") {
      response.writeHead(400).end("This is a proxy: send a whole http:// URL, or CONNECT for https.\n");
      return;
    }
    const fail = (error: unknown): void => {
      const { status, text } = failure(url, error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(text);
    };
    try {
      const { socket, path, headers } = await connectFor(incoming.socket, (routing) =>
        openRoute(url, routing),
      );
      response.once("close", () => socket.destroy());
      const outgoing = request({
        createConnection: () => socket,
        method: incoming.method,
        path,
        // The host is the one that was checked, whatever the client's own header says.
        headers: { ...endToEnd(incoming), ...headers, host: url.host, connection: "close" },
      });
      outgoing.on("error", fail).on("response", (answer) => {
        try {
          pipeline(answer, response.writeHead(answer.statusCode ?? 502, endToEnd(answer)), () => {});
        } catch (error) {
          fail(error);
        }
      });
      incoming.pipe(outgoing);
    } catch (error) {
      fail(error);
    }
  }

  async function tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const url = tunnelTarget(incoming.url ?? "");
    if (url === null) {
      client.resume().end("HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\nCONNECT takes HOST:PORT.\n");
      return;
    }
    try {
      const server = await connectFor(client, (routing) => openTunnel(url, routing));
      client.once("close", () => server.destroy());
      server.once("close", () => client.end());
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      server.write(head);
      client.pipe(server).pipe(client);
    } catch (error) {
      const { status, text } = failure(url, error);
      const reason = status === 403 ? "Blocked by the sandbox's network setting" : "Bad Gateway";
      client.resume().end(`HTTP/1.1 ${status} ${reason}\r\nconnection: close\r\n\r\n${text}`);
    }
  }

  // An upload may take as long as its command may.
  const server = createServer({ requestTimeout: 0, headersTimeout: CONNECT_MS }, forward).on(
    "connect",
    tunnel,
  );
  server.maxConnections = MAX_CONNECTIONS;
  server.on("connection", (client: Socket) => {
    clients.add(client);
    client.on("error", () => {}).once("close", () => clients.delete(client));
  });
  await once(server.listen("path" in listen ? listen : { ...listen, host: "127.0.0.1" }), "listening");
  const address = server.address();
  return {
    ...(typeof address === "object" && address !== null && { port: address.port }),
    close() {
      for (const client of clients) client.destroy();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}
