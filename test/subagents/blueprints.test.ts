import { expect, test } from "vitest";
import * as z from "zod";
import { type Blueprint, defineBlueprint, type Session } from "../../engine/index.ts";
import { bash } from "../support/commands.ts";
import { tool } from "../support/library.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";
import { agents, ROOT_TASK, spawn, subagentProject } from "./support.ts";

const DONE = say("Done.");

const blueprint = (name: string, more: Partial<Blueprint> = {}) =>
  defineBlueprint({ name, description: `For ${name} work.`, prompt: "THE-PROMPT", tools: [], ...more });

const scout = defineBlueprint({
  name: "scout",
  description: "Looks ahead.",
  config: z.strictObject({ area: z.string(), miles: z.int().max(50).default(10) }),
  prompt: ({ area }) => `You scout ${area}.`,
  tools: ({ miles }) => [tool("spyglass", () => `${miles} miles`), "read_file"],
});

test("a blueprint's subagent has its prompt and its tools alone, and its parent has none of them", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(spawn("look", { blueprint: "scout", config: { area: "the north" } }), call("spyglass")),
      DONE,
    ],
    look: [together(call("spyglass"), bash("touch made")), DONE],
  });
  await it.run({ blueprints: [scout] });

  const [first] = it.asked("look");
  expect([first.tools, first.raw.includes("You scout the north.")]).toEqual([
    ["spyglass", "read_file"],
    true,
  ]);
  expect([it.told("look")[0], it.exists("made")]).toEqual(["10 miles", false]);
  expect(it.requests[0].raw).toMatch(/scout: Looks ahead\. config: .*miles/);
  expect(it.requests[0].raw).not.toContain("spyglass");
  expect(it.data("tool.completed")).toContainEqual(
    expect.objectContaining({ tool_name: "spyglass", success: false }),
  );
  await it.allReplayClean();
});

test("a config that does not fit is refused with its violations and the schema, and nothing is made", async () => {
  const broken = blueprint("broken", { tools: ["no_such_tool"] });
  const refused = [
    { blueprint: "scout", config: { miles: 51, speed: 1 } },
    { blueprint: "scout" },
    { blueprint: "explorer", config: { depth: 1 } },
    { config: { depth: 1 } },
    { blueprint: "scoot" },
    { blueprint: "broken" },
  ];
  const calls = refused.map((more) => spawn("never", { workspace: "isolated", ...more }));
  const it = await subagentProject({ [ROOT_TASK]: [together(...calls), DONE] });
  await it.run({ blueprints: [scout, broken] });

  expect(it.told()).toEqual([
    expect.stringMatching(/config\.area: .*config\.miles: .*50.*"speed".*its schema is \{.*"maximum":50/),
    expect.stringContaining("config.area"),
    expect.stringContaining("explorer takes no config"),
    expect.stringContaining("a config is for a blueprint"),
    expect.stringContaining("name one of explorer, scout, broken"),
    expect.stringContaining('no built-in tool is named "no_such_tool"'),
  ]);
  expect([(await it.engine.sessions()).length, it.exists(`${it.home}/workspaces`)]).toEqual([1, false]);
});

test("a fixed model stays, a default gives way within the provider, and inherit takes the parent's", async () => {
  const blueprints = [
    blueprint("fixed", { model: { fixed: MODELS.anthropic } }),
    blueprint("default", {
      model: { default: "compat/usual" },
      config: z.object({ model: z.string().optional() }),
    }),
    blueprint("inherit", { model: "inherit" }),
  ];
  const asked = [
    { blueprint: "fixed", model: "compat/other" },
    { blueprint: "inherit", model: "compat/other" },
    { blueprint: "default", config: { model: MODELS.anthropic } },
    { blueprint: "fixed" },
    { blueprint: "default" },
    { blueprint: "default", model: "compat/by-call" },
    { blueprint: "default", config: { model: "compat/by-config" } },
    { blueprint: "inherit" },
  ];
  const it = await subagentProject({
    [ROOT_TASK]: [together(...asked.map((more) => spawn("work", { name: null, ...more }))), DONE],
    work: [DONE],
  });
  await it.run({ blueprints });

  const refusals = ["leave the model out", "leave the model out", "is not allowed in this session"];
  expect(it.told().slice(0, 3)).toEqual(refusals.map((text) => expect.stringContaining(text)));
  const models = it.asked("work").map(({ raw }) => JSON.parse(raw).model);
  expect(models.sort()).toEqual(["by-call", "by-config", "claude-sonnet-4-6", "local-model", "usual"]);
});

test("a subagent that reaches its blueprint's round limit has failed", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [spawn("work", { blueprint: "brief" }), DONE],
    work: [call("list_directory")],
  });
  await it.run({ blueprints: [blueprint("brief", { tools: ["list_directory"], maxRounds: 2 })] });
  expect([it.statuses(), it.asked("work").length]).toEqual([["failed"], 2]);
  expect(it.mail()).toEqual([expect.stringContaining("rounds")]);
});

