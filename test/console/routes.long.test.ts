// The console's guards and data, without a browser.
import fs from "node:fs";
import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { openConsole, openEngine } from "../../engine/index.ts";
import { DEPLOY } from "../approvals/support.ts";
import { HELD, serving } from "../server/process.ts";
import { agents, HANGS, ROOT_TASK, scriptByTask, spawn } from "../subagents/support.ts";
import { library } from "../support/library.ts";
import { describeOnPostgres } from "../support/postgres.ts";
import { isAlive, project, until } from "../support/project.ts";
import { billing, call, MODELS, raw, say, together } from "../support/strict-provider.ts";
import { LAWS, startConsole, withPolicy } from "./support.ts";

function headOf(url: string, headers: Record<string, string> = {}): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) =>
    http.get(url, { headers }, (response) => resolve(response.resume())).on("error", reject),
  );
}

async function inProcess({ home, env }: { home: string; env: NodeJS.ProcessEnv }) {
  const { url, close } = await openConsole({ home, env });
  onTestFinished(close);
  const [base, token] = url.split("#token=");
  return async (route: string) =>
    (await fetch(`${base}api/v1/console/${route}`, { headers: { authorization: token } })).json();
}

test("data needs this start's token, a known host and the console's own origin", async () => {
  const it = await project();
  const [ui, other] = await Promise.all([
    startConsole(it, ["--allow-host", "Console.test"]),
    startConsole(it),
  ]);
  const runs = `${ui.base}api/v1/console/runs`;
  const key = { authorization: `Bearer ${ui.token}` };
  const cases: [string, Record<string, string>, number][] = [
    [runs, key, 200],
    [runs, { ...key, origin: new URL(ui.base).origin }, 200],
    [runs, { ...key, host: "localhost:9", origin: "http://localhost:9" }, 200],
    [runs, { ...key, host: "console.test", origin: "https://console.test" }, 200],
    [runs, {}, 401],
    [runs, { authorization: `Bearer ${other.token}` }, 401],
    [`${runs}?token=${ui.token}`, { cookie: `token=${ui.token}` }, 401],
    [`${ui.base}api/v1/approvals`, {}, 401],
    [runs, { ...key, origin: new URL(other.base).origin }, 403],
    [runs, { ...key, origin: "null" }, 403],
    [runs, { ...key, host: "127.0.0.1.elsewhere.test" }, 403],
    [ui.base, { host: "elsewhere.test" }, 403],
    [`${runs}?status=happy`, key, 400],
    [`${runs}/session_0`, key, 404],
  ];
  for (const [url, headers, status] of cases)
    expect((await headOf(url, headers)).statusCode, JSON.stringify([url, headers])).toBe(status);
  expect((await ui.api("/sessions", {})).status).toBe(404);

  for (const { headers } of [await headOf(ui.base), await headOf(runs, key)]) {
    expect(headers).toMatchObject({ "referrer-policy": "no-referrer", "cache-control": "no-store" });
    expect(headers["content-security-policy"]).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  }
  expect((await it.lawful("ui", "--port", new URL(ui.base).port)).exits(2).stderr).toMatch(/another --port/);
  ui.child.kill("SIGINT");
  expect((await ui.done).exits(0).stderr).toBe("");
});

test("a sandboxed command is refused even with the token", async () => {
  const it = await project([call("bash", { command: `${process.execPath} ask.mjs` }), say("Done.")]);
  const ui = await startConsole(it);
  it.write(
    "ask.mjs",
    `const response = await fetch("${ui.base}api/v1/approvals", { headers: { authorization: "${ui.token}" } });
     console.log(response.status, (await response.json()).code);`,
  );
  (await it.start(["run", "go", "--model", MODELS.chat, "--json"], { LAWFUL_SANDBOX: undefined }).done).exits(
    0,
  );
  expect(it.results()[0]).toMatch(/403 sandboxed/);
});

