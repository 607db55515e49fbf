// The programs under docs/examples/ run as the manual says.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { cast, ROOT_TASK, requestsOf, spawn as spawning } from "../children/support.ts";
import { follow, project, ROOT, set } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

const example = (name: string) => path.join(ROOT, "docs/examples", name);
const page = (name: string) => fs.readFileSync(path.join(ROOT, "docs", name), "utf8");
const COUNTING = [call("count_words", { file: "README.md" }), say("Three words.")];

test.each([
  ["guides/library.md", "library/main.ts"],
  ["guides/library.md", "library/tools.ts"],
  ["reference/blueprints.md", "blueprints/reviewer.ts"],
  ["guides/adding-a-law.md", "laws/first-try.ts"],
  ["guides/adding-a-law.md", "laws/traces.ts"],
])("%s shows %s as it is", (name, file) => {
  expect(page(name)).toContain(fs.readFileSync(example(file), "utf8"));
});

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
  const script = cast({
    [ROOT_TASK]: [spawning("review", { blueprint: "reviewer", config: { maxFindings: 2 } }), say("Done.")],
    review: [call("style_guide"), say("No faults.")],
  });
  const p = await project(script, { "STYLE.md": "Be brief." });
  const { last } = (await p.run(...set({ extensions: [example("blueprints/reviewer.ts")] }))).exits(0);
  const { raw, results } = requestsOf(p.provider.requests, "review")[1];
  expect([raw, results]).toEqual([expect.stringContaining("at most 2 faults"), ["Be brief."]]);
  expect(last.children).toMatchObject([{ blueprint: "reviewer", status: "answered" }]);
});

test("the worked law is refuted, and then proved, with the output that the page shows", async () => {
  const { lawful, write, at } = await project();
  const firstTry = (await lawful("laws", example("laws/first-try.ts"))).exits(1);
  expect(page("guides/adding-a-law.md")).toContain(firstTry.stdout);

  const traces = fs.readFileSync(example("laws/traces.ts"), "utf8");
  write("no-lemma.ts", traces.slice(0, traces.indexOf("export const oneTerm")));
  const files = [example("laws/corrected.ts"), example("laws/traces.ts"), at("no-lemma.ts")];
  const { lines } = (await lawful("laws", "--json", ...files)).exits(1);
  expect(lines.map(({ verdict }) => verdict)).toEqual(["proved", "proved", "not_inductive"]);
});
