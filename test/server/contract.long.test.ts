// The built server over TCP, called as the published clients call it. Every reply is held to the OpenAPI document.
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { billing, call, say, together } from "../support/strict-provider.ts";
import { reading, type Seen, textMessage } from "./api-client.ts";
import { API_KEY, serving } from "./process.ts";

const TIMES = "created_at updated_at";
const FILE = `id session_id path name is_directory is_readonly size_bytes ${TIMES}`;

/** What the clients rely on in each event's data. */
const DATA: Record<string, string> = {
  "input.message": "message",
  "output.message.started": "turn_id message_id",
  "output.message.delta": "turn_id message_id delta accumulated",
  "output.message.completed": "message",
  "turn.started": "turn_id input_message_id",
  "session.activated": "turn_id input_message_id",
  "turn.completed": "turn_id iterations",
  "session.idled": "turn_id",
  "tool.call_requested": "tool_calls",
  "tool.started": "tool_call",
  "tool.completed": "tool_call_id tool_name success status",
  "budget.paused": "budget_id balance limit currency",
  "budget.resumed": "budget_id balance limit currency",
};

function expectFields(value: Seen, fields: string): void {
  expect(fields.split(" ").filter((field) => (value[field] ?? null) === null)).toEqual([]);
}

async function clientAt(url: string) {
  const headers = { authorization: API_KEY, "content-type": "application/json", "x-org-id": "org" };
  const document: Seen = await (await fetch(`${url}/openapi.json`, { headers })).json();
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const uncalled = new Set<Seen>(Object.values<Seen>(document.paths).flatMap(Object.values));

  function operationAt(method: string, pathname: string): Seen {
    const fits = (path: string) =>
      new RegExp(`^${path.replace("{path}", ".+").replace(/\{\w+\}/g, "[^/]+")}$`).test(pathname);
    const path = Object.keys(document.paths).find((it) => fits(it) && document.paths[it][method]);
    return document.paths[path ?? ""][method];
  }

  async function request(line: string, body?: object): Promise<Response> {
    const [method = "", route] = line.split(" ");
    const address = new URL(`${url}/v1${route}`);
    const response = await fetch(address, { method, headers, body: JSON.stringify(body) });
    const operation = operationAt(method.toLowerCase(), address.pathname);
    uncalled.delete(operation);
    const { content } = operation.responses[response.status] ?? operation.responses.default;
    const schema = content?.["application/json"]?.schema;
    if (schema === undefined) return response;
    const isValid = ajv.validate(
      { ...schema, components: document.components },
      await response.clone().json(),
    );
    expect(isValid, `${line}: ${ajv.errorsText()}`).toBe(true);
    return response;
  }

  async function api(line: string, body?: object, fields?: string): Promise<Seen> {
    const response = await request(line, body);
    const text = await response.text();
    expect(response.ok, `${line}: ${text}`).toBe(true);
    const reply = response.status === 204 ? null : JSON.parse(text);
    if (fields !== undefined) expectFields(reply, fields);
    return reply;
  }
  return { api, request, uncalled };
}
type Client = Awaited<ReturnType<typeof clientAt>>;

async function useFiles({ api }: Client, fs: string): Promise<void> {
  await api(`POST ${fs}/new/a%23b.txt`, { content: "alpha" }, `${FILE} content encoding`);
  await api(`PUT ${fs}/new/b`, { content: "AAE=", encoding: "base64" }, FILE);
  await api(`POST ${fs}/_/copy`, { src_path: "/new/b", dst_path: "/c" }, FILE);
  await api(`POST ${fs}/_/move`, { src_path: "/c", dst_path: "/d" }, FILE);
  await api(`POST ${fs}/_/stat`, { path: "/new" }, FILE);
  expect((await api(`GET ${fs}/first.md`)).content).toBe("first");
  expect((await api(`GET ${fs}?recursive=true`)).data).toHaveLength(5);
  expect((await api(`POST ${fs}/_/grep`, { pattern: "alp" })).data).toEqual([
    { path: "/new/a#b.txt", matches: [{ path: "/new/a#b.txt", line_number: 1, line: "alpha" }] },
  ]);
  expect(await api(`DELETE ${fs}/new?recursive=true`)).toEqual({ deleted: true });
}

