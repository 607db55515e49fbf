import fs from "node:fs";
import { expect, test } from "vitest";
import { checkModel } from "../../engine/apps/doctor/model.ts";
import { project } from "../support/project.ts";
import {
  billing,
  call,
  finishing,
  KEY,
  MODELS,
  raw,
  refuse,
  say,
  together,
} from "../support/strict-provider.ts";

const listing = call("list_directory", { path: "." });

async function troubles(it, model: string = MODELS.chat, env = {}) {
  const findings = await checkModel({ model, settings: {} }, it.home, it.cwd, { ...it.env, ...env });
  return findings.flatMap((each) => ("fix" in each ? [`${each.status} ${each.message} | ${each.fix}`] : []));
}

test("it makes one call with a session's tools, runs none, and stores nothing", async () => {
  const it = await project([call("write_file", { path: "made", content: "x" }), say("done")]);
  const ended = (await it.lawful("doctor", "--model", MODELS.anthropic, "--json")).exits(0);
  expect(ended.lines.filter(({ name }) => name === "model").map(({ status }) => status)).toEqual([
    "ok",
    "ok",
    "ok",
  ]);
  expect([it.provider.requests.length, fs.existsSync(it.home), fs.readdirSync(it.cwd)]).toEqual([
    1,
    false,
    [],
  ]);

  (await it.run("--model", MODELS.anthropic)).exits(0);
  const [probe, real] = it.provider.requests.map((request) => JSON.parse(request.raw));
  expect(probe.tools).toEqual(real.tools);
  // A session adds a line about its memory stores.
  expect(real.system[0].text).toContain(probe.system[0].text);
});

test("each fault is named with its fix, after one request, and no key is shown", async () => {
  const cases = [
    [refuse(401, `Incorrect API key: ${KEY}`), /^broken the key is refused.*OPENAI_API_KEY/],
    [refuse(402, "no"), /^broken the account cannot pay/],
    [refuse(429, "slow down"), /^broken the server is busy/],
    [refuse(400, "JSON schema conversion failed: Pattern must start with '^'"), /^broken a tool's schema/],
    [refuse(400, "gemma:2b does not support tools"), /^broken tool calling is not available/],
    [refuse(404, "No endpoints found that support tool use"), /^broken tool calling is not available/],
    [refuse(404, "model 'qwen' not found"), /^broken the server does not know the model/],
    [refuse(404, "model: claude-none"), /^broken the server does not know the model/],
    [refuse(404, "File Not Found"), /^broken the address is not.*\/v1/],
    [
      raw((response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>")),
      /^broken the address/,
    ],
    [refuse(400, "maximum context length is 4096 tokens"), /^broken the context of 4096 tokens is too small/],
    [refuse(500, "oops"), /^broken the request failed.*oops/],
    [say(`${"a".repeat(180)} ${KEY}`), /^broken no tool calling: the model only answered/],
    [say('<tool_call>{"name":"bash"}</tool_call>'), /^broken no tool calling: .* as text.*--jinja/],
    [call("no_such"), /^broken the model called no_such/],
    [call("bash", "ls"), /^broken the arguments/],
    [together(say("Well"), finishing("length")), /^broken the reply was cut/],
    [together(listing, billing({ input_tokens: 4096 })), /^broken the context is cut.*OLLAMA_CONTEXT_LENGTH/],
    [together(listing, billing({ input_tokens: 0 })), /^note the server gives no usable token count/],
  ] as const;
  const it = await project(cases.map(([reply]) => reply));
  for (const [, expected] of cases) {
    const found = await troubles(it);
    expect(found).toEqual([expect.stringMatching(expected)]);
    expect(found[0]).not.toContain(KEY.slice(0, 12));
  }
  expect(it.provider.requests).toHaveLength(cases.length);
});

test("an account without summaries passes; a missing key and a stopped server do not", async () => {
  const it = await project([refuse(400, "You must be verified to generate reasoning summaries."), listing]);
  expect(await troubles(it, MODELS.responses)).toEqual([]);
  expect(await troubles(it, MODELS.responses, { OPENAI_API_KEY: "" })).toEqual([
    expect.stringMatching(/^broken OPENAI_API_KEY is not set/),
  ]);
  await it.provider.close();
  expect(await troubles(it)).toEqual([expect.stringMatching(/^broken the server cannot be reached/)]);
});

test("a named provider is called at its own address, and its key is not shown", async () => {
  const key = "plain-words-of-corp";
  const it = await project([say(`Your key is ${key}.`)]);
  const corp = { format: "compat", baseUrl: it.env.OPENAI_BASE_URL, keyEnv: "CORP_PASS" };
  const args = ["doctor", "--model", "corp/big", "--set", `providers=${JSON.stringify({ corp })}`];
  const { stdout } = (await it.start(args, { CORP_PASS: key, OPENAI_BASE_URL: "" }).done).exits(1);
  expect(stdout).toMatch(/ok +model +corp\/big accepts.*\nbroken +model +no tool calling.*Your key is/);
  expect(stdout).not.toContain(key);
  expect(it.provider.requests[0].headers.authorization).toBe(`Bearer ${key}`);
});
