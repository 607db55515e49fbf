// What a server does, unasked, with the sessions of one that was killed.
import { expect, test } from "vitest";
import { newId } from "../../engine/base/ids.ts";
import { LocalEngine } from "../../engine/session/engine.ts";
import { project, until } from "../support/project.ts";
import { call, say, stall } from "../support/strict-provider.ts";
import { HELD, serving } from "./process.ts";

const LOOKUP = {
  type: "client_side",
  name: "lookup",
  description: "Looks it up.",
  parameters: { type: "object" },
};

test("every unfinished session continues: in a command, a request, a client's call or the inbox", async () => {
  let isFirstServer = true;
  const scratch = await project(({ userTexts: [task], results }) => {
    if (task === "command" && results.length === 0) return HELD;
    if (task === "client" && results.length === 0) return call("lookup");
    return task === "request" && isFirstServer ? stall(say("half")) : say("done");
  });
  const first = await serving(scratch);
  const [command, request] = [await first.begin("command"), await first.begin("request")];
  const [client, inbox] = [await first.begin("client", { tools: [LOOKUP] }), await first.begin("inbox")];
  await scratch.pidIn("pid");
  await first.reaches(client, "tool.call_requested");
  await first.reaches(inbox, "turn.completed");
  await until("all have asked", () => scratch.provider.requests.length === 4);
  await first.kill();
  isFirstServer = false;

  // As if the server had died between storing a message and reading it.
  const engine = new LocalEngine(scratch);
  await (await engine.writableStore()).post(inbox, { key: newId("message"), text: "more", startsTurn: true });
  await engine.close();

  const second = await serving(scratch);
  for (const id of [command, request]) await second.reaches(id, "turn.completed");
  await second.reaches(inbox, "turn.completed", 2);
  await second.reaches(client, "turn.resumed");
  expect(scratch.read("n")).toBe("x\n");
  expect(await second.events(command, "tool.completed")).toMatchObject([{ status: "interrupted" }]);

  const [{ tool_calls }] = await second.events(client, "tool.call_requested");
  const tool_results = [{ tool_call_id: tool_calls[0].id, result: "found" }];
  expect((await second.api("POST", `/sessions/${client}/tool-results`, { tool_results })).body.accepted).toBe(
    1,
  );
  await second.reaches(client, "turn.completed");
  expect(scratch.results()).toEqual(["found"]);
  expect(await second.events(client, "tool.call_requested")).toHaveLength(1);
  expect(second.seen.stderr).toBe("");
  for (const id of [command, request, client, inbox]) (await scratch.lawful("replay", id)).exits(0);
});

async function killedWithChild() {
  const scratch = await project(({ userTexts: [task = ""], results }) => {
    if (results.length > 0) return say("done");
    return task.includes("child's task")
      ? HELD
      : call("spawn_agent", { prompt: "the child's task", workspace: "shared" });
  });
  const first = await serving(scratch);
  const id = await first.begin();
  await scratch.pidIn("pid");
  await first.reaches(id, "output.message.completed", 2);
  await first.kill();
  return { scratch, id };
}

test("a parent and its child both go on", async () => {
  const { scratch, id } = await killedWithChild();
  const second = await serving(scratch);
  await second.reaches(id, "turn.completed");
  expect(await second.events(id, "child.spawned")).toHaveLength(1);
  expect((await second.api("GET", `/sessions/${id}/result`)).body.children).toMatchObject([
    { status: "answered" },
  ]);
  expect(scratch.read("n")).toBe("x\n");
});

test("neither continues if the parent was cancelled meanwhile", async () => {
  const { scratch, id } = await killedWithChild();
  const asked = scratch.provider.requests.length;
  expect((await scratch.lawful("cancel", id, "--json")).exits(0).last.cancelled).toBe(true);
  const second = await serving(scratch, "--idle-ms", "0");
  await unloadedAll(scratch);
  expect((await second.api("GET", `/sessions/${id}/result`)).body.status).toBe("cancelled");
  expect(scratch.provider.requests).toHaveLength(asked);
  (await scratch.lawful("replay", id)).exits(0);
});

/** A load marker is removed only once its session has been loaded, woken and found idle. */
async function unloadedAll(scratch: Awaited<ReturnType<typeof project>>) {
  const engine = new LocalEngine(scratch);
  const { documents } = await engine.writableStore();
  await until("no load marker is left", async () => (await documents.list("lodging")).length === 0);
  await engine.close();
}

test("one that was cancelled or rewound, before the kill or after it, stays at rest", async () => {
  const scratch = await project(() => stall(say("half")));
  const first = await serving(scratch);
  const [cancelled, rewound] = [await first.begin(), await first.begin()];
  const [cancelledLater, rewoundLater] = [await first.begin(), await first.begin()];
  await until("all have asked", () => scratch.provider.requests.length === 4);
  expect((await first.api("POST", `/sessions/${cancelled}/cancel`)).body.status).toBe("cancelled");
  expect((await first.api("POST", `/sessions/${rewound}/rewind`, { to: 2 })).status).toBe(200);
  await first.kill();
  expect((await scratch.lawful("cancel", cancelledLater)).exits(0).stdout).toMatch(/^Cancelled/);
  (await scratch.lawful("rewind", rewoundLater, "--to", "4")).exits(0);

  await serving(scratch, "--idle-ms", "0");
  await unloadedAll(scratch);
  expect(scratch.provider.requests).toHaveLength(4);
});
