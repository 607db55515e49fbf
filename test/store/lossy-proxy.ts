// A loopback proxy to a test's own PostgreSQL, which can cut a connection just after it has passed a statement on.
import { once } from "node:events";
import net from "node:net";
import { onTestFinished } from "vitest";

export async function lossyProxy(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  const sockets = new Set<net.Socket>();
  let trap: { text: string; isDelivered: boolean } | undefined;
  let cuts = 0;

  const server = net.createServer((client) => {
    const database = net.connect(port, "127.0.0.1");
    for (const socket of [client, database]) sockets.add(socket.on("error", () => {}).setNoDelay());
    database.on("data", (bytes) => client.write(bytes)).on("close", () => client.end());
    client.on("close", () => database.end());
    client.on("data", (bytes) => {
      const sprung = trap !== undefined && bytes.includes(trap.text) ? trap : undefined;
      if (sprung === undefined || sprung.isDelivered) database.write(bytes);
      if (sprung === undefined) return;
      trap = undefined;
      cuts += 1;
      client.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });

  url.port = String((server.address() as net.AddressInfo).port);
  return {
    url: url.href,
    cuts: () => cuts,
    /** The next statement with this text gets no reply. Unless `isDelivered`, the database never sees it. */
    cutAt(text: string, isDelivered: boolean) {
      trap = { text, isDelivered };
    },
  };
}