test("a server's approvals are closed to other sites and to a sandboxed command, even with the approval key", async () => {
  const authorization = "key-of-the-approver-0123456789";
  const it = await project([call("bash", { command: `${process.execPath} ask.mjs` }), say("Done.")]);
  Object.assign(it.env, { LAWFUL_APPROVAL_KEY: authorization });
  const approvals = `${(await serving(it, "--port", "0")).url}/v1/approvals`;
  const cases: [Record<string, string>, number][] = [
    [{ host: "service.test" }, 200],
    [{ origin: new URL(approvals).origin }, 200],
    [{ origin: "http://elsewhere.test" }, 403],
    [{ host: "elsewhere.test", origin: "http://elsewhere.test" }, 403],
  ];
  for (const [headers, status] of cases)
    expect((await headOf(approvals, { authorization, ...headers })).statusCode).toBe(status);

  it.write(
    "ask.mjs",
    `const response = await fetch("${approvals}/approval_${"0".repeat(32)}/approve", { method: "POST", headers: { authorization: "${authorization}" } });
     console.log(response.status, (await response.json()).code);`,
  );
  (await it.start(["run", "go", "--model", MODELS.chat, "--json"], { LAWFUL_SANDBOX: undefined }).done).exits(
    0,
  );
  expect(it.results()[0]).toMatch(/403 sandboxed/);
});

test("the list follows a deletion, and an owner that dies without a word", async () => {
  const it = await project([HANGS]);
  const ask = await inProcess(it);
  const run = it.begin();
  await until("it has asked the model", () => it.provider.requests.length === 1);
  expect((await ask("runs")).counts).toEqual({ running: 1 });
  run.child.kill("SIGKILL");
  await until("it is interrupted", async () => (await ask("runs")).counts.interrupted === 1);
  const engine = await openEngine({ env: it.env });
  onTestFinished(() => engine.close());
  await engine.deleteSession("main");
  expect((await ask("runs")).total).toBe(0);
});

test("a run that the console resumes gets no token", async () => {
  const it = await project([
    say("One."),
    call("bash", { command: "cat /proc/$PPID/cmdline > seen; env >> seen" }),
    say("Two."),
  ]);
  const { session_id } = (await it.run()).exits(0).last;
  const ui = await startConsole(it);
  expect((await ui.api(`/console/runs/${session_id}/messages`, { text: "again" })).body.state).toBe(
    "running",
  );
  await until("it has answered again", () => it.provider.requests.length === 3);
  expect(it.read("seen")).toContain("PATH=");
  expect(it.read("seen") + ui.seen.stderr).not.toContain(ui.token);
});

test("lawful cancel stops a plain run, and a request that was left behind does not stop a later turn", async () => {
  const it = await project([HELD, call("bash", { command: "sleep 1" }), say("Done.")]);
  const run = it.begin();
  const pid = await it.pidIn("pid");
  const { cancelled, session_id: id } = (await it.lawful("cancel", "main", "--json")).exits(0).last;
  expect([cancelled, isAlive(pid)]).toEqual([true, false]);
  const { lines, last } = (await run.done).exits(130);
  expect(last.status).toBe("cancelled");

  const engine = await openEngine({ env: it.env });
  onTestFinished(() => engine.close());
  const body = { seen: lines.findLast(({ type }) => type === "tool.started").sequence };
  await (await engine.writableStore()).documents.put("cancel_request", { id, name: null, body }, new Date());
  expect((await it.resume()).exits(0).last.answer).toBe("Done.");
  await it.replaysClean();
});

test("the list filters, counts and pages runs, and leaves subagents to their parents", async () => {
  const it = await library(
    scriptByTask({ [ROOT_TASK]: [spawn("look"), agents("collect"), say("Done.")], look: [say("A NEEDLE.")] }),
  );
  const parent = await it.create();
  await parent.run(ROOT_TASK);
  for (let n = 0; n < 51; n++)
    await (await it.create({ name: `empty-${n}`, model: MODELS.anthropic })).close();
  const ask = await inProcess(it);

  expect(await ask("runs")).toMatchObject({
    total: 52,
    counts: { idle: 51, answered: 1 },
    runs: { length: 50 },
  });
  expect((await ask("runs?offset=900")).runs.map(({ name }) => name)).toEqual(["empty-0", "main"]);
  for (const query of ["status=answered", `model=${MODELS.chat}`, "search=MAIN"])
    expect((await ask(`runs?${query}`)).runs).toMatchObject([{ id: parent.id }]);
  expect((await ask("search?search=needle")).matches).toContainEqual(
    expect.objectContaining({
      root: parent.id,
      address: expect.stringMatching(/^\/timeline\/session_\w+\/\d+$/),
    }),
  );
  const { version, report } = await ask(`runs/${parent.id}`);
  expect(report.verdict.word).toBe("Passed");
  expect((await ask(`runs/${parent.id}?known=${version}`)).report).toBeUndefined();
});

