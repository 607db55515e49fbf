import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { type Answer, call, MODELS, say, together } from "../support/strict-provider.ts";

const read = (path: string) => call("read_file", { path });
const write = (path: string) => call("write_file", { path, content: "new" });

/** The calls may depend on where the scratch project is. */
async function scene(calls: (it: Awaited<ReturnType<typeof library>>) => Answer[]) {
  const it = await library((_, round) => (round === 1 ? together(...calls(it)) : say("Done.")));
  const outcomes = () => it.data("tool.completed").map(({ status, cause }) => cause ?? status);
  return { ...it, outcomes };
}

test("no spelling or link takes a write out of the session's directory", async () => {
  const it = await scene(({ root }) =>
    [
      "../a",
      `${root}/a`,
      `${root}/project-2/a`,
      "up/a",
      "to-file",
      "to-nothing",
      "deep/../a",
      "no/../up/a",
    ].map(write),
  );
  fs.mkdirSync(path.join(it.root, "other/inner"), { recursive: true });
  fs.writeFileSync(path.join(it.root, "file"), "old");
  const links = { up: "..", "to-file": "../file", "to-nothing": "../a", deep: "../other/inner" };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, it.at(name));

  await (await it.create()).run("the task");
  expect(it.outcomes()).toEqual(Array(8).fill("outside_directory"));
  expect(it.data("tool.completed").map(({ status }) => status)).toEqual(Array(8).fill("refused"));
  expect(it.results()[4]).toContain(`to-file, which leads to ${it.root}/file, is outside`);
  expect(fs.readdirSync(it.root).sort()).toEqual(["file", "home", "other", "project"]);
  expect(fs.readdirSync(path.join(it.root, "other"))).toEqual(["inner"]);
  expect(it.read("../file")).toBe("old");
  expect((await it.audit()).findings).toEqual([]);
});

test("a folder that the user adds is writable, as is a directory named through a link", async () => {
  const it = await scene(() => [write("../docs/a"), write("inside"), write("loop"), read("../note")]);
  it.write("../note", "anywhere");
  fs.symlinkSync("loop", it.at("loop"));
  fs.symlinkSync("project", it.at("../alias"));
  const settings = { writableFolders: [it.at("../docs")] };
  await (await it.create({ cwd: it.at("../alias"), settings })).run("the task");
  expect(it.outcomes()).toEqual(["finished", "finished", "failed", "finished"]);
  expect([it.read("../docs/a"), it.read("inside")]).toEqual(["new", "new"]);
});

test('a path from "~" makes no folder of that name', async () => {
  const it = await scene(() => [write("~/a"), write("~a")]);
  await (await it.create()).run("the task");
  expect(it.results()[0]).toContain("Give an absolute path");
  expect(fs.readdirSync(it.cwd)).toEqual(["~a"]);
});

test("a project cannot add folders for itself", async () => {
  const it = await library();
  it.write(".lawful/settings.json", '{"writableFolders": ["/"]}');
  await expect(it.create()).rejects.toThrow('a project may not set "writableFolders"');
});

test("the engine's home is closed, even to a session whose directory holds it", async () => {
  const it = await scene(() => [
    read("home/settings.json"),
    read("home/journal.db"),
    read("peek/settings.json"),
    write("home/settings.json"),
    call("list_directory", { path: "home" }),
    call("grep_files", { pattern: "maxRounds", path: "peek" }),
  ]);
  it.write("../home/settings.json", '{"maxRounds": 7}');
  fs.symlinkSync("home", it.at("../peek"));
  await (await it.create({ cwd: it.root, settings: { writableFolders: [it.home] } })).run("the task");
  expect(it.outcomes()).toEqual(Array(6).fill("engine_home"));
});

test("a directory inside the home is the session's own", async () => {
  const it = await scene(() => [write("a"), read("a"), write("../settings.json")]);
  it.write("../home/work/.keep", "");
  await (await it.create({ cwd: path.join(it.home, "work") })).run("the task");
  expect(it.outcomes()).toEqual(["finished", "finished", "engine_home"]);
});

test("a session reads its artifacts and those that it inherits, writes none, and reads no other's", async () => {
  let artifact = "";
  const it = await library(({ userTexts, steps }) => {
    if (steps.at(-1)?.kind === "result") return say("Done.");
    return userTexts.at(-1) === "print" ? bash("seq 5000") : together(read(artifact), write(artifact));
  });
  const session = await it.create();
  await session.run("print");
  artifact = it.data("tool.completed")[0].output.artifact;
  const fork = await session.fork(it.events.findLast(({ sequence }) => sequence).sequence);
  const stranger = await it.engine.createSession({ cwd: it.cwd, model: MODELS.chat });

  for (const reader of [session, fork, stranger]) await reader.run("page it");
  expect(
    it
      .data("tool.completed")
      .slice(1)
      .map(({ status }) => status),
  ).toEqual([...["finished", "refused"], ...["finished", "refused"], ...["refused", "refused"]]);
});
