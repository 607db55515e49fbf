// One GET, on a connection of its own to an address that the network rule has allowed.
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { hostOf, type NetworkGuard } from "./guard.ts";

/** How long an address may stay silent while there is another to try. */
const DIAL_TIMEOUT_MS = 4000;

const HEADERS = {
  "user-agent": "lawful",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip, br",
  connection: "close",
};

async function ready(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  // An error that falls between two listeners would end the process. The request reports the closed socket.
  socket.on("error", () => {});
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export async function dialAny(
  addresses: string[],
  port: number,
  { dialer, signal }: NetworkGuard,
): Promise<Socket> {
  // A missing IPv4 route fails at once, while broken IPv6 tends to stay silent.
  const inOrder = addresses.toSorted((one, other) => isIP(one) - isIP(other));
  let firstFailure: unknown;
  for (const [index, address] of inOrder.entries()) {
    signal.throwIfAborted();
    const socket = dialer.dial(address, port);
    const giveUp = () => socket.destroy(new Error(`${address} did not answer`));
    const timer = index < inOrder.length - 1 ? setTimeout(giveUp, DIAL_TIMEOUT_MS) : undefined;
    try {
      return await ready(socket, "connect", signal);
    } catch (error) {
      firstFailure ??= error;
    } finally {
      clearTimeout(timer);
    }
  }
  const reason = firstFailure instanceof Error ? firstFailure.message : "its host has no address";
  throw new Error(`no connection could be made (${reason}), and no proxy was used`);
}

async function connectTo(url: URL, addresses: string[], guard: NetworkGuard): Promise<Socket> {
  const isSecure = url.protocol === "https:";
  const socket = await dialAny(addresses, Number(url.port || (isSecure ? 443 : 80)), guard);
  if (!isSecure) return socket;

  const host = hostOf(url).replace(/\.$/, "");
  const secured = connectTls({
    socket,
    host,
    ...(isIP(host) === 0 && { servername: host }),
    ca: guard.dialer.caCertificates,
    rejectUnauthorized: true,
  });
  return ready(secured, "secureConnect", guard.signal);
}

/** The connection closes when the response is read or destroyed, or the signal aborts. */
export async function get(url: URL, addresses: string[], guard: NetworkGuard): Promise<IncomingMessage> {
  const socket = await connectTo(url, addresses, guard);
  return new Promise((resolve, reject) => {
    request({
      createConnection: () => socket,
      path: url.pathname + url.search,
      headers: { host: url.host, ...HEADERS },
      signal: guard.signal,
    })
      .on("response", resolve)
      .on("error", reject)
      .on("close", () => reject(new Error("the server closed the connection without an answer")))
      .end();
  });
}
