import { expect, test } from "vitest";
import { library } from "../../support/library.ts";
import { until } from "../../support/project.ts";
import { afterDyn, dyn, has, httpServer, streaming } from "./support.ts";

test("over HTTP, a lost, huge or refused answer fails its call once, and headers stay at their origin", async () => {
  const elsewhere = await httpServer();
  const huge = "x".repeat(2 ** 24 + 1);
  const tools: Parameters<typeof httpServer>[0] = {
    lost: (response) => streaming(response).write(": working\n\n", () => response.destroy()),
    paused: (response) => streaming(response).end("id: 1\nretry: 1\ndata:\n\n"),
    hugeEvent: (response) => streaming(response).write(`data: ${huge}`),
    hugeBody: (response) => response.end(huge),
    forgotten: (response) => response.writeHead(404).end("who is literal-team, at sig=a-signature?"),
    fine: (response, answer) => response.end(answer),
  };
  const server = await httpServer(tools);
  const headers = { "X-Team": "literal-team" };
  const it = await afterDyn(
    [...Object.keys(tools).map((name) => dyn(`h/${name}`)), dyn("near/fine"), dyn("far/")],
    {
      mcpServers: {
        h: { url: `http://me:pass%20word@${server.host}/mcp?sig=a-signature`, headers },
        near: { url: `${server.url}/moved?to=/mcp`, headers },
        far: { url: `${server.url}/moved?to=${elsewhere.url}`, headers },
      },
    },
  );
  expect(it.outputs).toEqual([
    has("not repeated"),
    "answered",
    has("more than 16 MiB"),
    has("more than 16 MiB"),
    has("HTTP 404 who is [key hidden], at sig=[key hidden]?"),
    "answered",
    "answered",
    has("another origin"),
  ]);
  expect(["lost", "paused", "forgotten"].map(server.count)).toEqual([1, 1, 1]);
  expect(server.seen.filter(({ what, url }) => what === "initialize" && url?.includes("sig"))).toHaveLength(
    3,
  );
  expect(server.seen.find(({ what }) => what === "GET")?.headers).toMatchObject({
    authorization: `Basic ${btoa("me:pass word")}`,
    "x-team": "literal-team",
    "mcp-session-id": "one",
    "last-event-id": "1",
  });
  expect(elsewhere.seen).toEqual([]);
});

test("over HTTP, a stopped call is cancelled and its stream is closed", async () => {
  let closed = 0;
  const server = await httpServer({
    hang: (response) =>
      streaming(response)
        .on("close", () => closed++)
        .flushHeaders(),
  });
  const it = await library([dyn("h/hang")]);
  const session = await it.create({ settings: { mcpServers: { h: { url: server.url } } } });
  const running = session.run("go");
  await until("it is called", () => server.count("hang") === 1);
  await Promise.all([session.close(), running]);
  expect(server.seen.slice(-2).map(({ what }) => what)).toEqual(["notifications/cancelled", "DELETE"]);
  await until("the stream is closed", () => closed === 1);
});
