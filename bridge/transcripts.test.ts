import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Rule } from "../model/session/schema/rules.ts";
import { withHome } from "./rig/home.ts";
import { planFor } from "./rig/plan.ts";
import { engineSide } from "./transcript/engine-side.ts";
import { ModelSide } from "./transcript/model-side.ts";
import { play } from "./transcript/play.ts";

const FOLDER = path.join(import.meta.dirname, "transcripts");
const FILES = readdirSync(FOLDER);
const read = (file: string) => readFileSync(path.join(FOLDER, file), "utf8");

test.each(FILES)("the model and the engine both give %s", async (file) => {
  const byModel = await play(read(file), async (settings) => new ModelSide(await planFor("", settings)));
  if (process.env.BRIDGE_REWRITE) writeFileSync(path.join(FOLDER, file), byModel);
  expect(byModel, "the model").toBe(read(file));

  const byEngine = await withHome((home) => play(read(file), (settings) => engineSide(home, settings)));
  expect(byEngine, "the engine").toBe(read(file));
});

test("the transcripts show every rule that can decide without a real provider or a new setup", () => {
  const all = FILES.map(read).join("");
  expect(Rule.options.filter((rule) => !all.includes(` (${rule})`))).toEqual(["session", "usage"]);
});
