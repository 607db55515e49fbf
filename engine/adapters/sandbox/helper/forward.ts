// Programs reach a proxy by TCP, and the only way out of the sandbox's network is a Unix socket.
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import type { HelperSetup } from "../protocol.ts";

const MAX_CONNECTIONS = 1024;

export function forwardToProxy(
  { folder, name, port }: NonNullable<HelperSetup["proxy"]>,
  ready: () => void,
): void {
  // The whole path may be longer than a socket's address can be.
  process.chdir(folder);
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const proxy = connect({ path: name, allowHalfOpen: true });
    for (const [from, to] of [[client, proxy] as const, [proxy, client] as const])
      pipeline(from, to, () => {});
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.listen(port, "127.0.0.1", ready);
}
