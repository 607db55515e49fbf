// The page on this machine to which the browser returns after a sign-in.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { codeOf } from "../../../base/errors.ts";

const PAGE = "lawful has the answer. You can close this page, and return to the terminal.\n";

export interface Callback {
  url: string;
  /** The query of the first request that holds the right `state`. */
  answer: Promise<URLSearchParams>;
  close(): void;
}

export async function listenForCallback(state: string, fixedPort?: number): Promise<Callback> {
  const server = createServer();
  const answer = new Promise<URLSearchParams>((resolve) => {
    server.on("request", (request, response) => {
      const url = URL.parse(request.url ?? "", "http://localhost");
      if (url?.pathname !== "/callback" || url.searchParams.get("state") !== state)
        return void response.writeHead(404).end();
      response.writeHead(200, { "content-type": "text/plain" }).end(PAGE, () => resolve(url.searchParams));
    });
  });
  await once(server.listen(fixedPort ?? 0, "127.0.0.1"), "listening").catch((error: unknown) => {
    throw new Error(
      `the port ${fixedPort} cannot be used (${codeOf(error)}); free it, or change oauth.callbackPort`,
    );
  });
  // A client with a fixed port was registered by hand, and Claude Code's instructions for that say localhost.
  const host = fixedPort === undefined ? "127.0.0.1" : "localhost";
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}/callback`,
    answer,
    close: () => void server.close().closeAllConnections(),
  };
}
