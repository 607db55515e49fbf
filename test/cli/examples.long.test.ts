// The programs under docs/examples/ run as the manual says.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ROOT_TASK, requestsOf, scriptByTask, spawn as spawning } from "../subagents/support.ts";
import { follow, project, ROOT, set } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

const example = (name: string) => path.join(ROOT, "docs/examples", name);
const COUNTING = [call("count_words", { file: "README.md" }), say("Three words.")];

test("the library's example runs its tool and prints the answer", async () => {
  const { cwd, env } = await project(COUNTING, { "README.md": "one two three\n" });
  const args = ["--import", import.meta.resolve("tsx"), example("library/main.ts"), MODELS.chat];
  const { stdout } = (await follow(spawn(process.execPath, args, { cwd, env })).done).exits(0);
  expect(stdout).toBe("count_words 3 words\nThree words.\n");
});

test("the same tool works as an extension", async () => {
  const p = await project(COUNTING, { "README.md": "one two three\n" });
  (await p.run(...set({ extensions: [example("library/tools.ts")] }))).exits(0);
  expect(p.results()).toEqual(["3 words"]);
});

test("the example blueprint works as an extension", async () => {
  const script = scriptByTask({
    [ROOT_TASK]: [spawning("review", { blueprint: "reviewer", config: { maxFindings: 2 } }), say("Done.")],
    review: [call("style_guide"), say("No faults.")],
  });
  const p = await project(script, { "STYLE.md": "Be brief." });
  const { last } = (await p.run(...set({ extensions: [example("blueprints/reviewer.ts")] }))).exits(0);
  const { raw, results } = requestsOf(p.provider.requests, "review")[1];
  expect([raw, results]).toEqual([expect.stringContaining("at most 2 faults"), ["Be brief."]]);
  expect(last.children).toMatchObject([{ blueprint: "reviewer", status: "answered" }]);
});

test("the guide's invariant needs its lemma", async () => {
  const { lawful, write, at } = await project();
  const traces = fs.readFileSync(example("laws/traces.ts"), "utf8");
  write("no-lemma.ts", traces.slice(0, traces.indexOf("export const oneTerm")));
  const { lines } = (await lawful("laws", "--json", at("no-lemma.ts"))).exits(1);
  expect(lines.map(({ verdict }) => verdict)).toEqual(["not_inductive"]);
});
