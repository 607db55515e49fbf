// The built command against a real llama.cpp server. The server renders each prompt, samples the tokens and parses
// the calls; the model gives its answer only once the file's content is in the prompt.
import { beforeEach, expect, test } from "vitest";
import { openProvider, wireFor } from "../../engine/adapters/providers/index.ts";
import { createEncoder } from "../../engine/adapters/providers/renderer.ts";
import { hasLlamaServer, qwenTemplate, startLlama } from "../support/llama-server.ts";
import { project } from "../support/project.ts";
import { KEY, MODELS } from "../support/strict-provider.ts";

beforeEach(({ skip }) =>
  skip(!hasLlamaServer, "llama-server is not on the PATH; .ci/run gets it from conda-forge"),
);

const READER = {
  before: [
    "<think>\nI sh",
    "ould look.\n</think>\n\n",
    '<tool_call>\n{"name": "read_',
    'file", "arguments": {"pa',
    'th": "note.txt"}}\n</tool_call>',
  ],
  cue: "marzipan-42",
  after: ["The note", " was read."],
};

async function onLlama(...options: Parameters<typeof startLlama>) {
  const [server, it] = await Promise.all([
    startLlama(...options),
    project([], { "note.txt": `${READER.cue}\n` }),
  ]);
  it.env.OPENAI_BASE_URL = server.url;
  const doctor = async (env = {}) => {
    const { lines } = await it.start(["doctor", "--model", MODELS.chat, "--json"], env).done;
    return lines.filter(({ name }) => name === "model").map(({ status, message }) => `${status} ${message}`);
  };
  return { ...it, server, doctor };
}

test("a run thinks, makes a call and answers, and the doctor knows a wrong key and a wrong address", async () => {
  const it = await onLlama(READER, ["--api-key", KEY]);
  const ended = (await it.run()).exits(0);
  expect(ended.last).toMatchObject({ status: "answered", answer: "The note was read." });
  // The second request extends the first, so the server's cache holds all the tools.
  expect(ended.last.usage.cache_read_tokens).toBeGreaterThan(2000);
  expect(ended.last.usage.output_tokens).toBe(READER.before.length + READER.after.length + 2);
  expect((await it.journal()).stdout).toContain("I should look.");
  await it.replaysClean();
  expect(it.server.log()).not.toContain("failed to parse grammar");

  expect((await it.doctor()).join("\n")).toMatch(/^ok .*\nok tool calling works.*\nok .*$/);
  expect(await it.doctor({ OPENAI_API_KEY: "wrong" })).toEqual([
    expect.stringMatching(/^broken the key is refused/),
  ]);
  expect(await it.doctor({ OPENAI_BASE_URL: `${it.server.url}/api` })).toEqual([
    expect.stringMatching(/^broken the address/),
  ]);
});

test("schemas that the server cannot compile as they are reach it in a form that it can", async () => {
  const { url, log } = await startLlama(READER);
  const env = { OPENAI_BASE_URL: url };
  const patterns = ["a+", "^\\d+$", "^[a\\-z]$", "^a\\/b$", "^a{b$", "^a{1,5000}$", "^[a-z]{1,64}\\.txt$"];
  const properties = {
    ...Object.fromEntries(patterns.map((pattern, n) => [`text${n}`, { type: "string", pattern }])),
    path: { type: "string", maxLength: 100_000 },
    list: { type: "array", items: { type: "string" }, maxItems: 5000 },
    anything: true,
    child: { $ref: "#" },
  };
  const tools = [{ name: "read_file", description: "Reads.", parameters: { type: "object", properties } }];
  const head = { model: MODELS.chat, system: "", tools, maxOutputTokens: 20, thinking: null };
  const encoder = createEncoder({ ...head, wire: wireFor([MODELS.chat], env) });
  const provider = openProvider(MODELS.chat, env);
  const outcome = await provider.send({
    body: [Buffer.from(encoder.head + encoder.append({ role: "user", text: "Go." }) + encoder.tail(null))],
    repliesSoFar: 0,
    guards: { firstTokenMs: 60_000, streamGapMs: 60_000, quietMs: 60_000 },
    signal: new AbortController().signal,
    onDelta() {},
  });
  provider.close();
  expect(outcome).toMatchObject({ parts: [{ type: "thinking" }, { name: "read_file" }] });
  expect(log()).not.toContain("failed to parse grammar");
});

test("a prompt that does not fit teaches the session the server's window", async () => {
  const it = await onLlama(READER, ["--ctx-size", "2048"]);
  const ended = await it.run();
  expect(ended.data("output.message.discarded")).toMatchObject([{ cause: "overflow" }]);
  expect(ended.last.message).toContain("raise contextWindow");
  expect(await it.doctor()).toEqual([
    expect.stringMatching(/^broken the context of 2048 tokens is too small/),
  ]);
});

test("a server without its template engine is asked once, though it answers 500", async () => {
  const it = await onLlama(READER, ["--no-jinja"]);
  expect((await it.run()).data("output.message.discarded")).toMatchObject([
    { cause: "rejected", status: 500 },
  ]);
  expect(await it.doctor()).toEqual([expect.stringMatching(/^broken tool calling is not available/)]);
});

test("a template that knows no tools gives no false answer", async () => {
  const it = await onLlama(READER, ["--chat-template", "chatml"]);
  expect((await it.run()).last).toMatchObject({ status: "failed", reason: "malformed_call" });
  expect(await it.doctor()).toContainEqual(expect.stringMatching(/^broken no tool calling/));
});

test("an image for a model that takes none is left out, and the run continues", async () => {
  const it = await onLlama({ ...READER, cue: "image/png" });
  const png =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  it.write("note.txt", Buffer.from(png, "base64"));
  const ended = await it.run("--set", "maxRounds=3");
  expect(ended.exits(0).data("context.omitted")).toMatchObject([{ part: "images" }]);
});

test("a template that takes no user message after a result gets a reply between them", async () => {
  // Mistral's templates have this rule.
  const rule = `{%- for message in messages %}
    {%- if message.role == 'user' and loop.index0 > 0 and messages[loop.index0 - 1].role == 'tool' %}
      {{- raise_exception('conversation roles must alternate') }}
    {%- endif %}
  {%- endfor %}`;
  const it = await onLlama(READER, [], rule + qwenTemplate());
  it.write("note.txt", "not yet\n");
  expect((await it.run("--set", "maxRounds=1")).last.status).not.toBe("answered");
  it.write("note.txt", READER.cue);
  expect((await it.resume("again", "--set", "maxRounds=5")).exits(0).last.answer).toBe("The note was read.");
  expect((await it.journal()).data("context.omitted")).toMatchObject([{ part: "message_order" }]);
  await it.replaysClean();
});
