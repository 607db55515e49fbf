import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { socketCall } from "../../engine/apps/cli/live/socket-call.ts";
import { tcpOf } from "../../engine/apps/server/http/api-key.ts";
import type { ListenOptions } from "../../engine/apps/server/http/listen.ts";
import { until } from "../support/project.ts";
import { listening } from "./listen-support.ts";
import { API_KEY } from "./process.ts";

async function onPort(options: Partial<ListenOptions> = {}) {
  const server = await listening({ tcp: tcpOf({ port: 0 }, { LAWFUL_API_KEY: API_KEY }), ...options });
  const url = new URL(server.url ?? "");
  const ask = (route: string, authorization?: string, init: RequestInit = {}) =>
    fetch(new URL(route, url), { ...init, headers: authorization === undefined ? {} : { authorization } });
  const post = (body: RequestInit["body"]) =>
    ask("/api/v1/x", API_KEY, { method: "POST", body, duplex: "half" });

  /** A connection that has sent this text, and gathers what comes back. */
  function open(text: string) {
    const socket = connect(Number(url.port), url.hostname).on("error", () => {});
    const seen = { text: "", isClosed: false };
    socket.on("data", (data) => (seen.text += data)).on("close", () => (seen.isClosed = true));
    socket.write(text);
    onTestFinished(() => void socket.destroy());
    return { socket, seen };
  }
  return { ...server, ask, post, open };
}

const head = (...headers: string[]) =>
  ["POST /api/v1/x HTTP/1.1", "Host: x", `Authorization: ${API_KEY}`, ...headers, "", ""].join("\r\n");

async function problemIn(response: Response) {
  expect(response.headers.get("content-type")).toBe("application/problem+json");
  const { status, code } = (await response.json()) as { status: number; code: string };
  expect(status).toBe(response.status);
  return [status, code];
}

test("TCP is off unless a port is given, and then needs a usable key", () => {
  expect(tcpOf({}, { LAWFUL_API_KEY: API_KEY })).toBeNull();
  expect(tcpOf({ port: 0 }, { LAWFUL_API_KEY: `${API_KEY}\n` })).toEqual({
    host: "127.0.0.1",
    port: 0,
    key: API_KEY,
  });
  for (const key of [undefined, "", "short", " ".repeat(20), `${API_KEY} more`, `${API_KEY}é`])
    expect(() => tcpOf({ port: 0 }, { LAWFUL_API_KEY: key })).toThrow(/needs LAWFUL_API_KEY/);
  expect(() => tcpOf({ host: "127.0.0.1" }, {})).toThrow(/without --port/);
  expect(() => tcpOf({ port: 0, host: "" }, { LAWFUL_API_KEY: API_KEY })).toThrow(/--host is empty/);
});

test("the key opens TCP, bare or as a bearer's, and only the health needs none", async () => {
  const { ask, url, bodies } = await onPort();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/api$/);
  for (const wrong of [undefined, "", "Bearer", API_KEY.slice(1), `${API_KEY}x`, `Basic ${API_KEY}`])
    expect(await problemIn(await ask("/api/v1/sessions", wrong))).toEqual([401, "unauthorized"]);
  for (const route of ["/healthy", "/health/x", "/api/v1/sessions?/health", "/api/openapi.json"])
    expect((await ask(route)).status).toBe(401);
  expect((await ask("/health", undefined, { method: "POST" })).status).toBe(401);
  expect(bodies).toEqual([]);

  for (const right of [API_KEY, `Bearer ${API_KEY}`, `bearer ${API_KEY}`])
    expect((await ask("/api/v1/sessions", right)).status).toBe(200);
  for (const route of ["/health", "/api/health", "/api/v1/health?x"])
    expect((await ask(route)).status).toBe(200);
});

