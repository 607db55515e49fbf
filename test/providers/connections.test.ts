import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { MODELS, raw, say } from "../support/strict-provider.ts";
import { connect, failureOf, replyOf, serve, talk } from "./client.ts";

const run = promisify(execFile);

function socketsOf(server: net.Server) {
  const sockets: net.Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  return sockets;
}

/** A proxy that forwards only to `port` on loopback. `onConnect` replaces its tunnel. */
async function startProxy(port: number, onConnect?: (socket: net.Socket) => void) {
  const seen: http.IncomingMessage[] = [];
  const proxy = http.createServer((request, response) => {
    seen.push(request);
    const { method, headers } = request;
    const onward = {
      host: "127.0.0.1",
      port,
      path: new URL(request.url).pathname,
      method,
      headers,
      agent: false,
    };
    request.pipe(
      http.request(onward, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))),
    );
  });
  proxy.on("connect", (request, socket: net.Socket) => {
    seen.push(request);
    if (onConnect) return onConnect(socket);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, net.connect(port, "127.0.0.1"), socket, () => {});
  });
  const sockets = socketsOf(proxy);
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return { address: `127.0.0.1:${proxy.address().port}`, seen };
}

describe("kept-alive connections", () => {
  test.each(Object.values(MODELS))("twenty rounds with %s share one", async (model) => {
    const chat = await talk(model, () => say("hi"));
    const sockets = socketsOf(chat.server);
    for (let round = 0; round < 20; round++) replyOf(await chat.send());
    expect(sockets).toHaveLength(1);
  });

  test("one that the server closed while idle costs no failure", async () => {
    const chat = await talk(MODELS.chat, [say("one"), say("two")]);
    const sockets = socketsOf(chat.server);
    await chat.send();
    sockets[0].destroy();
    expect(replyOf(await chat.send()).parts).toEqual([{ type: "text", text: "two" }]);
    expect(sockets).toHaveLength(2);
  });

  test("a new one that is dropped is a failure, and is not tried again", async () => {
    const chat = await talk(MODELS.chat, [raw((response) => response.destroy())]);
    expect(failureOf(await chat.send()).kind).toBe("connection");
    expect(chat.requests).toHaveLength(1);
  });

  test("close lets an attempt finish and then disconnects", async () => {
    const chat = await talk(MODELS.chat, [say("hi")]);
    chat.server.keepAliveTimeout = 0;
    const hungUp = once(chat.server, "connection").then(([socket]) => once(socket, "close"));
    const outcome = chat.send();
    chat.provider.close();
    expect((await outcome).kind).toBe("reply");
    await hungUp;
  });
});

describe("HTTP_PROXY", () => {
  test("carries the requests, with its credentials", async () => {
    const { server, env } = await serve(() => say("hi"));
    const proxy = await startProxy(server.address().port);
    const chat = connect(MODELS.chat, { ...env, HTTP_PROXY: `http://me:p%40ss@${proxy.address}` });
    replyOf(await chat.send());
    replyOf(await chat.send());
    const expected = [`${env.OPENAI_BASE_URL}/chat/completions`, `Basic ${btoa("me:p@ss")}`];
    expect(proxy.seen.map(({ url, headers }) => [url, headers["proxy-authorization"]])).toEqual([
      expected,
      expected,
    ]);
  });

  test.each([
    ["*", 0],
    ["other.test, 127.0.0.1", 0],
    ["127.0.0.1:PORT", 0],
    ["127.0.0.1:1", 1],
    ["27.0.0.1", 1],
  ])("with NO_PROXY=%s it sees %i requests", async (exemptions, count) => {
    const { server, env } = await serve([say("hi")]);
    const { port } = server.address();
    const proxy = await startProxy(port);
    await connect(MODELS.chat, {
      ...env,
      http_proxy: proxy.address,
      NO_PROXY: exemptions.replace("PORT", port),
    }).round();
    expect(proxy.seen).toHaveLength(count);
  });
});

describe("TLS", () => {
  const folder = mkdtempSync(join(tmpdir(), "lawful-tls-"));
  const [keyFile, certFile] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const serveTls = () => serve(() => say("hi"), { key: readFileSync(keyFile), cert: readFileSync(certFile) });

  beforeAll(async () => {
    const request =
      "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1";
    await run("openssl", [...request.split(" "), "-keyout", keyFile, "-out", certFile]);
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  /** Node reads NODE_EXTRA_CA_CERTS only as it starts. The process must also exit by itself. */
  async function inNewProcess(env: Record<string, string>, firstTokenMs = 600_000) {
    const args = ["--import", "tsx", join(import.meta.dirname, "one-attempt.ts"), String(firstTokenMs)];
    const { stdout } = await run(process.execPath, args, { env: { ...env, NODE_EXTRA_CA_CERTS: certFile } });
    return JSON.parse(stdout);
  }

  test("an untrusted certificate is refused for good, before the key is sent", async () => {
    const { env, requests } = await serveTls();
    const failure = failureOf(await connect(MODELS.anthropic, env).send());
    expect(failure.kind).toBe("rejected");
    expect(failure.message).toContain("NODE_EXTRA_CA_CERTS");
    expect(requests).toEqual([]);
  });

  test("https to a plain server suggests http", async () => {
    const { env } = await serve([]);
    const chat = connect(MODELS.chat, { OPENAI_BASE_URL: env.OPENAI_BASE_URL.replace("http", "https") });
    expect(failureOf(await chat.send()).message).toContain("should start with http://");
  });

  test("a trusted server answers directly, and through a tunnel of HTTPS_PROXY", async () => {
    const { server, env } = await serveTls();
    const proxy = await startProxy(server.address().port);
    const outcomes = await Promise.all([
      inNewProcess(env),
      inNewProcess({ ...env, HTTPS_PROXY: proxy.address }),
    ]);
    expect(outcomes).toMatchObject([{ kind: "reply" }, { kind: "reply" }]);
    expect(proxy.seen.map(({ method, url }) => `${method} ${url}`)).toEqual([
      `CONNECT 127.0.0.1:${server.address().port}`,
    ]);
  });

  test("a proxy that wants a password says so", async () => {
    const { server, env } = await serveTls();
    const proxy = await startProxy(server.address().port, (socket) => socket.end("HTTP/1.1 407 No\r\n\r\n"));
    const failure = failureOf(await connect(MODELS.anthropic, { ...env, HTTPS_PROXY: proxy.address }).send());
    expect(failure.kind).toBe("rejected");
    expect(failure.message).toContain("credentials in HTTPS_PROXY");
  });

  test("a proxy that never answers holds neither the attempt nor the process", async () => {
    const { server, env } = await serveTls();
    const proxy = await startProxy(server.address().port, () => {});
    const outcome = await inNewProcess({ ...env, HTTPS_PROXY: proxy.address }, 500);
    expect(outcome.failure.kind).toBe("first_token");
  });
});
