// The filtering proxy, with a dialer that ends at one server on loopback whatever address it is asked for.
import { once } from "node:events";
import http from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../engine/adapters/sandbox/proxy.ts";
import { NetworkLayer } from "../../engine/base/settings/network.ts";
import { PUBLIC } from "../support/web.ts";

async function listening(server: http.Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

const echo = () =>
  http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    response.end(`${method} ${headers.host} ${url} ${headers["proxy-authorization"]} ${await text(request)}`);
  });

async function proxied(layers: object[], env = {}) {
  const site = await listening(echo());
  const [blocked, resolved, dialed] = [[], [], []] as [string[], string[], string[]];
  const proxy = await startProxy({
    network: layers.map((layer) => NetworkLayer.parse(layer)),
    listen: { port: 0 },
    env,
    onBlocked: (_, message) => blocked.push(message),
    dialer: {
      async resolve(host) {
        resolved.push(host);
        if (host === "unknown.test") throw Object.assign(new Error("no such host"), { code: "ENOTFOUND" });
        return host === "inner.test" ? ["10.0.0.7"] : [PUBLIC];
      },
      dial(address, port) {
        dialed.push(`${address} ${port}`);
        return connect(site, "127.0.0.1");
      },
    },
  });
  onTestFinished(() => proxy.close());
  const send = (raw: string) => {
    const socket = connect(proxy.port as number, "127.0.0.1");
    socket.write(raw);
    return text(socket);
  };
  const get = (url: string) => send(`GET ${url} HTTP/1.1\r\nhost: other.test\r\nconnection: close\r\n\r\n`);
  const tunnel = (to: string) =>
    send(`CONNECT ${to} HTTP/1.1\r\n\r\nGET /inside HTTP/1.1\r\nhost: t\r\nconnection: close\r\n\r\n`);
  return { proxy, site, send, get, tunnel, blocked, resolved, dialed };
}

test("a listed host is reached, by request and by tunnel, under the name that was checked", async () => {
  const p = await proxied([{ allowed: ["*.site.test"] }]);
  expect(await p.get("http://a.site.test/x?y")).toMatch(/^HTTP\/1.1 200[\s\S]*GET a.site.test \/x\?y/);
  expect(await p.tunnel("site.test:443")).toMatch(/^HTTP\/1.1 200[\s\S]*GET t \/inside/);
  const chunked = "transfer-encoding: chunked\r\nconnection: close\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
  expect(await p.send(`PUT http://site.test/ HTTP/1.1\r\nhost: s\r\n${chunked}`)).toMatch(/PUT .* abc$/);
  expect([p.dialed, p.blocked]).toEqual([[`${PUBLIC} 80`, `${PUBLIC} 443`, `${PUBLIC} 80`], []]);
});

test("what the setting refuses is neither looked up nor dialed, and the fix is named", async () => {
  const p = await proxied([
    { allowed: ["site.test", "inner.test", "https://docs.test/v1/", "wide.test"] },
    { blocked: ["https://site.test/private/", "wide.test"] },
  ]);
  expect(await p.get("http://other.test/")).toMatch(/^HTTP\/1.1 403[\s\S]*other.test.*network\.allowed/);
  expect(await p.get("http://site.test/a/../private/x")).toMatch(/^HTTP\/1.1 403[\s\S]*network\.blocked/);
  // A tunnel hides the path, so neither prefix can be held to.
  for (const to of ["site.test:443", "site.test:80", "site.test:080", "docs.test:443", "WIDE.test.:22"])
    expect(await p.tunnel(to), to).toMatch(/^HTTP\/1.1 403/);
  expect(p.resolved).toEqual([]);
  expect(await p.tunnel("inner.test:443")).toMatch(/^HTTP\/1.1 403[\s\S]*sandbox\.network/);
  expect([p.dialed, p.blocked.length]).toEqual([[], 8]);
});

test("the host's own servers are out of reach, and bad requests leave the proxy running", async () => {
  const p = await proxied([]);
  expect(await p.tunnel(`127.0.0.1:${p.site}`)).toMatch(/^HTTP\/1.1 403/);
  for (const to of ["site.test", "a@site.test:1", "site.test:99999"])
    expect(await p.tunnel(to), to).toMatch(/^HTTP\/1.1 400/);
  for (const url of ["/", "https://site.test/"]) expect(await p.get(url), url).toMatch(/^HTTP\/1.1 400/);
  expect(await p.get("http://unknown.test/")).toMatch(/^HTTP\/1.1 502/);
  expect(await p.get("http://site.test/")).toMatch(/^HTTP\/1.1 200/);
});

test("what is allowed is forwarded through the machine's own proxy, with its credentials", async () => {
  const upstream = echo().on("connect", ({ url, headers }, socket) =>
    socket.resume().end(`HTTP/1.1 200 OK\r\n\r\nTUNNEL ${url} ${headers["proxy-authorization"]}`),
  );
  const url = `http://u:p@127.0.0.1:${await listening(upstream)}`;
  const p = await proxied([{ allowed: ["unknown.test"] }], { HTTP_PROXY: url, HTTPS_PROXY: url });
  expect(await p.get("http://unknown.test/x")).toMatch(
    /GET unknown.test http:\/\/unknown.test\/x Basic dTpw/,
  );
  expect(await p.tunnel("unknown.test:443")).toMatch(/TUNNEL unknown.test:443 Basic dTpw/);
  expect(await p.tunnel("other.test:443")).toMatch(/^HTTP\/1.1 403/);
  expect(p.dialed).toEqual([]);
});

test("closing ends an open tunnel", async () => {
  const p = await proxied([]);
  const socket = connect(p.proxy.port as number, "127.0.0.1");
  socket.write("CONNECT site.test:443 HTTP/1.1\r\n\r\n");
  expect(String(await once(socket, "data"))).toMatch(/^HTTP\/1.1 200/);
  await Promise.all([p.proxy.close(), once(socket.resume(), "close")]);
});
