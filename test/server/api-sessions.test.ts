import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { LocalEngine } from "../../engine/session/engine.ts";
import { project } from "../support/project.ts";
import { call, MODELS, say, stall, think, together } from "../support/strict-provider.ts";
import { clientOf, idOf, type Seen, serving, textMessage, withSettings } from "./api-client.ts";
import { daemonOn } from "./support.ts";

const AGENT = { name: "helper", system_prompt: "AGENT-PROMPT" };
const TOOL = {
  type: "client_side",
  name: "weather",
  description: "Looks outside.",
  parameters: { type: "object" },
};

test("agents are applied by name or id, changed, listed and archived", async () => {
  const { api, ok, get, refusal } = await serving();
  const [first, twin] = await Promise.all([ok("POST", "/agents", AGENT), ok("POST", "/agents", AGENT)]);
  expect(twin.id).toBe(first.id);
  const route = `/agents/${first.id}`;
  const network_access = { allowed: ["example.com"], blocked: [] };
  await ok("PATCH", route, { network_access, display_name: "Little Helper" });
  expect(await ok("POST", "/agents", { ...AGENT, system_prompt: "new" })).toMatchObject({
    id: first.id,
    system_prompt: "new",
    network_access,
  });
  expect(await ok("PUT", "/agents/helper", AGENT)).not.toHaveProperty("network_access");

  const other = `/agents/${idOf("agent", 1)}`;
  const body = { ...AGENT, name: "other", description: "Reads Mail" };
  expect([(await api("PUT", other, body)).status, (await api("PUT", other, body)).status]).toEqual([
    201, 200,
  ]);
  expect(await refusal("PATCH", other, { name: "helper" })).toMatch(/^409 .* is named "helper"/);
  expect(await refusal("PUT", "/agents/third", AGENT)).toMatch(/^400 /);
  expect(await refusal("POST", "/agents", { ...AGENT, name: "Not A Name" })).toMatch(/^400 name/);
  expect(await refusal("POST", "/agents", { ...AGENT, id: "agent_1" })).toMatch(/^400 id/);

  const page = await get("/agents?limit=1");
  expect(page).toMatchObject({ total: 2, data: [{ name: "other" }], agents: page.data });
  expect(page.next_url).toContain("offset=1");
  expect((await get("/agents?search=mail%20reads")).total).toBe(1);

  expect((await api("DELETE", route)).status).toBe(204);
  expect([(await get("/agents")).total, (await get("/agents?include_archived=true")).total]).toEqual([1, 2]);
  expect(await refusal("POST", "/sessions", { agent_name: "helper" })).toMatch(/^409 .*archived/);
  expect(await refusal("POST", "/sessions", { agent_name: "nobody" })).toMatch(/^404 /);
});

