import type { ServerResponse } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { type BusMessage, EventBus } from "../../engine/apps/hosting/event-bus.ts";
import { eventId, replyIdOf } from "../../engine/base/ids.ts";
import { until } from "../support/project.ts";
import { call, chatChunk, raw, say, sse, stall } from "../support/strict-provider.ts";
import { clientOf, idOf, type Seen, sequencesOf, serving, typesOf, upTo } from "./api-client.ts";
import { daemonOn } from "./support.ts";

const isStored = ({ type }: Seen) => !/delta|progress/.test(type);

test("a list of events takes every parameter", async () => {
  const script = [call("list_directory", { path: "." }), say("A Needle"), say("again")];
  const { get, create, events, turn, refusal } = await serving(script);
  const id = await create();
  await turn(id);
  await turn(id);
  const all = await events(id);
  const find = (type: string) => all.find((event) => event.type === type);
  const [started, tool, end] = [find("turn.started"), find("tool.started"), find("turn.completed")];
  const at = all.indexOf(tool);

  expect(sequencesOf(all)).toEqual(upTo((await get(`/sessions/${id}`)).last_sequence));
  expect([all[0].context, tool.context, find("session.activated").data]).toEqual([
    {},
    started.data,
    started.data,
  ]);
  expect(find("output.message.started").data.message_id).toBe(
    find("output.message.completed").data.message.id,
  );
  const firstTurn = all.slice(all.indexOf(started), all.indexOf(end) + 2);
  expect(firstTurn.at(-1).type).toBe("session.idled");

  const cases: [string, Seen[]][] = [
    [`since_id=${tool.id}`, all.slice(at + 1)],
    [`since_id=${end.id}`, all.slice(all.indexOf(end) + 1)],
    [`after_sequence=${tool.sequence}`, all.slice(at + 1)],
    [`before_sequence=${tool.sequence}&limit=2`, all.slice(at - 2, at)],
    ["limit=3&order_desc=true", all.slice(-3).reverse()],
    [`around=${tool.id}&window=1`, all.slice(at - 1, at + 2)],
    ["types=tool.started&types=tool.completed&exclude=tool.completed", [tool]],
    ["tool_name=list_directory", [tool, find("tool.completed")]],
    [`turn_id=${started.data.turn_id}`, firstTurn],
    ["q=a%20needle&types=turn.completed", [end]],
    [`from_ts=${end.ts}&to_ts=${end.ts}`, all.filter(({ ts }) => ts === end.ts)],
    ["exec_id=a", []],
    ["trace_id=a", []],
    ["tags=a", []],
  ];
  for (const [query, expected] of cases) expect(await events(id, query), query).toEqual(expected);
  const wrong = [
    "types=turn.done",
    "limit=0",
    `since_id=${idOf("event", 0)}`,
    `since_id=${eventId(id, 999)}`,
  ];
  for (const query of wrong) expect(await refusal("GET", `/sessions/${id}/events?${query}`)).toMatch(/^400 /);
  expect(await refusal("GET", `/sessions/${id}/sse?exclude=nothing`)).toMatch(
    /^400 .*no event type "nothing"/,
  );
});

test("a stream continues from any event, and ends a turn that met a limit", async () => {
  const script = [call("list_directory", { path: "." }), say("done")];
  const { ok, create, events, turn, stream, daemon } = await serving(script);
  const id = await create({ max_iterations: 1 });
  const live = await stream(id);
  const { message } = await turn(id);
  await ok("POST", `/sessions/${id}/resume`);
  await live.has("session.idled", 2);

  const all = await events(id);
  expect([live.names[0], live.events.filter(isStored)]).toEqual(["connected", all]);
  const limited = typesOf(all).indexOf("turn.limited");
  expect(all.slice(limited + 1, limited + 5)).toMatchObject([
    { type: "turn.failed", data: { error: message } },
    { type: "session.idled" },
    { type: "turn.resumed" },
    { type: "session.activated", data: all[limited].context },
  ]);

  const others = await Promise.all(live.events.map((event) => stream(id, `since_id=${event.id}`)));
  const newer = await stream(id, `since_id=${all[0].id}&types=turn.failed,turn.completed`, {
    "last-event-id": all[limited + 1].id,
  });
  await newer.has("turn.completed");
  const expected = live.events.map((_, index) => live.events.slice(index + 1).filter(isStored));
  await until("all have caught up", () =>
    others.every((it, index) => it.events.length >= expected[index].length),
  );
  await daemon.stop(AbortSignal.abort());
  await Promise.all([live, newer, ...others].map(({ ended }) => ended));
  expect(others.map((other) => other.events)).toEqual(expected);
  expect(newer.names).toEqual(["connected", "turn.completed"]);
});

