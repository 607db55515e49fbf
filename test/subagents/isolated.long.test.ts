import fs from "node:fs";
import { expect, test } from "vitest";
import { need, passThrough } from "../kernel/transport-support.ts";
import { bash } from "../support/commands.ts";
import { isAlive } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { dyn, fixture } from "../tools/mcp/support.ts";
import { after, agents, HANGS, isolated, ROOT_TASK, spawn, subagentProject } from "./support.ts";

const DONE = say("Done.");
const write = (path: string, content: string) => call("write_file", { path, content });

test("the report and the subagent list name a conflict, and the parent's read_file reaches the subagent's version", async () => {
  const kept = () => `${it.data("child.merged")[0].conflicts_folder}/both`;
  const it = await subagentProject(
    {
      [ROOT_TASK]: [
        together(isolated("child"), write("both", "parent"), agents("collect"), agents("list")),
        () => together(call("read_file", { path: kept() }), write(kept(), "")),
        DONE,
      ],
      child: [
        after(() => it.read("both") === "parent", together(write("both", "CHILD"), write("own", "x"))),
        DONE,
      ],
    },
    { both: "base" },
  );
  const { children, changed_files } = await it.run();

  expect(it.told().slice(2)).toEqual([
    expect.stringMatching(/1 path merged .*"own".*1 conflict.*"both"/s),
    expect.stringMatching(/answered, isolated, 1 path taken, 1 conflict in .*conflicts$/),
    expect.stringContaining("CHILD"),
    expect.stringContaining("the engine's own home"),
  ]);
  expect(children).toMatchObject([{ hand_back: { taken: ["own"], conflicts: ["both"] } }]);
  expect([it.read("both"), changed_files.map(({ path }) => path)]).toEqual(["parent", ["both", "own"]]);
  await it.allReplayClean();
});

test("a subagent that is still writing at its end is dead before its merge, and its last writes are merged", async () => {
  const writer = (name: string, onTerm: string) =>
    `(trap '${onTerm}' TERM; echo $BASHPID > ${name}.pid; while :; do echo more >> ${name}; sleep 0.01; done) &`;
  const started = "until [ -s polite ] && [ -s deaf ]; do sleep 0.01; done";
  const it = await subagentProject({
    [ROOT_TASK]: [isolated("child"), DONE],
    child: [
      bash([writer("polite", "echo last >> polite; exit"), writer("deaf", ""), started].join("\n")),
      DONE,
    ],
  });
  const session = await it.create({ settings: { killGraceMs: 300 } });
  const running = session.run(ROOT_TASK);
  for await (const { type } of session.watch()) if (type === "child.merged") break;

  const atHandBack = it.read("deaf");
  expect(["polite.pid", "deaf.pid"].map((name) => Number(it.read(name))).filter(isAlive)).toEqual([]);
  await running;
  await session.close();
  expect([it.read("deaf"), it.read("polite")]).toEqual([atHandBack, expect.stringMatching(/last\n$/)]);
});

test("a cancelled subagent's work is kept aside and named, with that of its isolated and its shared subagent", async () => {
  const allHaveWritten = () => ["child", "apart", "beside"].every((task) => it.asked(task).length === 2);
  const it = await subagentProject({
    [ROOT_TASK]: [
      isolated("child"),
      after(allHaveWritten, together(call("list_directory"), agents("cancel", "child"))),
      DONE,
    ],
    child: [together(write("by-child", "1"), isolated("apart"), spawn("beside")), HANGS],
    apart: [bash("cp by-child by-apart"), HANGS],
    beside: [write("by-beside", "2"), HANGS],
  });
  await it.run();
  expect(fs.readdirSync(it.cwd)).toEqual([]);
  expect(it.told()[2]).toMatch(
    /not merged: "by-beside", "by-child".*its subagent apart .* is kept in .*"by-apart"/s,
  );
  const [apart, child] = it.anywhere("child.kept_aside").map(({ folder }) => folder);
  expect([`${child}/by-child`, `${apart}/by-apart`, `${child}/by-beside`].map(it.read)).toEqual([
    "1",
    "1",
    "2",
  ]);
  await it.allReplayClean();
});

