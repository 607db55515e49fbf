import fs from "node:fs";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { after, agents, HANGS, isolated, ROOT_TASK, subagentProject } from "./support.ts";

const DONE = say("Done.");
const write = (path: string, content: string) => call("write_file", { path, content });

test("new ignored files are merged back, and the folders that are dropped are named", async () => {
  const made = "reports/audit.md node_modules/a/index.js out/CACHEDIR.TAG .env";
  const it = await subagentProject(
    {
      [ROOT_TASK]: [together(isolated("child"), agents("collect")), DONE],
      child: [bash(`mkdir -p reports node_modules/a out; echo child | tee ${made}`), DONE],
    },
    { ".gitignore": "reports/\nnode_modules\nout\n.env\n", ".env": "parent" },
  );
  const { children } = await it.run();
  const hand_back = { taken: ["reports/audit.md"], conflicts: [".env"], dropped: ["node_modules/", "out/"] };
  expect(children).toMatchObject([{ hand_back }]);
  expect(it.told()[1]).toMatch(/Not merged.*"node_modules\/", "out\/"/);
  expect([it.read("reports/audit.md"), it.read(".env"), it.exists("out")]).toEqual([
    "child\n",
    "parent",
    false,
  ]);
  await it.allReplayClean();
});

test("a subagent that is messaged after its report gets a new copy, and no conflict of either copy is lost", async () => {
  const childEdits = (parents: string, own: string) =>
    after(() => it.read("both") === parents, bash(`cat both > saw-${own}; printf ${own} > both`));
  const it = await subagentProject(
    {
      [ROOT_TASK]: [
        together(isolated("child"), write("both", "parent 1"), agents("collect")),
        together(agents("message", "child", "Again."), write("both", "parent 2"), agents("collect")),
        DONE,
      ],
      child: [childEdits("parent 1", "one"), DONE, childEdits("parent 2", "two"), DONE],
    },
    { both: "base" },
  );
  await it.run();
  expect(["both", "saw-one", "saw-two"].map(it.read)).toEqual(["parent 2", "base", "parent 1"]);
  expect(it.data("child.merged").map(({ conflicts_folder }) => it.read(`${conflicts_folder}/both`))).toEqual([
    "one",
    "two",
  ]);
  await it.allReplayClean();
});

test("a new copy has the ignored files that the subagent merged back, and no others", async () => {
  const it = await subagentProject(
    {
      [ROOT_TASK]: [
        together(isolated("child"), agents("collect")),
        together(agents("message", "child", "Again."), agents("collect")),
        DONE,
      ],
      child: [bash("mkdir -p out/é; echo one > out/é/a"), DONE, bash("ls out >> out/é/a"), DONE],
    },
    { ".gitignore": "out/\n", "out/parents": "" },
  );
  await it.run();
  expect(it.read("out/é/a")).toBe("one\né\n");
});

test("unfinished work stays in its copy, where a message lets the subagent finish it", async () => {
  const isMessaged = () => it.data("child.reassigned").length > 0;
  const it = await subagentProject({
    [ROOT_TASK]: [
      isolated("child"),
      after(() => it.asked("child").length === 2, together(agents("cancel", "child"), bash("ls"))),
      together(agents("message", "child", "Finish."), agents("collect")),
      DONE,
    ],
    child: [bash("printf hal > file"), () => (isMessaged() ? bash("printf f >> file") : HANGS), DONE],
  });
  const { children } = await it.run();
  expect(it.told()[1]).toMatch(/unfinished, so it was not merged: "file"/);
  expect(it.told()[2]).not.toContain("file");
  expect([it.read("file"), fs.readdirSync(it.cwd), children?.[0]?.unfinished]).toEqual([
    "half",
    ["file"],
    undefined,
  ]);
  await it.allReplayClean();
});

test("the work of a subagent that gave up on a job is unfinished too", async () => {
  const hasWritten = () => it.anywhere("tool.progress").length > 0;
  const it = await subagentProject({
    [ROOT_TASK]: [together(isolated("child"), agents("collect")), DONE],
    child: [bash("printf hal > file; echo written; sleep 600"), DONE],
  });
  const running = it.run({ settings: { toolBlockingBudgetMs: 10, jobWaitMs: 1000 } });
  await until("the child has written", hasWritten);
  it.clock.advance(10);
  await until("the child waits", () => it.anywhere("turn.waiting").length === 2);
  it.clock.advance(1000);
  await running;
  await it.seen("child.reported");
  expect([it.statuses(), it.exists("file")]).toEqual([["answered"], false]);
  expect(it.data("child.kept_aside")).toMatchObject([{ paths: ["file"] }]);
});