test("a session has its agent's setup under its own, in a private directory that goes with it", async () => {
  const server = withSettings({ network: { blocked: ["a.test"] }, policy: { denyTools: ["python"] } });
  const { api, ok, get, events, turn, provider } = await serving([say("done")], server);
  const initial_files = [{ path: "/workspace/AGENTS.md", content: "HOUSE-RULES" }];
  const agent = await ok("POST", "/agents", { ...AGENT, initial_files, max_iterations: 7, tools: [TOOL] });
  const session = await ok("POST", "/sessions", {
    id: idOf("session", 2),
    agent_id: agent.id,
    title: "First",
    model_id: "compat/other",
    system_prompt: "OWN-PROMPT",
    network_access: { blocked: ["b.test"] },
    settings: { policy: { denyTools: [] } },
    initial_files: [{ path: "a/b.bin", content: "AAE=", encoding: "base64", is_readonly: true }],
  });
  const { id, cwd } = session;
  expect(session).toMatchObject({
    id: idOf("session", 2),
    status: "started",
    workspace_id: idOf("workspace", 2),
  });
  expect(fs.statSync(cwd).mode & 0o777).toBe(0o700);
  expect([...fs.readFileSync(path.join(cwd, "a/b.bin"))]).toEqual([0, 1]);
  expect((await events(id))[0].data.settings).toMatchObject({
    maxRounds: 7,
    budgetSubjects: { agent: agent.id },
    network: [{ blocked: ["a.test"] }, { blocked: ["b.test"] }],
    policy: [{ denyTools: ["python"] }, { denyTools: [] }],
  });

  expect(await turn(id)).toMatchObject({ status: "answered", answer: "done" });
  expect(provider.requests[0]).toMatchObject({ model: "other", tools: expect.arrayContaining(["weather"]) });
  expect(provider.requests[0]?.system).toMatch(/AGENT-PROMPT.*OWN-PROMPT.*HOUSE-RULES/s);
  expect(await ok("PATCH", `/sessions/${id}`, { tags: ["blue"] })).toMatchObject({
    title: "First",
    tags: ["blue"],
    usage: { output_tokens: 10 },
  });

  await ok("POST", "/sessions");
  const totals = ["", `agent_id=${agent.id}`, "search=BLUE", "search=red"].map((query) =>
    get(`/sessions?${query}`),
  );
  expect((await Promise.all(totals)).map(({ sessions }) => sessions.length)).toEqual([2, 1, 1, 0]);
  expect((await api("POST", "/sessions", { id })).status).toBe(409);
  expect([(await api("DELETE", `/sessions/${id}`)).status, fs.existsSync(cwd)]).toEqual([204, false]);
  expect((await api("GET", `/sessions/${id}`)).status).toBe(404);
});

