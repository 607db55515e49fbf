import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { crc32 } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { assumedModelFor, contextWindowOf, listedCostOf } from "../../engine/adapters/providers/catalog.ts";
import { serviceOf } from "../../engine/adapters/providers/custom-providers.ts";
import { resolveEndpoint } from "../../engine/adapters/providers/endpoint.ts";
import { createBedrockStream } from "../../engine/adapters/providers/http/bedrock-stream.ts";
import { openProvider, wireFor } from "../../engine/adapters/providers/index.ts";
import { KeyCommand } from "../../engine/adapters/providers/key-command.ts";
import { checkedLayer } from "../../engine/base/settings/check.ts";
import { mergeLayers } from "../../engine/base/settings/layers.ts";
import { judgeLayer } from "../../engine/base/settings/trust.ts";
import { library } from "../support/library.ts";
import { isAlive, scratchFolder, until } from "../support/project.ts";
import { call, KEY, refuse, say, sse } from "../support/strict-provider.ts";
import { connect, failureOf, serve } from "./client.ts";

const OTHER_KEY = "other-0123456789-abcdef";

function journalBytes(home: string): string {
  const files = fs.readdirSync(home).filter((name) => fs.statSync(path.join(home, name)).isFile());
  return files.map((name) => fs.readFileSync(path.join(home, name), "latin1")).join("");
}

