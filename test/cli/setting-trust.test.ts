// What a project's file, a request and an export may set.

import fs from "node:fs";
import { expect, test } from "vitest";
import { projectOf } from "../../engine/base/project-files.ts";
import { layerOfFlags } from "../../engine/base/settings/layers.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import { judgeLayer, limitsIn } from "../../engine/base/settings/trust.ts";
import { instructionSections } from "../../engine/features/instructions/files.ts";
import { planNew } from "../../engine/session/planner.ts";
import { relocatePrompt, sandboxNote, systemPrompt } from "../../engine/session/system-prompt.ts";
import { SETTING_KINDS } from "../../model/permissions/setting-trust.ts";
import { project } from "../support/project.ts";
import { MODELS } from "../support/strict-provider.ts";

const flags = (...each: string[]) => layerOfFlags(each);

async function planned(own: object, ofProject: object, model = MODELS.chat) {
  const it = await project([], {
    "../home/settings.json": JSON.stringify(own),
    ".lawful/settings.json": JSON.stringify(ofProject),
  });
  const plan = await planNew({ cwd: it.cwd, model }, it.home, it.env);
  for (const provider of plan.providers.values()) provider.close();
  return plan;
}

test("a project raises no numeric setting, over its default or over the home's value", () => {
  const defaults = Settings.parse({});
  const numbers = (value: unknown, key: string): [string, number][] => {
    if (typeof value === "number") return [[key, value]];
    return Object.entries(value ?? {}).flatMap(([name, part]) =>
      typeof part === "string" ? [] : numbers(part, key ? `${key}.${name}` : name),
    );
  };
  const limits = numbers(defaults, "").filter(([key]) => !key.includes("memoryTiers"));
  expect(limits.length).toBeGreaterThan(18);
  for (const [key, usual] of limits) {
    const judged = (value: number, own = {}) => judgeLayer("project", flags(`${key}=${value}`), own);
    const isAllowed = (...given: Parameters<typeof judged>) =>
      judged(...given).ignored.length + judged(...given).refused.length === 0;
    expect(isAllowed(usual + 1), key).toBe(false);
    expect(isAllowed(usual, flags(`${key}=${usual - 1}`)), key).toBe(false);
  }
});

test.each([
  [[], "maxSpendUsd=null"],
  [[], "maxRepeats=null"],
  [[], "truncation=off"],
  [[], "compaction=off"],
  [[], "compaction.proactive=false"],
  [["timeoutMs=5"], "timeoutMs=null"],
  [["maxOutputTokens=5"], "maxOutputTokens=null"],
  [["images=false"], "images=true"],
])("under %j, a project's %s is ignored", (own, asked) => {
  expect(judgeLayer("project", flags(asked), flags(...own)).ignored).toEqual([asked.split("=")[0]]);
});

test("a project lowers limits, from no limit too, and is told what was ignored", async () => {
  const own = { maxRounds: 3, truncation: "off", maxSpendUsd: null };
  const lowered = { truncation: { bytes: 10 ** 7 }, maxSpendUsd: 500, timeoutMs: 9, jobWaitMs: 0 };
  const { settings, warnings } = await planned(own, { ...lowered, maxRounds: 100_000 });
  expect(settings).toMatchObject({ ...lowered, maxRounds: 3 });
  expect(warnings).toEqual([expect.stringMatching(/may not raise "maxRounds".*--set/)]);
});

test("the limits that a model has by default can be lowered and not raised", async () => {
  const all = (value: number) => ({ contextWindow: value, maxOutputTokens: value, firstTokenMs: value });
  expect((await planned({}, all(4000), MODELS.anthropic)).settings).toMatchObject(all(4000));
  expect((await planned({}, all(10 ** 8), MODELS.anthropic)).setup.settings).toBe("{}");
});

test("a setting that nobody classified is the operator's alone", () => {
  const layer = { later: 1, children: { later: 1, maxDepth: 1 } };
  const keys = ["later", "children.later"];
  expect(judgeLayer("project", layer, {}).refused).toEqual(keys);
  expect(judgeLayer("request", layer, {}).refused).toEqual(keys);
  expect(judgeLayer("import", layer, {})).toEqual({
    layer: { children: { maxDepth: 1 } },
    ignored: keys,
    refused: [],
  });
});

test("a request and an import pass a default, but neither the operator's limit nor that on money", () => {
  for (const source of ["request", "import"] as const) {
    const asked = { maxRounds: 1000, jobWaitMs: 10 ** 7, maxSpendUsd: 21 };
    expect(judgeLayer(source, asked, { maxRounds: 3 }).layer).toEqual({ jobWaitMs: 10 ** 7 });
  }
  const budget = (limit: number) => ({ budget: { usd: { limit }, tokens: { limit: 10 ** 9 } } });
  expect(judgeLayer("import", budget(20), {}).ignored).toEqual([]);
  expect(judgeLayer("import", budget(21), {}).ignored).toEqual(["budget.usd"]);
  expect(limitsIn({ model: "a/b", maxSpendUsd: 1, children: { models: [] } })).toEqual({ maxSpendUsd: 1 });
});

test("links out of the project are not followed, and links within it are", async () => {
  const it = await project([], {
    "../out/settings.json": "{}",
    "../out/notes": "MADE-UP",
    ".env": "MADE-UP",
    ".github/ai.md": "Ours.",
  });
  const linked = (target: string) => {
    fs.rmSync(it.at("AGENTS.md"), { force: true });
    fs.symlinkSync(target, it.at("AGENTS.md"));
    return instructionSections(projectOf(it.cwd, it.home, it.env), () => true).sections.join();
  };
  fs.symlinkSync("../out", it.at(".lawful"));
  expect(linked(".github/ai.md")).toContain("Ours.");
  for (const target of ["../out/notes", it.at("../out/notes"), ".lawful/notes", ".env"])
    expect(linked(target)).not.toContain("MADE-UP");
  await expect(planNew({ cwd: it.cwd, model: MODELS.chat }, it.home, it.env)).rejects.toThrow(
    /leads out of the project/,
  );
});

test("the table of who may set what has a row for each setting, and for nothing else", () => {
  const topLevel = Object.keys(SETTING_KINDS).filter((key) => !key.includes("."));
  expect(topLevel.sort()).toEqual(Object.keys(Settings.shape).sort());
});

test("an imported prompt names its new directory, however the export worded the old one", () => {
  const from = { cwd: "/old", sandboxCwd: "/work" };
  const written = systemPrompt(from.cwd, [sandboxNote(from.cwd, from.sandboxCwd, false)]);
  expect(relocatePrompt(written, from, "/new")).toBe(systemPrompt("/new"));
  expect(relocatePrompt("You are in /old.", from, "/new")).toMatch(
    /^You are in \/old\.\n\n.*moved.*\/new\.$/,
  );
  expect(relocatePrompt(written, { ...from, sandboxCwd: null }, "/new")).toMatch(/moved.*\/new\.$/);
  expect(relocatePrompt("You are in /old.", { cwd: "/old", sandboxCwd: "/old" }, "/old")).toBe(
    "You are in /old.",
  );
});
