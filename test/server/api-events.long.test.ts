import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { call, say, stall } from "../support/strict-provider.ts";
import { reading, sequencesOf, serving, upTo, withSettings } from "./api-client.ts";

test("a reader that never reads holds up no turn, costs little, and loses nothing", async () => {
  const [MIB, MESSAGES] = [1024 * 1024, 80];
  const { daemon, ok, get, create, send, turn, events } = await serving(
    [stall(say("")), say("done")],
    withSettings({ compaction: "off" }),
  );
  const responses: ServerResponse[] = [];
  const server = http.createServer(getRequestListener(daemon.app.fetch, { overrideGlobalObjects: false }));
  server.on("request", (_, response) => responses.push(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const id = await create();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v1/sessions/${id}/sse`;
  const [stalled] = (await once(http.get(url), "response")) as [IncomingMessage];

  // Far more than the system's buffers hold, and more events than a follower queues.
  const { sequence } = await send(id);
  for (const _ of upTo(MESSAGES)) await send(id, "x".repeat(MIB / 4));
  await ok("POST", `/sessions/${id}/rewind`, { to: sequence - 1 });
  expect((await turn(id)).answer).toBe("done");
  expect(responses[0]?.socket?.bytesWritten).toBeLessThan((MESSAGES * MIB) / 8);
  expect(responses[0]?.writableLength).toBeLessThan(MIB);

  const { last_sequence } = await get(`/sessions/${id}`);
  const caughtUp = reading(stalled);
  caughtUp.ended.catch(() => {});
  await caughtUp.has("turn.completed");
  expect(sequencesOf(caughtUp.events)).toEqual(upTo(last_sequence));

  const oldest = await get(`/sessions/${id}/events?after_sequence=0`);
  expect([oldest.has_more, oldest.data[0].sequence]).toEqual([true, 1]);
  const newest = await events(id);
  expect([newest.length < MESSAGES, sequencesOf(newest).at(-1)]).toEqual([true, last_sequence]);
});

test("a list reaches back through a long turn", async () => {
  const { create, turn, events } = await serving((_, number) =>
    number < 90 ? call("glob_files", { pattern: `*.${number}` }) : say("done"),
  );
  const id = await create();
  await turn(id);
  const all = await events(id, "after_sequence=0");
  expect(all.length).toBeGreaterThan(260);
  expect([await events(id), await events(id, "limit=260")]).toEqual([all, all.slice(-260)]);
  expect(await events(id, `since_id=${all.at(-3).id}`)).toEqual(all.slice(-2));
});
