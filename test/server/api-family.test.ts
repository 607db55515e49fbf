// Memories and children, as a client of the server meets them.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/project.ts";
import { type Answer, call, type Request, say, together } from "../support/strict-provider.ts";
import { type Seen, serving, textMessage, typesOf, withSettings } from "./api-client.ts";

const read = (path: string) => call("read_file", { path });
const write = (path: string) => call("write_file", { path, content: "kept" });

/** The model makes the calls that are listed under its first message, and then answers. */
function byTask(tasks: Record<string, Answer[]>) {
  return ({ userTexts: [task = ""], results }: Request) =>
    results.length === 0 ? together(...(tasks[task] ?? [])) : say("done");
}

test("a memory is mounted by the capability or the field, and each agent has a store of its own", async () => {
  const script = byTask({
    write: ["/memory/docs/a", "mnt/b", "/memory/agent/c", "/memory/user/d"].map(write),
    read: ["/memory/docs/b", "/memory/agent/c", "/memory/user/d"].map(read),
  });
  const { daemon, ok, get, create, turn, events, stream, refusal } = await serving(
    script,
    withSettings({ subjectMemories: "read_write" }),
  );
  const docs = await ok("POST", "/memories", { name: "docs" });
  const mounts = [{ memory: docs.id }, { memory: docs.id, path: "/workspace/mnt", mode: "readwrite" }];
  const capabilities = [{ ref: "memory", config: { mounts } }];
  const agent = await ok("POST", "/agents", { name: "one", system_prompt: "", capabilities });
  await ok("POST", "/agents", { name: "two", system_prompt: "" });
  async function successesOf(task: string, fields: object) {
    const id = await create(fields);
    await turn(id, task);
    const ends = await events(id, "types=tool.completed");
    const [{ data: reply }] = await events(id, "types=output.message.completed");
    const endOf = (made: Seen) => ends.find(({ data }) => data.tool_call_id === made.id).data;
    return { id, told: reply.message.content.map((made: Seen) => endOf(made).success) };
  }

  const { id, told } = await successesOf("write", { agent_name: "one" });
  expect(told).toEqual([false, true, true, true]);
  expect((await get(`/memories/${docs.id}/fs/b`)).content).toBe("kept");
  const written = await events(id, "types=memory.written");
  const live = await stream(id, "types=memory.written");
  await live.has("memory.written", 3);
  expect([live.events, written.map(({ data }) => data.path)]).toEqual([written, ["/b", "/c", "/d"]]);

  await ok("PATCH", "/agents/one", { name: "renamed" });
  expect((await successesOf("read", { agent_id: agent.id })).told).toEqual([true, true, true]);
  const other = { agent_name: "two", memories: [{ memory: "docs" }] };
  expect((await successesOf("read", other)).told).toEqual([true, false, true]);
  const moved = await create({ agent_id: agent.id, memories: [{ memory: docs.id, path: "/registry" }] });
  expect((await events(moved))[0].data.system).toContain(
    'only: /registry ("docs", read-only), /memory/agent',
  );

  const stores = (await daemon.engine.memories.list()).filter(({ scope }) => scope !== "shared");
  expect(stores.map(({ name }) => name)).toContain(`agent:${agent.id}`);
  for (const memory of stores.flatMap((store) => [store.id, store.name]))
    expect(await refusal("POST", "/sessions", { memories: [{ memory }] })).toMatch(/^400 .*only in its own/);
  expect(await refusal("POST", "/sessions", { memories: [{ memory: "none" }] })).toMatch(/^400 .*no memory/);
});

