import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { openExport } from "../../engine/adapters/export/export-file.ts";
import { until } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";
import { idOf, type Seen, serving, withSettings } from "./api-client.ts";

test("jobs are started, listed and cancelled, within the policy", async () => {
  const server = withSettings({ policy: { denyCommands: ["touch *"] } });
  const { ok, get, create, refusal } = await serving([], server);
  const jobs = `/sessions/${await create()}/jobs`;
  const done = await ok("POST", jobs, { command: "echo hello; exit 3" });
  expect(done).toMatchObject({ exit_code: 3, text: "hello\n" });
  expect(await ok("POST", `${jobs}/${done.job_id}/cancel`)).toEqual({ status: "no_op" });
  expect(await refusal("POST", `${jobs}/${idOf("job", 0)}/cancel`)).toMatch(/^404 /);
  expect(await refusal("POST", jobs, { command: "touch a" })).toMatch(/^403 .*command_denied/);
  const readOnly = await create({ settings: { policy: { readOnly: true } } });
  expect(await refusal("POST", `/sessions/${readOnly}/jobs`, { command: "true" })).toMatch(
    /^403 .*read_only/,
  );

  const slow = `/sessions/${await create({ settings: { toolBlockingBudgetMs: 0 } })}/jobs`;
  const { job_id, status } = await ok("POST", slow, { command: "sleep 60" });
  expect([status, (await get(slow)).data]).toMatchObject([
    "detached",
    [{ status: "running", label: "bash sleep 60" }],
  ]);
  expect(await ok("POST", `${slow}/${job_id}/cancel`)).toEqual({ status: "stopping" });
  await until("it has stopped", async () => (await get(slow)).data[0].status === "cancelled");
});

test("a journal is exported, audited and shown as a page", async () => {
  const { scratch, daemon, api, get, create, turn, refusal } = await serving([say("</script> SECRET")]);
  const id = await create();
  const { journal_head } = await turn(id);
  const route = `/sessions/${id}`;

  const exported = async (query = "") => (await daemon.app.request(`/api/v1${route}/export?${query}`)).text();
  scratch.write("run.jsonl", await exported());
  const hashes: string[] = [];
  for await (const link of (await openExport(scratch.at("run.jsonl"))).links()) hashes.push(link.hash);
  expect(hashes.at(-1)).toBe(journal_head);
  const texts = [await exported(), await exported("redact=true")];
  expect(texts.map((text) => text.includes("SECRET"))).toEqual([true, false]);
  expect(await refusal("GET", `${route}/export?redact=true&artifacts=true`)).toMatch(/^400 /);

  expect(await get(`${route}/audit`)).toMatchObject({ ok: true, head: journal_head, requests_rebuilt: 1 });
  expect((await get(`${route}/audit?head=${"0".repeat(64)}`)).ok).toBe(false);
  const page = await api("GET", `${route}/report`);
  const [, script = ""] = /<script>(.*)<\/script>/s.exec(page.text) ?? [];
  const policy = page.headers.get("content-security-policy")?.split("; ");
  const allowed = `script-src 'sha256-${hash("sha256", script, "base64")}'`;
  expect(policy).toEqual(expect.arrayContaining(["default-src 'none'", allowed, "frame-ancestors 'none'"]));
});

test("the OpenAPI document has every route, and a malformed request gets problem JSON", async () => {
  const { daemon, get, refusal } = await serving();
  const { paths } = await get("/openapi.json");
  const names = new Set<string>();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods as Seen).map(([method, operation]: Seen) => {
      expect(operation.responses.default.content).toHaveProperty(["application/problem+json"]);
      expect(operation.summary, path).toBeTruthy();
      names.add(operation.operationId);
      return `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ":$1")}`;
    }),
  );
  expect(names.size).toBe(operations.length);
  const served = daemon.app.routes.filter(({ path }) => /^\/api\/v1\/(agents|sessions|budgets)/.test(path));
  expect(served.length).toBeGreaterThan(30);
  expect(operations).toEqual(expect.arrayContaining(served.map(({ method, path }) => `${method} ${path}`)));

  expect(await refusal("GET", "/sessions/not-an-id")).toMatch(/^400 id: must be "session_"/);
  const statusOf = async (init: RequestInit) =>
    (await daemon.app.request("/api/v1/sessions", { method: "POST", ...init })).status;
  const headers = { "content-type": "application/json" };
  const statuses = [{ headers, body: "{" }, { body: "{}" }, { headers }, {}].map(statusOf);
  expect(await Promise.all(statuses)).toEqual([400, 415, 201, 201]);
});
