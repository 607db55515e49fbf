// Questions on a server and on workers.
import { expect, test } from "vitest";
import { onDatabase } from "../cluster/support.ts";
import { API_KEY, serving } from "../server/process.ts";
import { agents, ROOT_TASK, scriptByTask, spawn } from "../subagents/support.ts";
import { describeOnPostgres } from "../support/postgres.ts";
import { project, set, until } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";
import { DEPLOY, POLICY_FILE } from "./support.ts";

const APPROVAL_KEY = "key-of-the-approver-0123456789";
const LAWS = ["--laws", "../house.ts"];
const SCRIPT = scriptByTask({
  direct: [DEPLOY, say("Done.")],
  [ROOT_TASK]: [spawn("direct"), agents("collect"), say("Done.")],
});

test("over TCP only the approval key approves, and it opens nothing else", async () => {
  const it = await project(SCRIPT, { "../house.ts": POLICY_FILE });
  Object.assign(it.env, { LAWFUL_APPROVAL_KEY: APPROVAL_KEY });
  const server = await serving(it, "--port", "0", "--idle-ms", "0", ...LAWS);
  const session = await server.begin("direct");
  await server.reaches(session, "session.idled");
  await until("it is unloaded", async () => (await server.loaded()) === 0);
  const ask = async (key: string, method: string, route: string, body?: object) => {
    const headers = { authorization: `Bearer ${key}`, ...(body && { "content-type": "application/json" }) };
    const response = await fetch(`${server.url}/v1${route}`, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  };

  const [{ id }] = (await ask(APPROVAL_KEY, "GET", `/approvals?session_id=${session}`)).body.data;
  expect((await ask(API_KEY, "GET", `/sessions/${session}/result`)).body).toMatchObject({
    status: "waiting",
    approvals: [{ id }],
  });
  expect((await ask(API_KEY, "GET", `/approvals/${id}`)).body.law).toBe("deploys");
  expect((await ask(API_KEY, "POST", `/approvals/${id}/approve`)).status).toBe(403);
  expect((await ask(API_KEY, "POST", `/approvals/${id}/%61pprove`)).status).toBe(403);
  expect((await ask(APPROVAL_KEY, "GET", "/sessions")).status).toBe(401);
  expect(it.exists("runs")).toBe(false);

  expect((await ask(APPROVAL_KEY, "POST", `/approvals/${id}/approve`, { by: "ops" })).body.continues).toBe(
    true,
  );
  await server.reaches(session, "turn.completed");
  expect((await ask(API_KEY, "POST", `/approvals/${id}/deny`)).status).toBe(409);
  expect(await server.events(session, "approval.decided")).toMatchObject([
    { id, approved: true, by: "ops (approval key)" },
  ]);
  expect(it.read("runs")).toBe("x\n");
});

test("a server does not start with one key for both", async () => {
  const keys = { LAWFUL_API_KEY: API_KEY, LAWFUL_APPROVAL_KEY: API_KEY };
  expect((await (await project()).start(["serve", "--port", "0"], keys).done).exits(2).stderr).toContain(
    "must differ",
  );
});

test("the command's answer to a subagent continues a session that a killed server had", async () => {
  const it = await project(SCRIPT, { "../house.ts": POLICY_FILE });
  const first = await serving(it, ...LAWS);
  const session = await first.begin();
  await first.reaches(session, "turn.suspended");
  (await it.lawful("resume", session)).exits(5);
  await first.kill();
  const second = await serving(it, "--idle-ms", "0", ...LAWS);
  await second.reaches(session, "child.interrupted");
  await until("it is unloaded", async () => (await second.loaded()) === 0);
  (await it.lawful("approve", (await it.lawful("approvals", "--json")).last.id)).exits(0);
  await second.reaches(session, "turn.completed");
  expect(it.read("runs")).toBe("x\n");
});

test("an unloaded session continues when its question expires", async () => {
  const it = await project(SCRIPT, { "../house.ts": POLICY_FILE });
  const server = await serving(it, "--idle-ms", "0", ...LAWS, ...set({ approvalTimeoutMs: 2500 }));
  const session = await server.begin("direct");
  await server.reaches(session, "turn.completed");
  expect([await server.events(session, "approval.decided"), it.exists("runs")]).toMatchObject([
    [{ expired: true }],
    false,
  ]);
});

describeOnPostgres("on workers", (postgres) => {
  test("a question outlives its worker, and another continues on an answer from the command or the server", async () => {
    const it = await onDatabase(postgres, SCRIPT);
    it.write("../house.ts", POLICY_FILE);
    const [server, first] = await Promise.all([serving(it, ...LAWS), it.worker(...LAWS)]);
    const [direct, parent] = [await server.begin("direct"), await server.begin()];
    for (const session of [direct, parent]) await server.reaches(session, "turn.suspended");
    first.child.kill("SIGTERM");
    await first.done;

    const idOf = async (session: string) => (await it.lawful("approvals", session, "--json")).last.id;
    (await it.lawful("approve", await idOf(parent))).exits(0);
    await it.worker(...LAWS);
    await server.reaches(parent, "turn.completed");
    expect((await server.api("POST", `/approvals/${await idOf(direct)}/deny`, { reason: "no" })).status).toBe(
      200,
    );
    await server.reaches(direct, "turn.completed");
    expect([it.read("runs"), (await server.api("GET", "/approvals")).body.total]).toEqual(["x\n", 0]);
    (await it.lawful("replay", parent)).exits(0);
  });

  test("a question is still there when its worker is killed, and the next one takes over", async () => {
    const it = await onDatabase(postgres, SCRIPT);
    it.write("../house.ts", POLICY_FILE);
    const [server, first] = await Promise.all([serving(it, ...LAWS), it.worker(...LAWS)]);
    const session = await server.begin("direct");
    await server.reaches(session, "turn.suspended");
    first.child.kill("SIGKILL");
    await it.worker(...LAWS);
    const [{ id }] = (await server.api("GET", "/approvals")).body.data;
    expect((await server.api("POST", `/approvals/${id}/approve`)).status).toBe(200);
    await server.reaches(session, "turn.completed");
    expect(it.read("runs")).toBe("x\n");
  });
});