/** test/approvals/ has the sessions that ask. */
async function useApprovals({ api, request }: Client): Promise<void> {
  const approval = `/approvals/approval_${"0".repeat(32)}`;
  expect(await api("GET /approvals")).toMatchObject({ data: [], total: 0 });
  expect((await request(`GET ${approval}`)).status).toBe(404);
  expect((await request(`POST ${approval}/approve`)).status).toBe(403);
  expect((await request(`POST ${approval}/deny`)).status).toBe(409);
}

async function useMemories({ api, request }: Client): Promise<void> {
  const fields = `id name status source source_type sync_status is_readonly ${TIMES}`;
  const memory = `/memories/${(await api("POST /memories", { name: "docs" }, fields)).id}`;
  await api(`PATCH ${memory}`, { description: "Notes" }, fields);
  expect((await api("GET /memories?search=notes")).data).toEqual([await api(`GET ${memory}`)]);
  await api(`POST ${memory}/fs/a/b`, { content: "one" }, `path is_directory size_bytes ${TIMES}`);
  await api(`PUT ${memory}/fs/a/b`, { content: "two" }, `path content encoding size_bytes ${TIMES}`);
  await api(`GET ${memory}/fs/a/b`, undefined, "content");
  await api(`POST ${memory}/fs/_/stat`, { path: "/a" }, "is_directory");
  expect((await api(`GET ${memory}/fs`)).data).toHaveLength(2);
  expect((await api(`POST ${memory}/fs/_/grep`, { pattern: "two" })).data).toMatchObject([{ size_bytes: 3 }]);
  expect(await (await request(`GET ${memory}/fs/_/download/a/b`)).text()).toBe("two");
  expect((await request(`POST ${memory}/sync`)).status).toBe(400);
  expect([await api(`DELETE ${memory}/fs/a`), await api(`DELETE ${memory}`)]).toEqual([null, null]);
}

async function useBudget({ api }: Client, budget: string): Promise<void> {
  await api(`PATCH ${budget}`, { limit: 2000, metadata: {} }, "balance");
  await api(`POST ${budget}/top-up`, { amount: 5, description: "more" }, "balance");
  const ledger = await api(`GET ${budget}/ledger?limit=10&offset=0`);
  expectFields(ledger[0], "id budget_id amount meter_source created_at");
  expect(ledger.at(-1).amount).toBe(-5);
  expect(await api("GET /budgets?subject_type=session")).toEqual([await api(`GET ${budget}`)]);
  await api(`GET ${budget}/check`, undefined, "action");
  await api(`DELETE ${budget}`);
}

async function useOwnRoutes({ api, request }: Client, session: string): Promise<void> {
  const { job_id } = await api(`POST ${session}/jobs`, { command: "true" });
  expect((await api(`GET ${session}/jobs`)).data).toMatchObject([{ job_id }]);
  await api(`POST ${session}/jobs/${job_id}/cancel`);
  expect([(await api(`GET ${session}/result`)).answer, (await api(`GET ${session}/audit`)).ok]).toEqual([
    "Sunny.",
    true,
  ]);
  for (const record of ["export", "report"])
    expect(await (await request(`GET ${session}/${record}`)).text()).toContain("Sunny.");
  expect((await request(`GET ${session}/diff`)).status).toBe(200);
  await api(`GET ${session}/changes`, undefined, "files complete");
  await request(`GET ${session}/blame?path=first.md`);
  await api(`POST ${session}/undo`, {}, "ok restored");
  await api(`POST ${session}/fork`, undefined, "id");
  await api(`POST ${session}/rewind`, { to: 1 });
  await api(`PATCH ${session}`, { title: "Old" });
  await api(`POST ${session}/unload`);
  await api("GET /stats");
  await api(`DELETE ${session}`);
}