test("no text reorders itself in the list or in a search", async () => {
  const it = await library([say("Done.")]);
  await (await it.create({ name: undefined })).run("open \u202egnp.exe");
  const ask = await inProcess(it);
  const shown = "open \\u{202e}gnp.exe";
  expect((await ask("runs")).runs).toMatchObject([{ task: shown }]);
  expect((await ask("search?search=open")).matches).toMatchObject([
    { title: shown, text: expect.not.stringContaining("\u202e") },
  ]);
});

test("spending counts each request once, across subagents and forks, and forgets a deleted run", async () => {
  const streams = ["call", "answer"].map((name) =>
    fs.readFileSync(new URL(`../audit/recorded/llama-cpp-${name}.sse`, import.meta.url)),
  );
  const billed = (answer) => together(answer, billing({ input_tokens: 90_000, output_tokens: 10_000 }));
  const it = await library(
    scriptByTask({
      recorded: streams.map((stream) => raw((response) => response.end(stream))),
      [ROOT_TASK]: [spawn("look"), agents("collect"), say("Done.")].map(billed),
      look: [billed(say("Seen."))],
      unpriced: [say("Free?")],
    }),
  );
  it.write("note.txt", "a note");
  const run = async (task: string, options: object, daysAgo = 0) => {
    it.clock.date = new Date(Date.now() - daysAgo * 86_400_000);
    const session = await it.create({ name: undefined, ...options });
    await session.run(task);
    return session;
  };
  const prices = {
    "compat/tiny": { input: 200, cacheRead: 20, output: 1000 },
    "compat/flat": { input: 10, output: 10 },
  };
  const recorded = await run("recorded", { model: "compat/tiny", settings: { prices } }, 10);
  const parent = await run(ROOT_TASK, { model: "compat/flat", settings: { prices } });
  await parent.fork(
    it.events.findLast(({ sequence, session_id }) => sequence && session_id === parent.id).sequence,
  );
  await run("unpriced", { model: "compat/unknown" });
  await it.engine.budgets.set({ subjectType: "user", subjectId: "ops", limit: 50 });

  const ask = await inProcess(it);
  const byModel = async (days: number) =>
    Object.fromEntries((await ask(`spending?days=${days}`)).spent.map((each) => [each.model, each]));
  const { days, budgets } = await ask("spending");
  expect(budgets).toMatchObject([{ title: "ops", limit: 50, spent: 0 }]);
  expect(await byModel(30)).toMatchObject({
    // The streams count 2,463 tokens in, 2,371 from the cache and 9 out: $0.4926, $0.04742 and $0.009.
    "compat/tiny": { day: days.at(-11), usd: 0.54902, tokens: 4843, requests: 2, unpriced: 0 },
    "compat/flat": { day: days.at(-1), usd: 4, requests: 4 },
    "compat/unknown": { usd: 0, unpriced: 1 },
  });
  expect((await ask("runs?status=answered&model=compat/flat")).runs.at(-1).cost_usd).toBe(4);
  expect(await byModel(7)).not.toHaveProperty("compat/tiny");
  await recorded.close();
  await it.engine.deleteSession(recorded.id);
  expect(await byModel(30)).not.toHaveProperty("compat/tiny");
});

describeOnPostgres("on PostgreSQL", (server) => {
  test("the console approves, resumes and cancels with no worker", async () => {
    const it = await withPolicy([DEPLOY, say("Done."), HELD]);
    const database = ["--database", await server.newDatabase()];
    const { session_id, approvals } = (await it.run(...LAWS, ...database)).exits(5).last;
    const ui = await startConsole(it, database);
    expect((await ui.api("/console/overview")).body).toEqual({
      place: "PostgreSQL",
      isServer: false,
      waiting: 1,
    });
    expect((await ui.api(`/approvals/${approvals[0].id}/approve`, {})).body.continues).toBe(false);
    expect((await ui.api(`/console/runs/${session_id}/resume`, {})).body.state).toBe("running");
    await ui.reaches("answered");
    expect((await ui.api("/console/spending")).body.spent).toMatchObject([{ requests: 2 }]);

    const again = it.resume("again", ...database);
    await it.pidIn("pid");
    expect((await ui.api(`/console/runs/${session_id}/cancel`, {})).body.cancelled).toBe(true);
    (await again).exits(130);
  });
});
