// Runs that are traced to a collector on loopback, and the same spans from their journals.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { DEPLOY, POLICY_FILE } from "../approvals/support.ts";
import { bash } from "../support/commands.ts";
import { follow, project, ROOT, set, until } from "../support/project.ts";
import { billing, call, MODELS, refuse, say, together } from "../support/strict-provider.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER = "00f067aa0ba902b7";
const CAPTURE = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };

function spansIn(requests) {
  return requests
    .flatMap(({ resourceSpans }) => resourceSpans[0].scopeSpans[0].spans)
    .map((span) => ({
      ...span,
      attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
    }))
    .sort((a, b) => a.spanId.localeCompare(b.spanId));
}

async function collector(
  answer = (response: http.ServerResponse, _count: number): unknown => response.end(),
) {
  const posts = [];
  const server = http.createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: Buffer.concat(await request.toArray()) });
    answer(response, posts.length);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  const text = () => posts.map(({ body }) => body).join("\n");
  return { url, env, posts, close, text, spans: () => spansIn(posts.map(({ body }) => JSON.parse(body))) };
}

/** Each span's name under those of its ancestors. */
function pathsOf(spans): string[] {
  const pathOf = (span): string => {
    const parent = spans.find(({ spanId }) => spanId === span.parentSpanId);
    const name = span.name.replace(/^chat .*/, "chat");
    return parent === undefined ? name : `${pathOf(parent)} > ${name}`;
  };
  return [...new Set<string>(spans.map(pathOf))].sort();
}