test("a body may have the stated size and no more, declared or chunked", async () => {
  const { post, open, bodies } = await onPort({ maxBodyBytes: 1000 });
  const chunked = (bytes: number) => new Blob(["x".repeat(bytes)]).stream();
  expect([(await post("x".repeat(1000))).status, (await post(chunked(1000))).status]).toEqual([200, 200]);
  for (const body of ["x".repeat(1001), chunked(1001), "x".repeat(4_000_000), chunked(4_000_000)])
    expect(await problemIn(await post(body))).toEqual([413, "too_large"]);

  // Neither has sent its whole body.
  const asking = open(head("Content-Length: 1001", "Expect: 100-continue"));
  const endless = open(`${head("Transfer-Encoding: chunked")}3e9\r\n${"x".repeat(1001)}\r\n`);
  for (const { seen } of [asking, endless]) {
    await until("it is answered", () => seen.text !== "");
    expect(seen.text).toMatch(/^HTTP\/1.1 413/);
  }
  expect(bodies.map((body) => body.length)).toEqual([1000, 1000]);

  const allowed = open(head("Content-Length: 2", "Expect: 100-continue"));
  await until("it may go on", () => allowed.seen.text.includes("100 Continue"));
  allowed.socket.write("{}");
  await until("it is answered", () => allowed.seen.text.includes("200 OK"));
});

test("JSON may be nested 64 deep, and brackets in strings do not count", async () => {
  const { post } = await onPort();
  const nested = (depth: number) => `${'{"a":['.repeat(depth / 2)}${"]}".repeat(depth / 2)}`;
  expect((await post(nested(64))).status).toBe(200);
  expect((await post(JSON.stringify([`"${"[".repeat(100)}`, ...Array(100).fill([])]))).status).toBe(200);
  for (const body of [`[${nested(64)}]`, "[".repeat(1_000_000), `["\\\\",${nested(64)}]`])
    expect(await problemIn(await post(body))).toEqual([400, "too_deep"]);
});

test("too high a rate gets 429, and strangers use up nobody else's", async () => {
  const { ask, socket } = await onPort({ maxRate: 1 });
  async function admittedOf(key: string) {
    for (let admitted = 0; ; admitted++) {
      const response = await ask("/api/v1/sessions", key);
      if (response.status !== 429) continue;
      expect(response.headers.get("retry-after")).toBe("1");
      expect(await problemIn(response)).toEqual([429, "rate_limited"]);
      return admitted;
    }
  }
  expect(await admittedOf("wrong")).toBeGreaterThanOrEqual(4);
  expect(await admittedOf(API_KEY)).toBeGreaterThanOrEqual(4);
  expect((await ask("/health")).status).toBe(200);
  expect((await socketCall(socket)("GET", "/sessions")).status).toBe(200);
});

test("large headers, slow requests and a client that leaves cost the server nothing", async () => {
  const { open, ask, warnings, bodies } = await onPort({ requestMs: 300 });
  const leaving = open(`${head("Content-Length: 10")}12345`);
  leaving.socket.end();
  const refused = [
    head(`X-Large: ${"x".repeat(17_000)}`),
    "GET /health HT",
    `${head("Content-Length: 10")}12345`,
    "nonsense\r\n\r\n",
  ].map(open);
  await until("all are closed", () => refused.every(({ seen }) => seen.isClosed));
  expect(refused.map(({ seen }) => seen.text.slice(9, 12))).toEqual(["431", "408", "408", "400"]);
  expect([warnings, bodies]).toEqual([[], []]);
  expect((await ask("/health")).status).toBe(200);
});

test("a connection too many is closed, and the socket still has room", async () => {
  const { open, socket, warnings } = await onPort({ maxConnections: 1 });
  await once(open("GET /health HTTP/1.1\r\nHost: x\r\n\r\n").socket, "data");
  const { seen } = open("GET /health HTTP/1.1\r\nHost: x\r\n\r\n");
  await until("it is closed", () => seen.isClosed);
  expect([seen.text, warnings]).toEqual(["", [expect.stringContaining("--max-connections")]]);
  expect((await socketCall(socket)("GET", "/sessions")).status).toBe(200);
});

test("a path that a URL parser would turn into another is refused", async () => {
  const { open } = await onPort();
  const statusOf = async (path: string) => {
    const { seen } = open(head("Content-Length: 0").replace("POST /api/v1/x", `DELETE /api/v1/${path}`));
    await until("it is answered", () => seen.text.includes("\r\n"));
    return Number(seen.text.split(" ")[1]);
  };
  for (const rest of ["../../../sessions/B", "%2e%2E/x", ".%2e", "..?recursive=true", "..\\..\\x", "a#b"])
    expect(await statusOf(`workspaces/A/fs/${rest}`), rest).toBe(400);
  for (const rest of ["..a/b..", "...", "a%23b%5C", "a?note=/../"])
    expect(await statusOf(`workspaces/A/fs/${rest}`), rest).toBe(200);
});
