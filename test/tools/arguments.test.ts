import fs from "node:fs";
import { createRequire } from "node:module";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { readArguments } from "../../engine/features/calls/arguments.ts";
import { defineTool } from "../../engine/index.ts";
import { library } from "../support/library.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";
import { afterDyn, dyn } from "./mcp/support.ts";

const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));

const echo = defineTool({
  name: "echo",
  description: "Returns its arguments",
  input: z.object({
    text: z.string(),
    tag: z.string().default("none"),
    owner: z.string().nullable().optional(),
    steps: z.array(z.object({ run: z.string(), tries: z.int().optional() })).optional(),
    env: z.record(z.string(), z.string()).optional(),
  }),
  execute: (input) => input,
});

test("a null or empty optional argument is absent, and an unknown one stops a tool that writes", async () => {
  const cases = [
    [
      call("read_file", { path: "a", offset: null, limit: "", start_line: 1 }),
      /1\|old.*Ignored.*"start_line"/s,
    ],
    [
      call("edit_file", { path: "a", old_text: "l", new_text: "", expected_hash: "", replace_all: null }),
      "Made 1",
    ],
    [call("write_file", { path: "empty", content: "", mode: null }), "Wrote 0 bytes"],
    [call("bash", { command: "cat a", output: "" }), /^od$/],
    [
      call("echo", { text: "", tag: "", owner: null, steps: [{ run: "", tries: null }], env: { A: "" } }),
      '{"text":"","tag":"none","owner":null,"steps":[{"run":""}],"env":{"A":""}}',
    ],
    [
      call("bash", { command: "rm a", cwd: "sub" }),
      'Nothing was run: unknown argument "cwd". The tool takes: command, output.',
    ],
    [call("write_file", { path: "a", content: "x", append: true }), '"append"'],
    [call("echo", { text: "x", steps: [{ run: "x", dry: true }] }), '"steps.0.dry"'],
    [call("jobs", { action: "cancel", job_id: "x" }), '"job_id"'],
    [call("spawn_agent", { prompt: "x", isolated: true }), '"isolated"'],
    [call("dyn", { name: "a/b", args: { x: 1 } }), '"args"'],
  ] as const;
  const it = await library([together(...cases.map(([made]) => made)), say("Done.")]);
  it.write("a", "old");
  await (await it.create({ tools: [echo] })).run("go");
  for (const [at, [, words]] of cases.entries()) expect(it.results()[at]).toMatch(words);
  expect(fs.readFileSync(it.at("a"), "utf8")).toBe("od");
  expect((await it.audit()).findings).toEqual([]);
});

test("schemas of MCP servers are read through references and unions, and open ones take any name", () => {
  const schema = {
    properties: {
      item: { anyOf: [{ $ref: "#/$defs/Item" }, { type: "null" }] },
      free: { type: "object", properties: {} },
      open: { properties: { a: {} }, additionalProperties: true },
      mode: { enum: ["", "fast"] },
      tags: { type: "array" },
      some: { type: "array", minItems: 1 },
      loop: { $ref: "#/properties/loop" },
    },
    $defs: { Item: { properties: { id: { type: "string" } } } },
  };
  const kept = { free: { a: null }, open: { b: "" }, mode: "", tags: [], loop: { a: 1 } };
  expect(readArguments(schema, { ...kept, item: { id: null, constructor: 1 }, some: [] })).toEqual({
    input: { ...kept, item: { constructor: 1 } },
    unknown: ["item.constructor"],
  });
  expect(readArguments({ type: "object" }, { any: null })).toEqual({ input: { any: null }, unknown: [] });
});

test.each(Object.values(MODELS))(
  "arguments nested 10,000 deep are refused by the limit, with %s",
  async (model) => {
    const deep = `{"command":"touch ran","x":${"[".repeat(10_000)}${"]".repeat(10_000)}}`;
    const it = await library([call("bash", deep), say("Done.")]);
    expect((await (await it.create({ model })).run("go")).status).toBe("answered");
    expect(it.results()).toEqual(saying("nested more than 128 levels deep"));
    expect(it.requests[1]?.raw).not.toContain("[[[[");
    expect(JSON.stringify(it.events)).toContain("raw_arguments");
    expect((await it.audit()).findings).toEqual([]);
  },
);

describe("the model is offered", () => {
  const offered = (request?: { raw: string }) =>
    JSON.parse(request?.raw ?? "").tools?.map((tool) => tool.function.name) ?? [];

  test("no tool that is always refused, and is told the others when it calls an unknown one", async () => {
    const it = await library([together(call("cat", {}), call("bash", { command: "true" })), say("Done.")]);
    await (await it.create({ settings: { policy: { allowTools: ["read_file", "g*"] } } })).run("go");
    expect(offered(it.requests[0])).toEqual(["read_file", "grep_files", "glob_files"]);
    expect(it.requests[0]?.raw).not.toContain("by running it");
    expect(it.results()).toEqual(
      saying("The tools are: read_file, grep_files, glob_files.", "policy does not allow"),
    );
  });

  test("what the settings allow now, after a resume too", async () => {
    const it = await library(() => say("Done."));
    const settings = { policy: { readOnly: true }, children: { maxDepth: 0 }, network: { blocked: ["*"] } };
    const first = await it.create({ settings, tools: [echo] });
    await first.run("go");
    await first.close();
    const later = { policy: { denyTools: ["*"] } };
    for (const more of [{ children: { maxDepth: 1 } }, later]) {
      const session = await it.engine.openSession("main", { settings: more });
      await session.run("again");
      await session.close();
    }
    const readers = [
      "jobs",
      "read_file",
      "grep_files",
      "glob_files",
      "list_directory",
      "dyn",
      "query_history",
      "check_budget",
    ];
    expect(it.requests.map(offered)).toEqual([readers, [...readers, "spawn_agent", "agents"], []]);
    expect((await it.audit()).findings).toEqual([]);
  });
});

test("an MCP tool is not sent an unknown argument, which the server would drop", async () => {
  const server = createRequire(import.meta.url).resolve(
    "@modelcontextprotocol/server-filesystem/dist/index.js",
  );
  const it = await afterDyn(
    [
      dyn("files/write_file", { path: "a", content: "first" }),
      dyn("files/write_file", { path: "a", content: "second", append: true }),
      dyn("files/read_text_file", { path: "a", head: null, tail: "" }),
    ],
    { mcpServers: { files: { command: process.execPath, args: [server, "."] } } },
  );
  expect(it.outputs.slice(1)).toEqual(saying('unknown argument "append"', "first"));
});
