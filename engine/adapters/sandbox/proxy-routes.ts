// Checks a proxied request against the network rule, and connects to its host or to the machine's own proxy.
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { type NetworkRefusal, networkVerdict } from "../../../model/permissions/network.ts";
import { codeOf } from "../../base/errors.ts";
import { type NetworkLayer, parsePattern } from "../../base/settings/network.ts";
import { Refusal } from "../../core/tool.ts";
import { checkedAddresses, hostOf, type NetworkGuard } from "../network/guard.ts";
import { dialAny } from "../network/request.ts";
import { proxyFor } from "../providers/http/proxy.ts";

export interface RouteOptions extends NetworkGuard {
  env: NodeJS.ProcessEnv;
}

export class BlockedError extends Error {}

const REASONS: Record<NetworkRefusal, string> = {
  url_blocked:
    "network.blocked lists it. Over https the path is hidden, so a blocked path blocks its whole host.",
  url_not_allowed: "add the host to network.allowed to open it.",
  private_address: 'its address is not public. Only sandbox.network="open" reaches such an address.',
};

const portOf = (url: URL): number => Number(url.port || (url.protocol === "https:" ? 443 : 80));

/** Nobody sees the paths inside a tunnel, so a blocked prefix blocks its whole origin. */
function forTunnels({ allowed, blocked }: NetworkLayer): NetworkLayer {
  const widened = blocked.map((pattern) => {
    const prefix = parsePattern(pattern)?.prefix;
    if (!prefix) return pattern;
    return prefix.port === "" ? `${prefix.origin}/` : `https://${prefix.host}/`;
  });
  return { allowed, blocked: widened };
}

async function connectTo(url: URL, routing: RouteOptions): Promise<{ socket: Socket; proxy: URL | null }> {
  const proxy = proxyFor(url, routing.env);
  const addresses = await checkedAddresses(url, routing).catch((error: unknown) => {
    if (error instanceof Refusal && error.barrier.rule === "network")
      throw new BlockedError(REASONS[networkVerdict(error.barrier.hop) as NetworkRefusal]);
    // Where only a proxy leads out, only the proxy can look up a name. The URL has already passed the patterns.
    if (proxy !== null && ["ENOTFOUND", "EAI_AGAIN"].includes(codeOf(error) ?? "")) return [];
    throw error;
  });
  if (proxy === null) return { socket: await dialAny(addresses, portOf(url), routing), proxy };

  const [host, port] = [hostOf(proxy), portOf(proxy)];
  const isSecure = proxy.protocol === "https:";
  const socket = isSecure
    ? connectTls({ host, port, ...(isIP(host) === 0 && { servername: host }) })
    : connect({ host, port });
  await waitForEvent(socket, socket, isSecure ? "secureConnect" : "connect", routing.signal);
  return { socket, proxy };
}

/** The socket is closed if the event does not come. */
function waitForEvent(socket: Socket, emitter: NodeJS.EventEmitter, name: string, signal: AbortSignal) {
  socket.on("error", () => {});
  return once(emitter, name, { signal }).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
}

function proxyAuthHeaders({ username, password }: URL): Record<string, string> {
  if (username === "" && password === "") return {};
  const pair = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return { "proxy-authorization": `Basic ${Buffer.from(pair).toString("base64")}` };
}

/** Where to send a plain HTTP request, with its target and the headers to add. */
export async function openRoute(
  url: URL,
  routing: RouteOptions,
): Promise<{ socket: Socket; path: string; headers: Record<string, string> }> {
  const { socket, proxy } = await connectTo(url, routing);
  const path = url.pathname + url.search;
  if (proxy === null) return { socket, path, headers: {} };
  return { socket, path: url.origin + path, headers: proxyAuthHeaders(proxy) };
}

export async function openTunnel(url: URL, routing: RouteOptions): Promise<Socket> {
  const { socket, proxy } = await connectTo(url, { ...routing, network: routing.network.map(forTunnels) });
  if (proxy === null) return socket;

  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, ...proxyAuthHeaders(proxy) };
  const connectRequest = request({ createConnection: () => socket, method: "CONNECT", path, headers }).end();
  connectRequest.on("error", () => {});
  const answer = await waitForEvent(socket, connectRequest, "connect", routing.signal);
  const [{ statusCode }, , head] = answer as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`the machine's proxy answered ${statusCode}`);
  }
  socket.unshift(head);
  return socket;
}