test("a woken subagent's own isolated subagent sees the root's later files, and its work reaches the root", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(
        isolated("child"),
        agents("collect"),
        write("news", "later"),
        agents("message", "child", "Again."),
      ),
      DONE,
    ],
    child: [DONE, isolated("grandchild"), DONE],
    grandchild: [bash("mv news moved"), DONE],
  });
  await it.run();
  expect([it.exists("news"), it.read("moved")]).toEqual([false, "later"]);
  await it.allReplayClean();
});

test("a failed merge keeps the copy, and the subagent's next end tries again", async () => {
  const folder = () => `${it.home}/workspaces/${session.id}/${it.data("child.spawned")[0].child_id}`;
  const moving = (from: string, to: string, reply: ReturnType<typeof say>) => () => {
    fs.renameSync(`${folder()}/${from}`, `${folder()}/${to}`);
    return reply;
  };
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(isolated("child"), agents("collect")),
      moving("aside", "base", together(agents("message", "child", "End again."), agents("collect"))),
      DONE,
    ],
    child: [write("made", "x"), moving("base", "aside", DONE), DONE],
  });
  const session = await it.create();
  await session.run(ROOT_TASK);
  expect(it.told()[1]).toMatch(/The merge failed.*is left as it was/);
  expect([it.told()[3], it.read("made")]).toEqual([expect.stringContaining("1 path merged"), "x"]);
  await it.allReplayClean();
});

test.for([{ transport: null }, { transport: "bubblewrap" }] as const)(
  "with the transport $transport a child works in its copy, and once woken in a new one",
  async ({ transport }, context) => {
    if (transport !== null) need(context, "bwrap");
    const it = await subagentProject(
      {
        [ROOT_TASK]: [
          together(isolated("child"), agents("collect")),
          together(write("news", "later"), agents("message", "child", "Again."), agents("collect")),
          DONE,
        ],
        child: [
          () => bash(`cat given > first; cat ${it.cwd}/given`),
          DONE,
          together(bash("cat news > second"), write("third", "x")),
          DONE,
        ],
      },
      { given: "from the parent" },
    );
    await it.run({ settings: { transport } });

    expect(it.told("child")[0]).toContain(transport === null ? "from the parent" : "No such file");
    expect(["first", "second", "third"].map(it.read)).toEqual(["from the parent", "later", "x"]);
    expect(it.data("child.merged")).toMatchObject([{ taken: ["first"] }, { taken: ["second", "third"] }]);
    expect(it.asked("child").at(-1)?.userTexts[1]).toMatch(/merged back.*Again\./s);
    await it.allReplayClean();
  },
);

test("a subagent starts its own MCP server, with its parent's secret, which stays out of both journals", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [together(isolated("child"), agents("collect"), agents("message", "child", "Again.")), DONE],
    child: [dyn("s/env"), DONE, dyn("s/env"), DONE],
  });
  const mcpServers = { s: { ...fixture("plain"), env: { API_KEY: "literal-api-key-value" } } };
  await it.run({ settings: { mcpServers } });
  expect(it.told("child")).toEqual(Array(2).fill(expect.stringContaining("API_KEY")));
  expect(JSON.stringify(it.events)).not.toContain("literal-api-key-value");
  expect(it.anywhere("session.configured")).toEqual([]);
});

test.each([false, true])("under a user's wrapper a copy must be mapped, and it is: %s", async (isMapped) => {
  const it = await subagentProject({
    [ROOT_TASK]: [isolated("child"), DONE],
    child: [bash("echo x > made"), DONE],
  });
  const transport = passThrough(it.cwd);
  const copies = `${it.home}/workspaces`;
  if (isMapped) transport.pathMap.push({ sandbox: copies, host: copies });
  await it.run({ settings: { transport } });
  expect(it.told()[0]).toMatch(
    isMapped ? /^Started/ : /No subagent was started.*pathMap; use workspace "shared"/,
  );
  expect([it.exists("made"), it.exists(copies)]).toEqual([isMapped, isMapped]);
});