describe("named providers", () => {
  test("a fallback gets its own key and headers, which reach no command and no journal, on resume too", async () => {
    const other = await serve([
      call("bash", { command: "env; echo pass-$((4710 + 1))-literal" }),
      say("one"),
      say("two"),
    ]);
    const it = await library(() => refuse(402, "no funds"));
    Object.assign(it.env, { DOOR: OTHER_KEY, TENANT: "tenant-9876543210" });
    const headers = { "X-Team": "blue-literal", "x-pass": "pass-4711-literal", "x-tenant": `\${TENANT}` };
    const entry = { format: "compat" as const, baseUrl: other.env.OPENAI_BASE_URL, keyEnv: "DOOR", headers };
    const settings = {
      providers: { "gate-2": entry },
      fallbackModels: ["gate-2/small"],
      prices: { "gate-2/small": { input: 1, output: 2 } },
    };
    const session = await it.create({ settings });
    expect((await session.run("go")).answer).toBe("one");
    await session.close();
    expect((await (await it.engine.openSession("main")).run("again")).answer).toBe("two");

    const sent = {
      authorization: `Bearer ${OTHER_KEY}`,
      "x-team": "blue-literal",
      "x-tenant": "tenant-9876543210",
    };
    expect(other.requests).toMatchObject([{ headers: sent }, { headers: sent }, { headers: sent }]);
    expect(it.requests[0].headers).not.toHaveProperty("x-team");
    expect(it.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(other.requests[1].results[0]).toContain("HOME=");
    expect(other.requests[1].results[0]).not.toMatch(/DOOR=|TENANT=|pass-4711/);
    expect(journalBytes(it.home)).toContain("gate-2");
    expect(journalBytes(it.home)).not.toMatch(/other-0123|blue-literal|pass-4711|tenant-9876/);
    expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
  });

  test("a subagent runs on one, with its sealed headers", async () => {
    const other = await serve([say("from the subagent")]);
    const spawn = call("spawn_agent", { prompt: "look", model: "gw/claude-sonnet-4-6" });
    const it = await library((_, number) => (number === 1 ? spawn : say("done")));
    const headers = { "x-api-key": OTHER_KEY };
    const providers = {
      gw: { format: "anthropic" as const, baseUrl: other.env.ANTHROPIC_BASE_URL, headers },
    };
    const session = await it.create({
      settings: { providers, children: { models: ["gw/claude-sonnet-4-6"] } },
    });
    await session.run("go");
    expect(other.requests).toMatchObject([{ format: "anthropic", headers }]);
    expect(journalBytes(it.home)).not.toContain(OTHER_KEY);
  });

  test("one that takes a built-in's name or is defined anew inherits no key", () => {
    const whole = { format: "openai" as const, baseUrl: "http://127.0.0.1:1" };
    const env = { OPENAI_API_KEY: KEY, ANTHROPIC_AUTH_TOKEN: KEY, ANTHROPIC_CUSTOM_HEADERS: "x-a: b" };
    for (const name of ["openai", "anthropic"])
      expect(resolveEndpoint(serviceOf(name, { [name]: whole }), "m", env).headers).toEqual({});
    const earlier = { providers: { gw: { ...whole, keyEnv: "K" } } };
    expect(mergeLayers(earlier, { providers: { gw: whole } })).toEqual({ providers: { gw: whole } });
  });

  test("a built-in with a key of its own keeps the custom headers, but not on another host", () => {
    const env = { ANTHROPIC_AUTH_TOKEN: "old", ANTHROPIC_CUSTOM_HEADERS: "X-Team: blue\nX-Api-Key: old" };
    const headersOf = (anthropic) => serviceOf("anthropic", { anthropic }).headers(env);
    expect(headersOf({ keyCommand: "echo new" })).toEqual({ "x-team": "blue" });
    expect(headersOf({ keyEnv: "OTHER", baseUrl: "http://127.0.0.1:1" })).toEqual({});
  });

  test("only the operator may set them", () => {
    const layer = { providers: { openai: { baseUrl: "http://127.0.0.1:1" } } };
    expect(judgeLayer("project", layer, {}).refused).toEqual(["providers"]);
    expect(judgeLayer("request", layer, {}).refused).toEqual(["providers"]);
    expect(judgeLayer("import", layer, {}).layer).toEqual({});
  });

  test.each([
    [{ gw: { apiKey: "hunter2" } }, 'the nearest is "keyEnv"'],
    [{ gw: { keyEnv: "sk-hunter2" } }, "not the key itself"],
    [{ gw: { headers: { a: ["hunter2"] } } }, "providers.gw.headers must be"],
    [{ script: {} }, "reserved"],
    [{ gw: { baseUrl: "http://127.0.0.1:1" } }, "has no format"],
    [{ gw: { format: "compat" } }, "providers.gw.baseUrl is not set"],
    [{ gw: { format: "compat", baseUrl: "http://127.0.0.1:1", keyEnv: "GONE" } }, "GONE is not set"],
    [
      { gw: { format: "compat", baseUrl: "http://127.0.0.1:1", headers: { a: "hunter2\r\nb: c" } } },
      "line break",
    ],
    [
      { gw: { format: "compat", baseUrl: `\${secret:0123456789abcdef}` } },
      "no longer in the session's folder",
    ],
    [{ gw: { format: "vertex", baseUrl: "http://127.0.0.1:1" } }, "names no project"],
  ])("%j is refused without its values", (providers, message) => {
    const open = () => openProvider("gw/m", {}, checkedLayer({ providers }, "settings").providers);
    expect(open).toThrow(message);
    expect(open).not.toThrow("hunter2");
  });
});

test("Anthropic's token and custom headers stand in for a key, and no error shows them", async () => {
  const { env, requests } = await serve([refuse(401, `bad ${OTHER_KEY} for workspace-name`)]);
  const chat = connect("anthropic/claude-opus-5-1", {
    ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL,
    ANTHROPIC_AUTH_TOKEN: OTHER_KEY,
    ANTHROPIC_CUSTOM_HEADERS: "X-Api-Key: a:b\r\n\r\nX-Space: workspace-name\r\nanthropic-beta: mine",
  });
  const { message } = failureOf(await chat.send());
  expect(message).toContain("HTTP 401");
  expect(message).not.toMatch(/other-0123|workspace-name/);
  expect(requests[0].headers).toMatchObject({
    authorization: `Bearer ${OTHER_KEY}`,
    "x-api-key": "a:b",
    "anthropic-beta": "thinking-binding-controls-2026-08-01,mine",
  });
});

describe("presets", () => {
  test.each([
    [
      "openrouter/anthropic/claude-sonnet-4.5",
      "OPENROUTER_BASE_URL",
      "/v1",
      "OPENROUTER_API_KEY",
      "cache_control",
    ],
    ["gemini/gemini-2.5-pro", "GEMINI_BASE_URL", "/v1/", "GEMINI_API_KEY", '"model":"gemini-2.5-pro"'],
    ["ollama/qwen3:8b", "OLLAMA_HOST", "", "OLLAMA_API_KEY", '"model":"qwen3:8b"'],
  ])("%s needs only its variables", async (model, address, suffix, key, expected) => {
    const it = await library([say("hi")]);
    Object.assign(it.env, { [address]: it.env.ANTHROPIC_BASE_URL + suffix, [key]: OTHER_KEY });
    expect((await (await it.create({ model })).run("go")).answer).toBe("hi");
    expect(it.requests[0].headers.authorization).toBe(`Bearer ${OTHER_KEY}`);
    expect(it.requests[0].raw).toContain(expected);
    expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
  });

  test.each([
    [":8080", "http://127.0.0.1:8080"],
    ["0.0.0.0", "http://127.0.0.1:11434"],
    ["[::1]", "http://[::1]:11434"],
    ["https://localhost/v1/", "https://localhost"],
  ])("OLLAMA_HOST=%s is %s", (OLLAMA_HOST, origin) => {
    expect(resolveEndpoint(serviceOf("ollama", {}), "m", { OLLAMA_HOST }).label).toBe(
      `${origin}/v1/chat/completions`,
    );
  });

  test.each(["", "/", "/openai/v1/", "/openai/responses?api-version=1"])(
    "Azure's endpoint may end in %j",
    (end) => {
      const env = { AZURE_OPENAI_ENDPOINT: `http://127.0.0.1:1${end}`, AZURE_OPENAI_API_KEY: KEY };
      const { url, headers } = resolveEndpoint(serviceOf("azure", {}), "gpt-5", env);
      expect([url.href, headers]).toEqual(["http://127.0.0.1:1/openai/v1/responses", { "api-key": KEY }]);
      expect(wireFor(["azure/gpt-5"], env).models).toEqual({ "azure/gpt-5": { format: "openai" } });
    },
  );

  test("each has its own prices and windows", () => {
    const usage = { input_tokens: 1000, output_tokens: 0, cache_read_tokens: 0, cache_creation_tokens: 0 };
    const cost = (model: string) => listedCostOf(model, usage, new Date("2026-01-01"));
    expect(cost("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0")).toBeCloseTo(0.0033, 6);
    expect(cost("vertex/claude-sonnet-4-5@20250929")).toBeCloseTo(0.003, 6);
    expect(cost("gemini/gemini-2.5-pro")).toBeCloseTo(0.00125, 6);
    expect([cost("ollama/deepseek-r1"), cost("ollama/gpt-oss:120b-cloud")]).toEqual([0, null]);
    expect([contextWindowOf("azure/gpt-5"), contextWindowOf("ollama/deepseek-r1")]).toEqual([
      400_000,
      undefined,
    ]);
    expect(assumedModelFor("bedrock/us.anthropic.claude-opus-9-9-v1:0")).toMatch(/^claude-opus/);
  });
});

const REPLY = [
  { type: "message_start", message: { usage: { input_tokens: 9 } } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "héllo" } },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 2 } },
  { type: "message_stop" },
];

