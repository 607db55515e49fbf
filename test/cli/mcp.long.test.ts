// `lawful mcp`, driven by the clients of both major versions of the official SDK.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { COMMAND, isAlive, project, set, until } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";
import { dyn, fixture, has } from "../tools/mcp/support.ts";

type Project = Awaited<ReturnType<typeof project>>;

const bash = (command: string) => call("bash", { command });
const INFO = { name: "test", version: "1" };

async function connect(it: Project, flags: string[] = [], version = 2) {
  const args = [COMMAND, "mcp", "--model", MODELS.chat, ...flags];
  const server = { command: process.execPath, args, cwd: it.cwd, env: it.env, stderr: "ignore" as const };
  const client =
    version === 1
      ? new OlderClient(INFO)
      : new Client(INFO, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(version === 1 ? new OlderTransport(server) : new StdioClientTransport(server));
  onTestFinished(() => client.close());
  async function use(name: string, input: object, options?: object) {
    const params = { name, arguments: input };
    const result = await (version === 1
      ? client.callTool(params, undefined, options)
      : client.callTool(params, options));
    return {
      ...result,
      data: result.structuredContent,
      text: result.content.map(({ text }) => text).join("\n"),
    };
  }
  return { client, use, errors };
}

test.each([1, 2])(
  "a client of version %i runs a task, follows it, and reads what it did",
  async (version) => {
    const secret = "Zq8vN3kLp0Xw7RtY5mBc";
    const it = await project([bash("echo new > a.txt; echo B=1 >> .env"), say("THE-ANSWER"), say("MORE")], {
      ".env": `API_TOKEN=${secret}\n`,
      "noisy.mjs": `import { defineTool } from "lawful";
        import * as z from "zod";
        process.stdout.write("noise\\n");
        export const noisy = defineTool({ name: "noisy", description: "d", input: z.object({}), execute() {} });`,
    });
    const { client, use, errors } = await connect(it, set({ extensions: ["noisy.mjs"] }), version);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      "agent_run",
      "session_resume",
      "session_result",
      "session_diff",
      "session_audit",
    ]);

    const progress: string[] = [];
    const run = await use(
      "agent_run",
      { message: "go" },
      { onprogress: ({ message }) => progress.push(message) },
    );
    expect(run).toMatchObject({ isError: false, data: { status: "answered", answer: "THE-ANSWER" } });
    expect(run.content[0].text).toBe("THE-ANSWER");
    const { session_id } = run.data;
    expect(progress).toEqual(expect.arrayContaining([has(session_id), has("echo new")]));

    expect((await use("session_result", { session_id })).data).toEqual(run.data);
    const diff = await use("session_diff", { session_id });
    expect(diff.text).toMatch(/\+B=1.*\+new/s);
    expect(JSON.stringify(diff)).not.toContain(secret);
    expect((await use("session_audit", { session_id })).data).toMatchObject({
      ok: true,
      head: run.data.journal_head,
    });
    expect((await use("agent_run", { message: "and then?", session_id })).data).toMatchObject({
      session_id,
      answer: "MORE",
    });
    expect(errors.filter(({ message }) => !/progress/.test(message))).toEqual([]);
  },
);

