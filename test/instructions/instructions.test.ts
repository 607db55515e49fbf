import fs from "node:fs";
import { expect, test } from "vitest";
import { projectOf } from "../../engine/base/project-files.ts";
import { instructionSections } from "../../engine/features/instructions/files.ts";
import { policy, reads } from "../../laws/index.ts";
import { library } from "../support/library.ts";
import { project } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";

const read = (path: string) => call("read_file", { path });
const timesIn = (text: string, part: string) => text.split(part).length - 1;

test("files come from the root down, however they were saved, and within a bound", async () => {
  const it = await project([], {
    "../AGENTS.md": "ABOVE",
    ".git/HEAD": "",
    "AGENTS.md": Buffer.from("\uFEFFROOT\r\nRULE", "utf16le"),
    "CLAUDE.md": "UNUSED",
    "a/CLAUDE.md": "\uFEFFMIDDLE",
    "a/blank/AGENTS.md": "\n",
    ...Object.fromEntries(["x", "x/y", "x/y/z"].map((at) => [`${at}/AGENTS.md`, "rule\n".repeat(100_000)])),
  });
  const sections = (cwd: string) =>
    instructionSections(projectOf(it.at(cwd), it.home, it.env), () => true).sections;
  expect(sections("a/blank")).toEqual([
    "The project's instructions, from ../../AGENTS.md:\n\nROOT\nRULE",
    "The project's instructions, from ../CLAUDE.md:\n\nMIDDLE",
    "Where these files disagree, the later one wins.",
  ]);
  expect(sections("x/y/z").join().length).toBeLessThan(133_000);
  expect(sections("x/y/z").join()).toContain("[../../AGENTS.md goes on.");
});

test("a nested file is given once, and again after a rewind", async () => {
  const both = together(read("lib/a.js"), read("lib/deep/b.js"));
  const it = await library(({ results }) => [both, null, read("lib/a.js")][results.length] ?? say("Done."));
  for (const name of ["lib/a.js", "lib/deep/b.js"]) it.write(name, "1");
  it.write("lib/AGENTS.md", "LIB-RULE");
  it.write("lib/deep/CLAUDE.md", "DEEP-RULE");
  const session = await it.create();
  const counts = () => ["LIB-RULE", "DEEP-RULE"].map((rule) => timesIn(it.requests.at(-1)?.raw ?? "", rule));
  await session.run("go");
  expect(counts()).toEqual([1, 1]);
  expect(it.data("tool.completed").at(-1)?.instructions).toBeUndefined();
  await session.rewind(1);
  await session.run("again");
  expect(counts()).toEqual([1, 1]);
  expect((await it.audit()).findings).toEqual([]);
});

test("a nested file is given again once compaction has removed it", async () => {
  const others = Array.from({ length: 8 }, (_, index) => read(`big${index}.txt`));
  const it = await library([read("lib/a.js"), ...others, read("lib/a.js"), say("Done.")]);
  for (const index of others.keys()) it.write(`big${index}.txt`, `line ${index} of some text\n`.repeat(300));
  it.write("lib/a.js", "1");
  it.write("lib/AGENTS.md", `${"first\n".repeat(200)}LIB-RULE\n${"last\n".repeat(200)}`);
  const settings = { contextWindow: 16_000, compaction: { strategy: "observation_masking" as const } };
  await (await it.create({ settings })).run("go");
  expect(it.requests.at(-2)?.raw).not.toContain("LIB-RULE");
  expect(it.results().at(-1)).toContain("LIB-RULE");
  expect((await it.audit()).findings).toEqual([]);
});

test("what a policy closes, a link out and a dependency's file stay out, and a command counts as a touch", async () => {
  const command = "cat private/a out/a node_modules/x/a; cd lib && cat a";
  const it = await library([call("bash", { command }), say("Done.")]);
  for (const folder of ["private", "out", "node_modules/x", "lib"]) it.write(`${folder}/a`, "1");
  for (const name of ["AGENTS.md", "private/AGENTS.md", "node_modules/x/AGENTS.md", "../far.md"])
    it.write(name, "MADE-UP");
  it.write("lib/AGENTS.md", "LIB-RULE");
  fs.symlinkSync("../../far.md", it.at("out/AGENTS.md"));
  const closed = policy({ says: "closed", deny: reads(["/**/project/AGENTS.md", "private/*.md"]) });
  await (await it.create({ laws: { closed } })).run("go");
  expect(it.requests[1]?.raw).toContain("LIB-RULE");
  expect(it.requests[1]?.raw).not.toContain("MADE-UP");
});

test("the system prompt has the date and the red tests, and a resume can replace its guidance", async () => {
  const it = await library([say("One."), say("Two.")]);
  const verify = "printf 'TAP version 13\\n1..2\\nok 1 - fine\\nnot ok 2 - RED-TEST\\n'; exit 1";
  const session = await it.create({ settings: { verify, verifyAllowRed: true } });
  await session.run("the task");
  await session.close();
  await (await it.engine.openSession("main", { systemPrompt: "MINE" })).run("more");
  const [first, second] = it.requests;
  expect(first?.userTexts).toEqual(["the task"]);
  expect(first?.system).toMatch(/session is \d{4}-\d\d-\d\d\..*running "printf.*code 1.*\n- RED-TEST$/s);
  expect(second?.system).toMatch(/^MINE\n.*\n- RED-TEST$/s);
  expect((await it.audit()).findings).toEqual([]);
});