function frame(headers: Record<string, string>, payload: object): Buffer {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const summed = (...parts: Buffer[]) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
  const header = ([name, value]: string[]) =>
    `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`;
  const [head, body] = [Object.entries(headers).map(header).join(""), JSON.stringify(payload)].map((text) =>
    Buffer.from(text),
  );
  return summed(summed(word(16 + head.length + body.length), word(head.length)), head, body);
}

const chunk = (event: object) =>
  frame(
    { ":event-type": "chunk", ":message-type": "event" },
    { bytes: Buffer.from(JSON.stringify(event)).toString("base64") },
  );

async function cloud(answer: (response: http.ServerResponse, number: number) => void) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    const body = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
    answer(response, requests.push({ url: incoming.url, headers: incoming.headers, body }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

describe("Claude in a cloud", () => {
  test("Bedrock gets its URL and body, and its exceptions keep their kind", async () => {
    const throttled = frame(
      { ":message-type": "exception", ":exception-type": "throttlingException" },
      { message: "wait" },
    );
    const { url, requests } = await cloud((response, number) => {
      response.setHeader("content-type", "application/vnd.amazon.eventstream");
      response.end(number === 1 ? throttled : Buffer.concat(REPLY.map(chunk)));
    });
    const it = await library();
    Object.assign(it.env, { ANTHROPIC_BEDROCK_BASE_URL: url, AWS_BEARER_TOKEN_BEDROCK: OTHER_KEY });
    const session = await it.create({
      model: "bedrock/arn:aws:bedrock:r:1:inference-profile/us.anthropic.claude-opus-4-6-v1",
    });
    expect((await session.run("go")).answer).toBe("héllo");
    expect(it.data("output.message.discarded")).toMatchObject([{ cause: "rate_limit" }]);
    const [{ url: sentTo, headers, body }] = requests;
    expect(sentTo).toBe(
      "/model/arn:aws:bedrock:r:1:inference-profile%2Fus.anthropic.claude-opus-4-6-v1/invoke-with-response-stream",
    );
    expect([headers.authorization, headers["x-api-key"]]).toEqual([`Bearer ${OTHER_KEY}`, undefined]);
    expect([body.anthropic_version, body.model, body.stream]).toEqual([
      "bedrock-2023-05-31",
      undefined,
      undefined,
    ]);
    expect(body.tools[0]).not.toHaveProperty("eager_input_streaming");
    expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
  });

  test("Bedrock's frames may be split anywhere, and a damaged byte is noticed", () => {
    const bytes = Buffer.concat(REPLY.map(chunk));
    for (const size of [1, 7, 200]) {
      const seen = [];
      const stream = createBedrockStream((data) => seen.push(JSON.parse(data)));
      for (let at = 0; at < bytes.length; at += size) stream.feed(bytes.subarray(at, at + size));
      expect(seen).toEqual(REPLY);
    }
    for (let at = 0; at < bytes.length; at += 3) {
      const damaged = Buffer.from(bytes);
      damaged[at] ^= 1;
      expect(() => createBedrockStream(() => {}).feed(damaged)).toThrow("damaged frame");
    }
  });

  test("Vertex takes a command's token, which is kept until it is refused, and is masked", async () => {
    const { url, requests } = await cloud((response, number) => {
      if (number === 2) response.writeHead(401).end("{}");
      else response.writeHead(200, { "content-type": "text/event-stream" }).end(sse(...REPLY));
    });
    const it = await library();
    Object.assign(it.env, {
      ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
      CLOUD_ML_REGION: "r",
      ANTHROPIC_VERTEX_PROJECT_ID: "p",
    });
    const keyCommand = "echo >> ~/runs; echo ya29.made-up-$(grep -c '' ~/runs)";
    const session = await it.create({
      model: "vertex/claude-sonnet-4-5@20250929",
      settings: { providers: { vertex: { keyCommand } } },
    });
    await session.run("go");
    await session.run("again");
    expect((await session.run("is it ya29.made-up-2?")).answer).toBe("héllo");
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(
      [1, 1, 2, 2].map((n) => `Bearer ya29.made-up-${n}`),
    );
    const [{ url: sentTo, body }] = requests;
    expect(sentTo).toBe(
      "/v1/projects/p/locations/r/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict",
    );
    expect([body.anthropic_version, body.model, body.stream]).toEqual(["vertex-2023-10-16", undefined, true]);
    expect(journalBytes(it.home)).not.toContain("made-up-2");
    expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
  });
});

describe("a key command", () => {
  const { signal } = new AbortController();
  const command = (text: string, HOME = "/") => new KeyCommand(text, { PATH: process.env.PATH, HOME });

  test("runs once for all who wait, and again when its token has expired", async () => {
    const claims = Buffer.from('{"exp":1}').toString("base64url");
    const expired = command(`echo a.${claims}.$$`);
    const [first, second] = await Promise.all([expired.token(signal), expired.token(signal)]);
    expect(second).toBe(first);
    expect(await expired.token(signal)).not.toBe(first);
  });

  test.each([
    ["echo log in first >&2; exit 3", "ended with 3: log in first"],
    ["true", "must print the token alone"],
    ["echo Your token: hunter2", /on one line$/],
    ["yes", "printed more than"],
  ])("%s fails with its cause", async (text, message) => {
    await expect(command(text).token(signal)).rejects.toThrow(message);
  });

  test("is ended when nobody waits for it", async () => {
    const [home, cancel] = [scratchFolder(), new AbortController()];
    const token = command("echo $$ > ~/new; mv ~/new ~/pid; exec sleep 60", home).token(cancel.signal);
    await until("it has started", () => fs.existsSync(`${home}/pid`));
    cancel.abort();
    await expect(token).rejects.toMatchObject({ kind: "aborted" });
    await until("it has ended", () => !isAlive(Number(fs.readFileSync(`${home}/pid`, "utf8"))));
  });
});
