import { expect, test } from "vitest";
import { answerCheckFor } from "../../engine/base/output-schema.ts";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { project } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";

const COUNT = {
  type: "object",
  properties: { count: { type: "integer" } },
  required: ["count"],
  additionalProperties: false,
};

test("the model is told the schema and what is wrong, and stdout is only the JSON", async () => {
  const script = [say("Three."), say('{"count": "3", "x": 1}'), say('```json\n{"count": 3}\n```')];
  const it = await project(script, {
    "schema.json": Buffer.from(`\uFEFF${JSON.stringify(COUNT)}\r\n`, "utf16le"),
  });
  const run = await it.lawful(
    "run",
    "count",
    "--model",
    "compat/mock",
    "--name",
    "main",
    "--output-schema",
    "schema.json",
  );
  expect(run.exits(0).stdout).toBe('{"count": 3}\n');
  const { system, userTexts } = it.provider.requests[2];
  expect(system).toContain(JSON.stringify(COUNT));
  expect(userTexts[1]).toContain("the answer is not JSON");
  expect(userTexts[2]).toMatch(/additional properties: "x".*\/count must be integer/);
  await it.replaysClean();
});

test("calls in between do not renew the corrections, and a resume does", async () => {
  const wrong = [say("{}"), bash("true")];
  const it = await library([...wrong, ...wrong, ...wrong, say("{}"), say("{}"), say('{"count":1}')]);
  const session = await it.create({ settings: { outputSchema: COUNT } });
  expect(await session.run("count")).toMatchObject({
    status: "failed",
    reason: "output_schema",
    answer: "",
    message: expect.stringContaining("after 3 corrections (the answer must have required property 'count')"),
  });
  expect(await session.resume()).toMatchObject({ status: "answered", answer: '{"count":1}' });
  expect((await it.audit()).findings).toEqual([]);
});

test("a rewind takes the count of corrections back too", async () => {
  const it = await library(() => say("{}"));
  const session = await it.create({ settings: { outputSchema: COUNT } });
  await session.run("count");
  await session.rewind(it.events.find(({ type }) => type === "turn.started").sequence);
  await session.resume();
  expect(it.requests).toHaveLength(8);
  expect((await it.audit()).findings).toEqual([]);
});

test("a later schema takes the place of an earlier one whole", async () => {
  const it = await library([say("[]")]);
  await (await it.create({ settings: { outputSchema: COUNT } })).close();
  const session = await it.engine.openSession("main", { settings: { outputSchema: { maxItems: 0 } } });
  expect((await session.run("list")).answer).toBe("[]");
});

test.each([
  [{ $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "string" }] }, "[1]", '["a"]'],
  [{ items: [{ type: "string" }] }, "[1]", '["a"]'],
  [{ prefixItems: [{ type: "string" }] }, "[1]", '["a"]'],
  [{ $ref: "#/$defs/day", $defs: { day: { format: "date" } } }, '"2030-13-01"', '"2030-12-01"'],
  [{ multipleOf: 0.01 }, "19.995", "19.99"],
  [{ pattern: "^\\d\\-\\d$" }, '"12"', '"1-2"'],
  [{ pattern: "^\\p{L}$" }, '"1"', '"é"'],
  [{ required: ["constructor"] }, "{}", '{"constructor":1}'],
])("%j refuses %s and takes %s", (schema, wrong, right) => {
  const check = answerCheckFor(schema);
  expect([check(wrong), check(right)]).toEqual([{ problems: expect.any(String) }, { json: right }]);
});

test("a wrapper or an example is not taken for a schema that allows anything", () => {
  for (const mistaken of [{ name: "count", description: "A count", schema: COUNT }, { count: 3 }])
    expect(() => answerCheckFor(mistaken)).toThrow("none of its keys");
  for (const open of [{}, { description: "Any JSON" }])
    expect(answerCheckFor(open)("1")).toEqual({ json: "1" });
});

test("a schema that cannot be used stops the run before anything is stored", async () => {
  const files = {
    list: "[]",
    misspelt: '{"type": "objekt"}',
    remote: '{"$ref": "https://a.test/s"}',
    empty: "",
  };
  const it = await project([], files);
  const runs = await Promise.all(
    [...Object.keys(files), "missing"].map((file) => it.run("--output-schema", file)),
  );
  expect(runs.map((run) => run.exits(2).stderr)).toEqual(
    [
      "holds no JSON Schema",
      "schema is invalid",
      "can't resolve reference",
      "holds no JSON Schema",
      "cannot read",
    ].map((words) => expect.stringContaining(words)),
  );
  expect(it.exists("../home")).toBe(false);
});