test("a run with a subagent continues the caller's trace, holds no texts, and exports the same", async () => {
  const it = await project(({ raw, results }, count) => {
    if (count === 1) return refuse(503);
    if (!raw.includes('"the task"'))
      return results.length > 0 ? say("PRIVATE") : bash("echo PRIVATE; exit 2");
    if (raw.includes('"role":"tool"')) return say("PRIVATE");
    const calls = [call("spawn_agent", { prompt: "PRIVATE", name: "PRIVATE" }), call("PRIVATE_tool")];
    return together(...calls, billing({ input_tokens: 70, cache_read_tokens: 30, output_tokens: 5 }));
  });
  const otel = await collector();
  const more = {
    TRACEPARENT: `00-${TRACE}-${CALLER}-01`,
    OTEL_SERVICE_NAME: "ci",
    OTEL_RESOURCE_ATTRIBUTES: "team=a%20b",
  };
  Object.assign(it.env, otel.env, more);
  (await it.run()).exits(0);
  const spans = otel.spans();
  const subagent = "invoke_agent lawful > execute_tool spawn_agent > invoke_agent subagent";
  expect(pathsOf(spans)).toEqual([
    "invoke_agent lawful",
    "invoke_agent lawful > chat",
    "invoke_agent lawful > execute_tool spawn_agent",
    subagent,
    `${subagent} > chat`,
    `${subagent} > execute_tool bash`,
    "invoke_agent lawful > execute_tool unknown",
  ]);
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([TRACE]));
  const named = (name: string) => spans.filter((span) => span.name.startsWith(name));
  expect(named("invoke_agent lawful")).toMatchObject([
    { parentSpanId: CALLER, events: [{ name: "lawful.provider.retrying" }] },
  ]);
  expect(named("execute_tool bash")).toMatchObject([
    { status: { code: 2 }, attributes: { "process.exit.code": 2 } },
  ]);
  expect(named("chat")).toHaveLength(it.provider.requests.length);
  const inputs = named("chat").map(({ attributes }) => attributes["gen_ai.usage.input_tokens"] ?? 0);
  expect(inputs).toContain(100);
  expect(named("invoke_agent lawful")[0].attributes["gen_ai.usage.input_tokens"]).toBe(
    inputs.reduce((a, b) => a + b),
  );
  expect(otel.text()).not.toMatch(/PRIVATE|the task/);
  expect(otel.text()).toMatch(
    /"service.name","value":{"stringValue":"ci".*"team","value":{"stringValue":"a b"/,
  );

  expect(spansIn((await it.lawful("export", "main", "--format", "otlp")).exits(0).lines)).toEqual(spans);
  it.write("main.jsonl", (await it.lawful("export", "main")).stdout);
  expect(spansIn((await it.lawful("export", "main.jsonl", "--format", "otlp")).exits(0).lines)).toEqual(
    spans,
  );
});

test("texts are sent when asked for, masked, and a header's value reaches only the collector", async () => {
  const [TOKEN, SECRET] = ["k3Jd9Qw7Zx2Lm5Pv", "h6Tn1Rb8Yc4Fg0Sa"];
  const command = bash(`cat .env copy; echo "[$OTEL_EXPORTER_OTLP_HEADERS]"`);
  const it = await project([command, say(`ANSWER ${SECRET}`)], {
    ".env": `DB_PASSWORD=${SECRET}\n`,
    copy: TOKEN,
  });
  const otel = await collector();
  Object.assign(it.env, otel.env, CAPTURE, { OTEL_EXPORTER_OTLP_HEADERS: `x-team=Bearer%20${TOKEN}` });
  const { stdout, stderr } = (await it.run()).exits(0);
  expect(otel.posts[0]).toMatchObject({ url: "/v1/traces", headers: { "x-team": `Bearer ${TOKEN}` } });
  expect(it.results()[0]).toContain("[]");
  expect(stdout + stderr + otel.text()).not.toContain(TOKEN);
  for (const text of ["the task", "ANSWER", "cat .env", "DB_PASSWORD"]) expect(otel.text()).toContain(text);
  expect(otel.text()).not.toContain(SECRET);
  expect(spansIn((await it.lawful("export", "main", "--format", "otlp")).lines)).toEqual(otel.spans());
  expect((await it.lawful("export", "main", "--format", "otlp", "--redact")).exits(0).stdout).not.toContain(
    "ANSWER",
  );
});

test("an approval, a job and a crash lose no span, and repeat none", async () => {
  const it = await project(
    [DEPLOY, bash("echo $$ > pid; sleep 600"), bash("sleep 1"), say("Done."), say("Done.")],
    {
      "house.ts": POLICY_FILE,
    },
  );
  const otel = await collector();
  Object.assign(it.env, otel.env);
  const { approvals } = (await it.run("--laws", "house.ts")).exits(5).last;
  (await it.lawful("approve", approvals[0].id)).exits(0);
  const crashing = it.start(["resume", "main", "--json"]);
  await it.pidIn("pid");
  await until("the spans so far are sent", () => otel.spans().length === 4);
  crashing.child.kill("SIGKILL");
  await crashing.done;
  const open = spansIn((await it.lawful("export", "main", "--format", "otlp")).lines);
  expect(open.filter(({ attributes }) => attributes["lawful.unfinished"])).toHaveLength(2);

  (await it.resume(...set({ toolBlockingBudgetMs: 100 }))).exits(0);
  const spans = otel.spans();
  const ends = (name: string) =>
    spans
      .filter((span) => span.name === name)
      .map(({ attributes: it }) => it["error.type"] ?? it["lawful.status"])
      .sort();
  expect(ends("invoke_agent lawful")).toEqual(["completed", "interrupted", "suspended"]);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(ends("execute_tool bash")).toEqual(["finished", "finished", "interrupted"]);
  expect(spansIn((await it.lawful("export", "main", "--format", "otlp")).lines)).toEqual(spans);
});

test("protobuf is the default, the traces endpoint is taken as it is, and a busy collector is tried again", async () => {
  const it = await project([say("Done.")]);
  const otel = await collector((response, count) => response.writeHead(count === 1 ? 503 : 200).end());
  Object.assign(it.env, {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${otel.url}/own`,
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
  });
  expect((await it.run()).exits(0).stderr).not.toContain("spans");
  expect(otel.posts).toMatchObject(
    Array(2).fill({ url: "/own", headers: { "content-type": "application/x-protobuf" } }),
  );
  expect(gunzipSync(otel.posts[1].body).includes("invoke_agent lawful")).toBe(true);
});

test("no collector and no variable can fail a run or hold its exit", async () => {
  const it = await project(() => say("Done."));
  const [hanging, down] = [await collector(() => {}), await collector()];
  down.close();
  const run = async (env: object) =>
    (await it.start(["run", "go", "--model", MODELS.chat], env).done).exits(0).stderr;
  // With this timeout, a process that waited for the collector would outlast the test.
  const patient = { ...hanging.env, OTEL_EXPORTER_OTLP_TIMEOUT: "3600000" };
  expect(await run({ ...patient, OTEL_SDK_DISABLED: "true" })).not.toContain("spans");
  expect(await run({ ...patient, TRACEPARENT: `00-${TRACE}-${CALLER}-00` })).not.toContain("spans");
  expect(await run({ ...patient, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" })).toContain("must be http/protobuf");
  expect(hanging.posts).toEqual([]);
  expect(await run(down.env)).toContain("ECONNREFUSED");
  expect(await run(patient)).toContain("no answer in time");

  it.write(
    "main.mjs",
    `const { openEngine } = await import(${JSON.stringify(path.join(ROOT, "dist/index.js"))});
    const engine = await openEngine({ env: { ...process.env, ...${JSON.stringify(patient)} } });
    const session = await engine.createSession({ cwd: ".", model: "${MODELS.chat}" });
    await session.run("go");
    await session.close();`,
  );
  (await follow(spawn(process.execPath, ["main.mjs"], { cwd: it.cwd, env: it.env })).done).exits(0);
  expect(hanging.posts).toHaveLength(2);
});

test("a server traces its sessions", async () => {
  const it = await project([say("One."), say("Two.")]);
  const otel = await collector();
  const server = it.start(["serve", "--model", MODELS.chat, "--port", "0", "--json"], {
    ...otel.env,
    LAWFUL_API_KEY: "k".repeat(40),
  });
  await until("it listens", () => server.seen.stdout.includes("http://"));
  const [url] = /http:\/\/[\d.:]+/.exec(server.seen.stdout);
  const post = async (route: string, body: object) => {
    const headers = { authorization: `Bearer ${"k".repeat(40)}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${route}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    expect(response.ok, await response.clone().text()).toBe(true);
    return response.json();
  };
  const { id } = await post("/sessions", {});
  await post(`/sessions/${id}/messages`, {
    message: { role: "user", content: [{ type: "text", text: "go" }] },
  });
  await until("the spans arrive", () => otel.spans().length === 2);
  expect(pathsOf(otel.spans())).toEqual(["invoke_agent lawful", "invoke_agent lawful > chat"]);
});