test("a call that needs approval waits for a person, and the caller cannot give it", async () => {
  const it = await project([bash("touch released"), say("Released.")], {
    "house.ts": `import { command, policy } from "lawful/laws";
      export const releases = policy({ says: "a person approves a release", ask: command("touch") });`,
  });
  const { use } = await connect(it, ["--laws", "house.ts"]);
  const run = await use("agent_run", { message: "go" });
  expect(run).toMatchObject({ isError: true, data: { status: "waiting" } });
  expect(run.text).toMatch(/waits for a person's approval.*touch released.*lawful approve/s);
  const { session_id, approvals } = run.data;

  expect((await use("session_resume", { session_id })).data.status).toBe("waiting");
  expect(it.exists("released")).toBe(false);
  (await it.lawful("approve", approvals[0].id)).exits(0);
  expect((await use("session_resume", { session_id })).data.answer).toBe("Released.");
  expect(it.exists("released")).toBe(true);
});

test("the caller can lower a budget, and can lift nothing", async () => {
  let count = 0;
  const it = await project(() => bash(`echo ${count++}`), { "other/a": "" });
  const prices = { [MODELS.chat]: { input: 1e6, output: 1e6 } };
  const { use } = await connect(it, set({ prices, maxSpendUsd: 1, budget: { tokens: { limit: 1e6 } } }));

  const raised = await use("agent_run", { message: "go", budget_limit: 900_000, budget_soft_limit: 800_000 });
  expect(raised).toMatchObject({ isError: true, data: { status: "limit", bound: { limit: 1 } } });
  expect(raised.text).toContain("The operator's limit of $1.00");
  const lowered = await use("agent_run", { message: "go", budget_limit: 1, budget_currency: "tokens" });
  expect(lowered.data.bound).toMatchObject({ unit: "tokens", limit: 1 });
  const paused = await use("agent_run", { message: "go", budget_soft_limit: 0.5 });
  expect(paused.data.status).toBe("limit");
  expect(it.provider.requests).toHaveLength(3);

  const { session_id } = raised.data;
  expect((await use("agent_run", { message: "more", session_id })).data.status).toBe("limit");
  expect(it.provider.requests).toHaveLength(3);

  const idOf = async (...flags: string[]) =>
    (await it.lawful("run", "go", "--model", MODELS.chat, "--json", "--set", "maxRounds=1", ...flags)).last
      .session_id;
  const refusals = [
    ["agent_run", { message: "go", settings: { sandbox: "off" } }, "settings"],
    ["agent_run", { message: "go", budget_limit: -1 }, "budget_limit must be"],
    ["agent_run", { message: " " }, "the prompt is empty"],
    ["agent_run", { message: "go", session_id, budget_limit: 5 }, "keeps its budget"],
    ["session_resume", { session_id }, "waits for no approval"],
    ["agent_run", { message: "go", session_id: await idOf() }, "only a session that this server has started"],
    ["session_result", { session_id: await idOf("--cwd", "other") }, "no such session"],
    ["session_audit", { session_id: "other/a" }, "no such session"],
  ] as const;
  for (const [name, input, cause] of refusals)
    expect(await use(name, input)).toMatchObject({ isError: true, text: has(cause) });
});

test("a cancelled request and a closed pipe each stop the run and its command", async () => {
  let count = 0;
  const it = await project(() => bash(`echo $$ > ${++count}.pid; exec sleep 600`));
  const { client, use } = await connect(it);
  const statuses = async () =>
    (await it.lawful("sessions", "--json")).lines.map(({ status }) => status).join();

  const stop = new AbortController();
  const first = use("agent_run", { message: "go" }, { signal: stop.signal });
  const pid = await it.pidIn("1.pid");
  stop.abort();
  await expect(first).rejects.toThrow();
  await until("the command has ended", () => !isAlive(pid));
  await until("the turn is cancelled", async () => (await statuses()) === "cancelled");

  const second = use("agent_run", { message: "go" }).catch(() => {});
  const other = await it.pidIn("2.pid");
  await Promise.all([client.close(), second]);
  expect(isAlive(other)).toBe(false);
  expect(await statuses()).toBe("cancelled,cancelled");
});

test("a project's .mcp.json is mentioned once, and started only by --mcp-config", async () => {
  const it = await project((request) => (request.results.length === 0 ? dyn() : say("Done.")), {
    ".mcp.json": JSON.stringify({ mcpServers: { s: fixture() } }),
  });
  expect((await it.run()).exits(0).stderr.match(/--mcp-config \.mcp\.json/g)).toHaveLength(1);
  expect((await it.resume("again")).exits(0).stderr).not.toContain(".mcp.json");
  expect(it.exists("plain.log")).toBe(false);

  const asked = await it.lawful("run", "go", "--model", MODELS.chat, "--mcp-config", ".mcp.json");
  expect(asked.exits(0).stderr).not.toContain(".mcp.json");
  expect(it.results()).toEqual([has("s/echo")]);
});
