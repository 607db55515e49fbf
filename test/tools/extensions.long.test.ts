import { expect, test } from "vitest";
import { afterCalls } from "../support/commands.ts";
import { project, set } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const extension = (name: string, body: string, before = "") => `
  import { defineTool } from "lawful";
  import { z } from "zod";
  ${before}
  export const tool = defineTool({
    name: "${name}",
    description: "A user's tool.",
    input: z.object({ n: z.number() }),
    execute: ({ n }) => { ${body} },
  });`;

test.each([
  ["no package.json", {}],
  ["a package.json without a type", { "package.json": "{}" }],
])("extensions load in a folder with nothing installed and %s", async (_, manifest) => {
  const files = {
    ...manifest,
    "a.ts": extension("a", "return twice(n as number);", 'import { twice } from "./twice.ts";'),
    "twice.ts": "export const twice = (n: number): number => 2 * n;",
    "b.js": extension("b", "return n + old.step;", 'import old from "./old.js";'),
    "old.js": "module.exports = { step: 10 };",
    "c.mjs": extension("c", 'console.log("noise"); throw new Error("no luck");'),
  };
  const calls = [call("a", { n: 2 }), call("b", { n: 2 }), call("c", { n: 2 }), call("a", { n: "2" })];
  const it = await afterCalls(calls, { files, settings: { extensions: ["a.ts", "b.js", "c.mjs"] } });
  expect(it.told).toEqual(["4", "12", "[Error: no luck]", expect.stringContaining("arguments are invalid")]);
  expect(it.run.stderr).toBe("noise\n");
});

test("an extension in the home's settings is found from there, and again on resume", async () => {
  const it = await project([say("Ready."), call("a", { n: 1 }), say("Done.")], {
    "../home/settings.json": '{"extensions": ["tools/a.mjs"]}',
    "../home/tools/a.mjs": extension("a", "return { n };"),
  });
  (await it.run()).exits(0);
  (await it.resume("use it")).exits(0);
  expect(it.results()).toEqual(['{"n":1}']);
});

test.each([
  ["does not parse", "export const = ;", /cannot be loaded/],
  ["exports no tool", "export const a = 1;", /exports no tool; export the result of defineTool/],
  ["takes a built-in name", extension("bash", ""), /two tools are named "bash"; rename yours/],
])("an extension that %s stops the run in one line", async (_, source, message) => {
  const it = await project([], { "a.ts": source });
  const { stderr } = (await it.run(...set({ extensions: ["a.ts"] }))).exits(2);
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^lawful: .*\n$/);
  expect(it.exists(it.home)).toBe(false);
});
