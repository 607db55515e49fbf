// Servers for the tests of MCP, and a session that calls them.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import type { SettingsInput } from "../../../engine/base/settings/schema.ts";
import { library } from "../../support/library.ts";
import { type Answer, call, say, together } from "../../support/strict-provider.ts";

export const dyn = (name?: string, input?: object) => call("dyn", { name, arguments: input });

export const fixture = (...args: string[]) => ({
  command: process.execPath,
  args: [path.join(import.meta.dirname, "server.mjs"), ...args],
});

/** Runs one batch of calls in this process, and gives what the model read of each. Images are only journaled. */
export async function afterDyn(calls: Answer[], settings: SettingsInput, env = {}) {
  const it = await library([together(...calls), say("Done.")]);
  Object.assign(it.env, env);
  const session = await it.create({ settings });
  await session.run("go");
  return {
    ...it,
    session,
    outputs: it.results(),
    statuses: it.data("tool.completed").map(({ status }) => status),
  };
}

type Handler = (response: http.ServerResponse, answer: string) => unknown;

export const streaming = (response: http.ServerResponse) =>
  response.writeHead(200, { "content-type": "text/event-stream" });

/** A server on loopback whose tools write their own responses. /moved?to=URL redirects. */
export async function httpServer(tools: Record<string, Handler> = {}) {
  const seen: { what: string; url?: string; headers: http.IncomingHttpHeaders }[] = [];
  let lastAnswer = "";

  const server = http.createServer(async (request, response) => {
    const { url, headers } = request;
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    const answer = (result: object) => JSON.stringify({ jsonrpc: "2.0", id, result });
    seen.push({ what: params?.name ?? method ?? request.method, url, headers });

    const [, location] = /^\/moved\?to=(.*)/.exec(url ?? "") ?? [];
    if (location) return response.writeHead(307, { location }).end();
    if (request.method === "GET") return streaming(response).end(`data: ${lastAnswer}\n\n`);
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/call") {
      lastAnswer = answer({ content: [{ type: "text", text: "answered" }] });
      return tools[params.name](response, lastAnswer);
    }
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "one" });
    if (method === "tools/list")
      return response.end(answer({ tools: Object.keys(tools).map((name) => ({ name })) }));
    const serverInfo = { name: "mock", version: "1" };
    response.end(
      answer({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    host,
    url: `http://${host}`,
    seen,
    count: (what: string) => seen.filter((it) => it.what === what).length,
  };
}

export const has = (text: string) => expect.stringContaining(text);
export const like = (pattern: RegExp) => expect.stringMatching(pattern);
export const toolsIn = (listing: string) =>
  listing
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