test("the explorer reads, and can neither write, run nor delegate", async () => {
  const attempts = [call("write_file", { path: "a", content: "" }), bash("rm a"), spawn("helper")];
  const it = await subagentProject(
    {
      [ROOT_TASK]: [spawn("look", { blueprint: "explorer" }), DONE],
      look: [together(call("read_file", { path: "a" }), ...attempts), DONE],
    },
    { a: "as it was" },
  );
  await it.run();
  expect(it.told("look")[0]).toContain("as it was");
  expect([it.read("a"), (await it.engine.sessions()).length]).toEqual(["as it was", 2]);
});

test("a blueprint's own subagent gets no tool that the blueprint lacks, and the policy binds private tools", async () => {
  const lead = blueprint("lead", { tools: ["spawn_agent", "read_file", tool("secret", () => "ran")] });
  const it = await subagentProject({
    [ROOT_TASK]: [spawn("leads", { blueprint: "lead" }), DONE],
    leads: [together(call("secret"), spawn("helps")), DONE],
    helps: [bash("touch made"), DONE],
  });
  await it.run({ blueprints: [lead], settings: { policy: { allowTools: ["spawn_agent", "bash"] } } });
  const causes = it.anywhere("tool.completed").flatMap(({ cause }) => cause ?? []);
  expect([causes, it.exists("made")]).toEqual([["tool_not_allowed", "tool_denied"], false]);
});

test("a subagent whose blueprint is no longer given has failed, and works again once it is", async () => {
  const waking = [together(agents("message", "look", "More."), agents("collect")), DONE];
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(spawn("look", { blueprint: "plain" }), agents("collect")),
      DONE,
      ...waking,
      ...waking,
    ],
    look: [DONE],
  });
  const blueprints = [blueprint("plain")];
  let session: Session = await it.create({ blueprints });
  await session.run(ROOT_TASK);
  for (const options of [{}, { blueprints }]) {
    await session.close();
    session = await it.engine.openSession("main", options);
    await session.run("Go on.");
  }
  expect(it.statuses()).toEqual(["answered", "failed", "answered"]);
  expect(it.told()[3]).toContain('no blueprint is named "plain"');
  await it.allReplayClean();
});

test("the blueprint setting applies a blueprint to the session itself, permanently", async () => {
  const it = await subagentProject({ [ROOT_TASK]: [DONE] });
  const session = await it.create({ settings: { blueprint: { name: "explorer" } } });
  await session.run(ROOT_TASK);
  await session.close();
  expect(it.requests[0].tools).toEqual([
    "read_file",
    "grep_files",
    "glob_files",
    "list_directory",
    "query_history",
  ]);
  const changing = it.engine.openSession("main", { settings: { blueprint: { name: "other" } } });
  await expect(changing).rejects.toThrow("keeps its blueprint");
});

test.each([
  [{ name: "two words" }, "letters, digits"],
  [{ model: "compat/x" }, '{fixed: "PROVIDER/NAME"}'],
  [{ maxRounds: 0 }, "maxRounds"],
  [{ config: z.string() }, "needs an object"],
  [{ config: z.object({ at: z.date() }) }, "use JSON types"],
])("a faulty definition is refused at once: case %#", (fault, words) => {
  expect(() => blueprint("faulty", fault as Partial<Blueprint>)).toThrow(words);
});