test("a reader who joins in mid-reply, or after a restart, misses nothing", async () => {
  let reply: ServerResponse | undefined;
  const open = raw((response) => {
    reply = response;
  });
  const { scratch, daemon, create, send, stream } = await serving([open, say("recovered")]);
  const write = (...texts: string[]) => reply?.write(sse(...texts.map((content) => chatChunk({ content }))));
  const id = await create();
  const early = await stream(id);
  await send(id);
  await until("the model is asked", () => reply);
  write("a", "b", "c");
  await until("it has said abc", () => early.events.at(-1).data.accumulated === "abc");
  const late = await stream(id, "types=output.message.delta&types=input.message");
  await send(id, "meanwhile");
  await late.has("input.message", 2);
  write("d");
  await late.has("output.message.delta");
  const { message_id, turn_id } = early.events.find(({ type }) => type === "output.message.started").data;
  expect(late.events.at(-1).data).toEqual({ turn_id, message_id, delta: "d", accumulated: "abcd" });

  await daemon.stop(AbortSignal.abort());
  await early.ended;
  const second = clientOf(await daemonOn(scratch));
  const rest = await second.stream(id, `since_id=${early.events.at(-1).id}`);
  await rest.has("session.idled");
  expect([...early.events, ...rest.events].filter(isStored)).toEqual(await second.events(id));
});

test("deltas are merged to ten a second, and stop after one is lost", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [bus, session_id, heard] = [new EventBus(), idOf("session", 1), [] as Seen[]];
  bus.subscribe(session_id, (message) => message.type === "output.message.delta" && heard.push(message.data));
  const publish = (event: object) => bus.publish({ session_id, ...event } as BusMessage);
  const begin = (sequence: number) =>
    publish({ type: "output.message.started", sequence, data: { turn_id: "t" } });
  const delta = (sequence: number, live: number) =>
    publish({ type: "output.message.delta", id: eventId(session_id, sequence, live), data: { delta: "x" } });

  begin(5);
  for (const live of upTo(1000)) {
    delta(5, live);
    vi.advanceTimersByTime(1);
  }
  expect(heard.map(({ accumulated }) => accumulated.length)).toEqual(upTo(10).map((tick) => 100 * tick));
  expect(heard.map((data) => data.delta).join("")).toBe(heard.at(-1).accumulated);
  for (const live of [1002, 1003]) delta(5, live);
  begin(9);
  delta(9, 1);
  publish({ type: "reached", sequence: 10 });
  expect(heard.slice(10)).toEqual([{ delta: "x", accumulated: "x", message_id: replyIdOf("t", 9) }]);
});

test("a quiet stream has a heartbeat, and a reader who falls behind gets its deltas as one", async () => {
  const { daemon, create, send, stream } = await serving([stall(say("a"))]);
  const id = await create();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const response = await daemon.app.request(
    `/api/v1/sessions/${id}/sse?types=session.created,output.message.delta`,
  );
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const next = async () => Buffer.from((await reader.read()).value ?? []).toString();
  expect([await next(), await next()]).toEqual([
    expect.stringMatching("connected"),
    expect.stringMatching("created"),
  ]);
  vi.advanceTimersByTime(600_000);
  expect(await next()).toBe(": heartbeat\n\n");
  vi.useRealTimers();

  const prompt = await stream(id);
  await send(id);
  await prompt.has("output.message.delta");
  const first = prompt.events.at(-1);
  const more = { ...first, id: eventId(id, sequencesOf(prompt.events).length, 2), data: { delta: "b" } };
  daemon.bus.publish(more);
  await prompt.has("output.message.delta", 2);
  expect(await next()).toMatch(/"delta":"ab".*"accumulated":"ab"/);
  await reader.cancel();
});

test("a child's deltas are in its own stream, and not in its parent's", () => {
  const [bus, parent, child] = [new EventBus(), idOf("session", 1), idOf("session", 2)];
  const heard = { [parent]: [] as Seen[], [child]: [] as Seen[] };
  for (const id of [parent, child]) bus.subscribe(id, (message) => heard[id]?.push(message));
  const events = [
    { type: "output.message.started", sequence: 3, data: { turn_id: "t" } },
    { type: "output.message.delta", id: eventId(child, 3, 1), data: { delta: "x" } },
    { type: "output.message.completed", sequence: 4 },
  ];
  for (const event of events) {
    const data = { child_id: child, event: { ...event, session_id: child } };
    bus.publish({ type: "child.event", session_id: parent, data } as BusMessage);
  }
  expect(heard[child]).toMatchObject([events[0], { data: { accumulated: "x" } }, events[2]]);
  expect(heard[parent]?.map(({ data }) => data.event)).toMatchObject([events[0], events[2]]);
});
