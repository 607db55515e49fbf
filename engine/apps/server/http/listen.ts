// Opens the socket, and the port if there is one.

import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import {
  acceptsPeer,
  acceptsProcess,
  type CallerFacts,
  privateMode,
} from "../../../../model/hosting/access.ts";
import { badInput, LawfulError, messageOf } from "../../../base/errors.ts";
import { waitAtMost } from "../../../base/timeout.ts";
import type { Tcp } from "./api-key.ts";
import { type GateOptions, HttpGate } from "./gate.ts";
import { confinementOf, loadPeerReader } from "./peer.ts";
import { clearForSocket, ownUid } from "./socket-path.ts";

const MAX_HEADER_BYTES = 16 * 1024;
const HEADERS_MS = 10_000;
const KEEP_ALIVE_MS = 30_000;
/** How long the last replies have to reach their readers. */
const LAST_REPLIES_MS = 1000;
/** Refused connections are logged no more often, so that they cannot fill a disk. */
const WARN_EVERY_MS = 1000;

export interface ListenOptions extends Omit<GateOptions, "key" | "approvalKey"> {
  socket: string;
  tcp: Tcp | null;
  /** Of the socket and of the port, each. */
  maxConnections: number;
  /** How long a request may take to arrive. */
  requestMs: number;
}

interface Listening {
  /** The base URL on TCP. */
  url: string | undefined;
  close(): Promise<void>;
}

function throttled(warn: (message: string) => void): (message: string) => void {
  let quietUntil = 0;
  return (message) => {
    if (performance.now() < quietUntil) return;
    quietUntil = performance.now() + WARN_EVERY_MS;
    warn(message);
  };
}

function serverFor(
  via: CallerFacts["via"],
  gate: HttpGate,
  { maxConnections, requestMs, warn }: Omit<ListenOptions, "socket">,
): Server {
  const server = createServer({
    maxHeaderSize: MAX_HEADER_BYTES,
    headersTimeout: Math.min(HEADERS_MS, requestMs),
    requestTimeout: requestMs,
    connectionsCheckingInterval: Math.min(1000, requestMs),
    keepAliveTimeout: KEEP_ALIVE_MS,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
  });
  server.maxConnections = maxConnections;
  // With a listener for the second, a client that asks before it sends a body is refused before it does.
  for (const event of ["request", "checkContinue"])
    server.on(event, (request, response) => void gate.serve(via, request, response));
  const warnSeldom = throttled(warn);
  server.on("drop", () =>
    warnSeldom(`closed a connection, as ${maxConnections} are open; raise --max-connections`),
  );
  server.once("listening", () =>
    server.on("error", (error) => warnSeldom(`cannot accept a connection: ${error.message}`)),
  );
  return server;
}

async function listenOnSocket(
  server: Server,
  { socket, maxConnections, warn }: ListenOptions,
): Promise<void> {
  const [uid, peerOf, warnSeldom] = [ownUid(), await loadPeerReader(), throttled(warn)];
  const isSandboxed = confinementOf("self") === "sandboxed";
  // This runs in the instant of the accept, so a refused peer is closed with nothing read.
  server.prependListener("connection", (connection) => {
    const peer = peerOf(connection);
    if (peer === null || !acceptsPeer(uid, peer.uid)) {
      connection.destroy();
      const who = peer === null ? "an unknown uid" : `uid ${peer.uid}`;
      return warnSeldom(`closed a connection from ${who}; only uid ${uid} may use ${socket}`);
    }
    const confinement = confinementOf(peer.pid);
    if (acceptsProcess(confinement, isSandboxed)) return;
    connection.destroy();
    if (confinement === "sandboxed")
      warnSeldom(`closed a connection from process ${peer.pid}; a session's commands may not use ${socket}`);
  });

  await clearForSocket(socket);
  // A socket takes its first mode from the umask, and `listen` binds before it returns.
  const umask = process.umask(0o777 - privateMode("file"));
  try {
    server.listen({ path: socket, backlog: maxConnections, exclusive: true });
  } finally {
    process.umask(umask);
  }
  await once(server, "listening");
  // A default ACL on the directory overrides the umask.
  chmodSync(socket, privateMode("file"));
}

async function listenOnPort(server: Server, { host, port }: Tcp, backlog: number): Promise<string> {
  await once(server.listen({ host, port, backlog }), "listening");
  const bound = server.address() as AddressInfo;
  return `http://${isIPv6(bound.address) ? `[${bound.address}]` : bound.address}:${bound.port}`;
}

async function close(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  // A connection becomes idle when its reply ends, and nothing else would close it then.
  const sweep = setInterval(() => server.closeIdleConnections(), 10);
  await waitAtMost(LAST_REPLIES_MS, closed);
  clearInterval(sweep);
  server.closeAllConnections();
}

export async function listen(options: ListenOptions): Promise<Listening> {
  const { socket, tcp, maxConnections } = options;
  const gate = new HttpGate({ ...options, key: tcp?.key ?? null, approvalKey: tcp?.approvalKey ?? null });
  const [local, remote] = [serverFor("socket", gate, options), serverFor("tcp", gate, options)];
  const closeBoth = async (): Promise<void> => void (await Promise.all([close(local), close(remote)]));
  const giveUp =
    (place: string, fix: string) =>
    async (error: unknown): Promise<never> => {
      await closeBoth();
      throw error instanceof LawfulError
        ? error
        : badInput(`cannot listen on ${place} (${messageOf(error)}); ${fix}`);
    };

  await listenOnSocket(local, options).catch(giveUp(socket, "give another --socket"));
  if (tcp === null) return { url: undefined, close: closeBoth };
  const origin = await listenOnPort(remote, tcp, maxConnections).catch(
    giveUp(`port ${tcp.port} of ${tcp.host}`, "give another --port or --host"),
  );
  return { url: `${origin}/api`, close: closeBoth };
}

/** A port without a socket. */
export async function listenForConsole(
  options: Omit<ListenOptions, "socket"> & { tcp: Tcp },
): Promise<{ origin: string; close(): Promise<void> }> {
  const { tcp, maxConnections } = options;
  const server = serverFor("tcp", new HttpGate({ ...options, key: tcp.key, approvalKey: null }), options);
  const origin = await listenOnPort(server, tcp, maxConnections).catch((error: unknown) => {
    throw badInput(
      `cannot listen on port ${tcp.port} of ${tcp.host} (${messageOf(error)}); give another --port or --host`,
    );
  });
  return { origin, close: () => close(server) };
}