test("a request that asks for too much is refused, and leaves nothing behind", async () => {
  const server = withSettings({ children: { models: [MODELS.responses, "script/a.json"] } });
  const { scratch, get, create, refusal } = await serving([], server, { "mine.txt": "mine" });
  const { cwd, home, root } = scratch;
  fs.symlinkSync(home, scratch.at("home"));
  const files = (...paths: string[]) => ({ initial_files: paths.map((it) => ({ path: it, content: "x" })) });
  const trustedOnly = [
    ...[{ model: "compat/x" }, { extensions: ["x"] }, { transport: null }, { verify: "x" }, { prices: {} }],
    ...[{ budget: { usd: { limit: 1 } } }, { compaction: { summarization: { model: "compat/x" } } }],
  ];
  const cases: [object, RegExp][] = [
    ...trustedOnly.map((settings): [object, RegExp] => [{ settings }, /^400 a request may not set/]),
    [{ settings: { maxRound: 1 } }, /^400 .*nearest is "maxRounds"/],
    [{ cwd: "project" }, /^400 .*absolute/],
    [{ cwd: "" }, /^400 .*absolute/],
    [{ cwd: scratch.at("nowhere") }, /^400 .*does not exist/],
    [{ cwd: scratch.at("mine.txt") }, /^400 .*not a directory/],
    [{ cwd: scratch.at("home") }, /^400 .*engine's home/],
    [{ model: MODELS.anthropic }, /^400 .*compat\/NAME or openai/],
    [{ model_id: "script/a.json" }, /^400 .*not allowed/],
    [{ mcpServers: { a: { command: "true" } } }, /^400 mcpServers/],
    [{ networkAccess: { allowed: ["a.test"] } }, /^400 .*networkAccess/],
    [{ network_access: { allowed: ["a b"] } }, /^400 network_access/],
    [{ tools: [{ ...TOOL, name: "bash" }] }, /^400 .*core tool/],
    [{ tools: [{ ...TOOL, name: "a b" }] }, /^400 tools.0.name/],
    [{ tools: [TOOL, TOOL] }, /^400 two tools/],
    [{ tools: [{ ...TOOL, parameters: { required: "city" } }] }, /^400 .*required must be array/],
    [{ tools: [{ ...TOOL, parameters: { type: "string" } }] }, /^400 .*JSON Schema/],
    [{ capabilities: [{ ref: "memory", config: { mounts: [{}] } }] }, /^400 .*capability memory/],
    [files("../out"), /^400 /],
    [{ cwd, ...files("new/a", "home/x") }, /^403 /],
    [{ cwd: root, ...files("home/settings.json") }, /^403 /],
    [{ cwd, ...files("new/a", "mine.txt") }, /^409 /],
    [
      { initial_files: [{ path: ".lawful/settings.json", content: '{"verify": "true"}' }] },
      /^400 .*may not set/,
    ],
  ];
  for (const [body, words] of cases) expect(await refusal("POST", "/sessions", body)).toMatch(words);
  expect(await refusal("POST", "/agents", { ...AGENT, settings: { verify: "true" } })).toMatch(/^400 /);

  expect([fs.readdirSync(cwd).sort(), scratch.read("mine.txt")]).toEqual([["home", "mine.txt"], "mine"]);
  expect([fs.readdirSync(path.join(home, "directories")), (await get("/sessions")).total]).toEqual([[], 0]);
  expect(await get(`/sessions/${await create({ cwd, model: MODELS.responses })}`)).toMatchObject({ cwd });
});

test("a server on a script takes that one by name, and no other", async () => {
  const scratch = await project([], { "own.json": "[]" });
  const model = `script/${scratch.at("own.json")}`;
  const { create, refusal } = clientOf(await daemonOn(scratch, { defaults: { model, settings: {} } }));
  expect(await create({ model_id: model })).toMatch(/^session_/);
  expect(await refusal("POST", "/sessions", { model_id: `${model}5` })).toMatch(/^400 .*leave it out$/);
});

test("a client that sends no result fails the call at clientWaitMs", async () => {
  const { create, turn, events, provider } = await serving([call("weather"), say("unknown")]);
  const id = await create({ tools: [TOOL], settings: { clientWaitMs: 20 } });
  await turn(id, "weather?");
  expect(await events(id, "types=tool.wait_expired")).toMatchObject([
    { data: { waited_for: "client", limit_ms: 20 } },
  ]);
  expect(provider.requests[1]?.results).toEqual([expect.stringContaining("no result within 20 ms")]);
});

test("a message is sent once for its id, and a client's tool gets its result", async () => {
  const script = [together(think("hm"), call("weather"), call("weather")), say("sunny")];
  const { ok, get, create, events, reaches, refusal, provider } = await serving(script);
  const id = await create({ tools: [TOOL] });
  const [messages, results] = [`/sessions/${id}/messages`, `/sessions/${id}/tool-results`];
  const answering = (tool_call_id: string, rest = {}) => ({ tool_results: [{ tool_call_id, ...rest }] });
  expect(await refusal("POST", results, answering("x"))).toMatch(/^409 .*not waiting for tool results/);
  expect(await refusal("POST", messages, { message: { content: [{ type: "image", url: "x" }] } })).toMatch(
    /^422 /,
  );
  expect(await refusal("POST", messages, textMessage(" "))).toMatch(/^400 .*empty/);
  expect(await refusal("POST", messages, { ...textMessage("a"), controls: { modelId: "x" } })).toMatch(
    /^422 /,
  );

  const message = { ...textMessage("weather?"), id: idOf("message", 3) };
  const sent = await ok("POST", messages, message);
  expect(sent).toMatchObject({ id: message.id, role: "user", sequence: 2, content: message.message.content });
  await reaches(id, "waitingfortoolresults");
  expect(await refusal("GET", `/sessions/${id}/result`)).toMatch(/^409 /);
  expect(await refusal("POST", results, answering("x"))).toMatch(/^409 .*these ids/);
  const [one, two] = (await events(id, "types=tool.call_requested")).flatMap(({ data }) => data.tool_calls);
  expect(await ok("POST", results, answering(one.id, { result: { sky: "clear" } }))).toMatchObject({
    accepted: 1,
  });
  await reaches(id, "waitingfortoolresults");
  await ok("POST", results, answering(two.id, { error: "no window" }));
  await reaches(id, "idle");

  expect(await ok("POST", messages, message)).toEqual(sent);
  expect(await refusal("POST", messages, { ...message, ...textMessage("other") })).toMatch(/^409 /);
  expect(provider.requests.map(({ results }) => results)).toEqual([
    [],
    ['{"sky":"clear"}', expect.stringContaining("no window")],
  ]);
  const list = await get(messages);
  expect(list.messages.map(({ role }: Seen) => role).join(" ")).toBe(
    "user agent tool_result tool_result agent",
  );
  expect(list.data[1]).toMatchObject({
    thinking: "hm",
    content: [{ type: "tool_call" }, { type: "tool_call" }],
  });
  expect(list.data[3].content[0].error).toContain("no window");
  expect(await get(`${messages}?limit=1`)).toMatchObject({ data: [list.data[4]], has_more: true });
});

test("a turn is cancelled, resumed, forked and rewound", async () => {
  const { ok, get, create, send, turn, reaches, refusal, stream } = await serving([
    stall(say("th")),
    say("one"),
    say("two"),
    say("forked"),
  ]);
  const id = await create({ title: "Source", tags: ["a"] });
  const order = (name: string, body?: object) => ok("POST", `/sessions/${id}/${name}`, body);
  expect(await refusal("GET", `/sessions/${id}/result`)).toMatch(/^409 .*no turn/);
  const live = await stream(id);
  await send(id);
  await live.has("output.message.delta");
  expect([(await get(`/sessions/${id}`)).status, await order("unload")]).toEqual([
    "active",
    { unloaded: false },
  ]);
  expect([(await order("cancel")).status, (await order("cancel")).status]).toEqual(["cancelled", "no_op"]);
  expect(await order("resume")).toEqual({ resumed: true, resumed_budgets: 0, session_id: id });
  await reaches(id, "idle");
  const at = (await get(`/sessions/${id}`)).last_sequence;
  expect((await turn(id)).answer).toBe("two");

  const fork = await order("fork", { at });
  expect(fork).toMatchObject({ title: "Source", tags: ["a"], status: "idle" });
  expect((await turn(fork.id)).answer).toBe("forked");
  expect(await order("rewind", { to: at })).toEqual({ to: at, stopped_jobs: [], stopping_jobs: [] });
  expect((await get(`/sessions/${id}/result`)).answer).toBe("one");
  expect((await get(`/sessions/${id}/messages`)).data).toHaveLength(2);
  expect(await refusal("POST", `/sessions/${id}/rewind`, { to: 999 })).toMatch(/^400 .*no event 999/);
  expect(await order("unload")).toEqual({ unloaded: true });
});

test("sessions that others made are listed and read, and one that cannot be resumed says why", async () => {
  const spawn = call("spawn_agent", { prompt: "look", workspace: "shared" });
  const { scratch, daemon, get, refusal } = await serving((request) =>
    request.userTexts[0] === "delegate" && request.results.length === 0 ? spawn : say("done"),
  );
  const engine = new LocalEngine({ home: scratch.home, env: scratch.env });
  const parent = await engine.createSession({ cwd: scratch.cwd, model: MODELS.chat, name: "main" });
  await parent.run("delegate");
  await engine.close();

  const [child, root] = (await get("/sessions")).data;
  expect(root).toMatchObject({
    id: parent.id,
    name: "main",
    status: "idle",
    state: "answered",
    agent_id: null,
  });
  expect(child.parent_session_id).toBe(parent.id);
  expect((await get(`/sessions/${child.id}/messages`)).data[0].role).toBe("user");
  expect(await get(`/sessions/${child.id}/budgets`)).toEqual([]);
  expect(await refusal("DELETE", `/sessions/${child.id}`)).toMatch(/^400 .*is a subagent/);

  const body = { socket: null, problem: "the directory is gone" };
  await daemon.store.documents.put("lodging", { id: parent.id, name: null, body }, new Date());
  expect((await get(`/sessions/${parent.id}`)).problem).toBe(body.problem);
});
