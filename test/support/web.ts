// web_fetch with a dialer that ends at one server on loopback, whatever host or address it is asked for.
import { once } from "node:events";
import http, { type IncomingMessage, type RequestListener } from "node:http";
import https, { type ServerOptions } from "node:https";
import { type AddressInfo, connect, Socket } from "node:net";
import { onTestFinished } from "vitest";
import type { Dialer } from "../../engine/adapters/network/dialer.ts";
import { messageOf } from "../../engine/base/errors.ts";
import { NetworkLayer } from "../../engine/base/settings/network.ts";
import { Refusal, type ToolImage } from "../../engine/core/tool.ts";
import { fetchPage } from "../../engine/features/web/page.ts";
import { imageFits } from "../../model/output/image.ts";
import { refusalCauseOf } from "../../model/session/routes/refusals.ts";

/** What every host resolves to. It is written down, and never dialed. */
export const PUBLIC = "93.184.216.34";

export const SITE = "http://site.test";

export const page =
  (body: string | Buffer, type?: string, headers = {}, status = 200): RequestListener =>
  (_, response) =>
    response.writeHead(status, { ...(type && { "content-type": type }), ...headers }).end(body);

const LIMITS = { maxBytes: 2 ** 20, fetchMs: 30_000, convertMs: 30_000 };

interface Options extends Partial<typeof LIMITS>, Partial<Pick<Dialer, "resolve" | "caCertificates">> {
  network?: object[];
  signal?: AbortSignal;
  /** Addresses that refuse a connection. */
  down?: string[];
}

/** A path that has no route answers "ok". */
export async function web(routes: Record<string, RequestListener> = {}, tls?: ServerOptions) {
  const requests: IncomingMessage[] = [];
  const resolved: string[] = [];
  const dialed: string[] = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on("request", (request, response) => {
    requests.push(request);
    const route = routes[request.url ?? ""];
    if (route) route(request, response);
    else response.end("ok");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;

  function dialerFor({ resolve, caCertificates, down = [] }: Options): Dialer {
    return {
      ...(caCertificates && { caCertificates }),
      async resolve(host) {
        resolved.push(host);
        return resolve ? resolve(host) : [PUBLIC];
      },
      dial(address, askedPort) {
        dialed.push(`${address} ${askedPort}`);
        return down.includes(address) ? new Socket().destroy(new Error("down")) : connect(port, "127.0.0.1");
      },
    };
  }

  /** `outcome` is "fetched", "failed" or the cause of a refusal. `text` is the output, then any error. */
  async function fetch(url: string, options: Options = {}) {
    const output: unknown[] = [];
    const warnings: string[] = [];
    const images: ToolImage[] = [];
    const context = {
      network: (options.network ?? []).map((layer) => NetworkLayer.parse(layer)),
      signal: options.signal ?? new AbortController().signal,
      output: (chunk: unknown) => output.push(chunk) > 0,
      diagnostic: (message: string) => warnings.push(message) > 0,
      image: (image: ToolImage) => imageFits(image) && images.push(image) > 0,
      laterImage: () => true,
    };
    const outcome = await fetchPage(url, context, dialerFor(options), { ...LIMITS, ...options }).then(
      () => "fetched",
      (error) => {
        output.push(messageOf(error));
        return error instanceof Refusal ? refusalCauseOf(error.barrier) : "failed";
      },
    );
    return { outcome, text: output.join(""), warnings, images };
  }

  const isIdle = () => requests.every(({ socket }) => socket.destroyed);
  return { origin: `http://127.0.0.1:${port}`, fetch, requests, resolved, dialed, isIdle };
}