test("a child uses its parent's mounts, is steered only by it, and is kept and deleted with it", async () => {
  const script = byTask({
    delegate: [call("spawn_agent", { prompt: "note", workspace: "isolated" })],
    note: [write("mnt/note"), write("/memory/agent/note"), write("file")],
  });
  const { scratch, daemon, api, ok, get, create, send, turn, events, stream, refusal } =
    await serving(script);
  const docs = await ok("POST", "/memories", { name: "docs" });
  const memories = [{ memory: "docs", path: "mnt", access: "read_write" }];
  const agent = await ok("POST", "/agents", { name: "one", system_prompt: "", memories });
  const id = await create({ agent_id: agent.id });
  const [route, live] = [
    `/sessions/${id}`,
    await stream(id, "types=child.spawned,child.event,child.reported"),
  ];
  const [{ id: child }] = (await turn(id, "delegate")).children;
  await live.has("child.reported");

  const { cwd, workspace_id } = await get(route);
  expect((await get(`/workspaces/${workspace_id}/fs`)).data).toMatchObject([{ path: "/file" }]);
  expect((await get(`/memories/${docs.id}/fs/note`)).content).toBe("kept");
  expect((await daemon.engine.memories.read(`agent:${agent.id}`, "note")).size_bytes).toBe(4);
  const relayed = live.events.filter(({ type }) => type === "child.event").map(({ data }) => data.event);
  expect(typesOf(relayed).filter((type) => type === "memory.written")).toHaveLength(2);
  expect(await events(child, "types=memory.written")).toHaveLength(2);
  expect(typesOf(await events(id, "types=child.spawned,child.merged,child.reported,memory.written"))).toEqual(
    ["child.spawned", "child.merged", "child.reported"],
  );

  const orders = {
    messages: textMessage("a"),
    cancel: {},
    resume: {},
    rewind: { to: 1 },
    jobs: { command: "ls" },
  };
  for (const [order, body] of Object.entries(orders))
    expect(await refusal("POST", `/sessions/${child}/${order}`, body)).toMatch(/^409 .*is a subagent/);

  const lines = (await (await daemon.app.request(`/api/v1${route}/export`)).text()).trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toContainEqual({
    type: "child",
    session_id: child,
    parent_id: id,
  });
  expect(await get(`${route}/audit`)).toMatchObject({
    ok: true,
    children: [{ session_id: child, ok: true }],
  });
  expect((await api("GET", `${route}/report`)).text).toContain("/memory/agent/note");

  await send(id);
  await ok("DELETE", route);
  await live.ended;
  const left = fs.readdirSync(path.join(scratch.home, "sessions"));
  expect([(await get("/sessions")).total, fs.existsSync(cwd), left]).toEqual([0, false, []]);
});

test("deleting a session stops its running subagent", async () => {
  const script = byTask({
    delegate: [call("spawn_agent", { prompt: "wait" })],
    wait: [call("bash", { command: "echo $$ > pid; sleep 60" })],
  });
  const { scratch, ok, get, create, send } = await serving(script);
  const id = await create({ cwd: scratch.cwd });
  await send(id, "delegate");
  await until("the child's command runs", () => scratch.exists("pid") && scratch.read("pid") !== "");
  await ok("DELETE", `/sessions/${id}`);
  expect((await get("/sessions")).total).toBe(0);
  expect(() => process.kill(Number(scratch.read("pid")), 0)).toThrow("ESRCH");
});

test("a client runs no command in a session whose blueprint has no shell", async () => {
  const { create, refusal } = await serving([], withSettings({ blueprint: { name: "explorer" } }));
  expect(await refusal("POST", `/sessions/${await create()}/jobs`, { command: "true" })).toMatch(/^403 /);
});

test("a child does not get the built-in tool that a client's replaces in its parent", async () => {
  const script = byTask({
    delegate: [call("spawn_agent", { prompt: "look" })],
    look: [call("list_directory")],
  });
  const { create, turn, events } = await serving(script);
  const tools = [{ name: "list_directory", description: "Lists the client's.", parameters: {} }];
  const [child] = (await turn(await create({ tools }), "delegate")).children;
  expect(await events(child.id, "types=tool.completed")).toMatchObject([{ data: { success: false } }]);
});