test("every documented route answers as its schema says, with the fields that clients need", async () => {
  const asks = together(call("weather", { city: "Oslo" }), billing({ input_tokens: 200 }));
  const { url } = await serving(await project([asks, say("Sunny.")]), "--port", "0");
  const client = await clientAt(url);
  const { api, request } = client;

  const tools = [{ type: "client_side", name: "weather", description: "", parameters: { type: "object" } }];
  const setup = { name: "a-1", system_prompt: "Help.", capabilities: [{ ref: "current_time" }], tools };
  const agent = await api("POST /agents", setup, `id name system_prompt harness_id status ${TIMES}`);
  await api("PUT /agents/a-1", { ...setup, harness_name: "generic", parallel_tool_calls: true });
  await api("PATCH /agents/a-1", { display_name: "One" });
  expect((await api("GET /agents?search=one")).agents).toEqual([await api(`GET /agents/${agent.id}`)]);

  const { id, workspace_id } = await api(
    "POST /sessions",
    {
      agent_id: agent.id,
      locale: "en",
      tags: [],
      initial_files: [{ path: "/workspace/first.md", content: "first" }],
    },
    `id status harness_id workspace_id organization_id owner_principal_id agent_id ${TIMES}`,
  );
  const session = `/sessions/${id}`;
  const limits = {
    subject_type: "session",
    subject_id: id,
    currency: "tokens",
    limit: 1000,
    soft_limit: 100,
  };
  const budgetFields = `id organization_id subject_type subject_id currency limit balance status ${TIMES}`;
  const budget = await api("POST /budgets", limits, budgetFields);

  const live = reading((await request(`GET ${session}/sse`)).body as AsyncIterable<Uint8Array>);
  const message = { ...textMessage("Weather?"), controls: { reasoning: { effort: "low" } }, tags: ["a"] };
  await api(`POST ${session}/messages`, message, "id role content created_at");
  await live.has("tool.call_requested");
  const [{ data: asked }] = (await api(`GET ${session}/events?types=tool.call_requested&tool_name=weather`))
    .data;
  expect(asked.tool_calls).toEqual([
    { id: expect.any(String), name: "weather", arguments: { city: "Oslo" } },
  ]);
  expect((await api(`GET /sessions?agent_id=${agent.id}`)).sessions[0].status).toBe("waitingfortoolresults");
  const tool_results = [{ tool_call_id: asked.tool_calls[0].id, result: { sky: "clear" } }];
  await api(`POST ${session}/tool-results`, { tool_results }, "accepted status");

  await live.has("session.idled");
  expect(await api(`GET ${session}/budget-check`)).toMatchObject({ action: "pause", budget_id: budget.id });
  expect(await api(`GET ${session}/budgets`)).toMatchObject([{ status: "paused" }]);
  expect(await api(`POST ${session}/resume`)).toMatchObject({ resumed_budgets: 1, session_id: id });
  await live.has("session.idled", 2);
  expect(live.names[0]).toBe("connected");
  expect(live.names).toEqual(expect.arrayContaining(Object.keys(DATA)));
  for (const event of live.events) {
    expectFields(event, "id type ts session_id context data");
    if (event.type in DATA) expectFields(event.data, DATA[event.type] ?? "");
  }
  expectFields((await api(`GET ${session}`)).usage, "input_tokens output_tokens");
  expect((await api(`GET ${session}/messages`)).messages).toHaveLength(4);
  await api(`POST ${session}/cancel`, undefined, "status message");

  await useFiles(client, `/workspaces/${workspace_id}/fs`);
  await useMemories(client);
  await useApprovals(client);
  await useBudget(client, `/budgets/${budget.id}`);
  await useOwnRoutes(client, session);
  await live.ended;
  await api("DELETE /agents/a-1");
  expect([...client.uncalled].map(({ operationId }) => operationId)).toEqual(["getHealth"]);
});
