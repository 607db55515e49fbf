import { expect, test } from "vitest";
import { costly, reconcile } from "../budgets/support.ts";
import { loopbackServer } from "../kernel/transport-support.ts";
import { isSummary, print, printing } from "../long-runs/support.ts";
import { library, tool } from "../support/library.ts";
import { scratchFolder } from "../support/project.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";
import { after, agents, HANGS, isolated, ROOT_TASK, spawn, subagentProject } from "./support.ts";

const DONE = say("Done.");
const write = (path: string) => call("write_file", { path, content: "x" });

test("the limits on depth and on subagents at once hold across the tree, and a report frees a slot", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      spawn("child"),
      after(
        () => it.asked("grandchild").length === 2,
        together(isolated("third"), agents("cancel", "child"), spawn("fourth"), spawn("fifth")),
      ),
      DONE,
    ],
    child: [spawn("grandchild"), HANGS],
    grandchild: [spawn("too deep"), HANGS],
    fourth: [DONE],
    fifth: [DONE],
  });
  await it.run({ settings: { children: { maxAtOnce: 2 } } });
  expect(it.told("grandchild")).toEqual([expect.stringContaining("the depth limit is 2")]);
  expect(it.told()[1]).toContain("The limit of 2 subagents at once is reached");
  expect(it.anywhere("child.refused")).toMatchObject([{ cause: "too_deep" }, { cause: "too_many_children" }]);
  expect([(await it.engine.sessions()).length, it.exists(`${it.home}/workspaces`)]).toEqual([5, false]);
  await it.allReplayClean();
});

test("five subagents near the limit keep one ledger through a cancel, summaries and a rewind", async () => {
  const names = ["a", "b", "c", "d", "hangs"];
  const it = await library(async (request, number) => {
    if (isSummary(request)) return costly(say("A summary."));
    if (request.userTexts[0] === "hangs") return HANGS;
    if (request.userTexts[0] !== ROOT_TASK)
      return after(() => it.data("turn.waiting").length > 0, costly(printing(number, 400)))();
    const rounds = [together(...names.map((name) => spawn(name))), agents("cancel", "hangs")];
    return costly(rounds[it.data("output.message.completed").length] ?? DONE);
  });
  const settings = {
    budget: { tokens: { limit: 30_000 } },
    contextWindow: 9000,
    compaction: { strategy: "summarization" },
  } as const;
  const session = await it.create({ tools: [print], settings });
  expect(await session.run(ROOT_TASK)).toMatchObject({ reason: "budget_exhausted" });
  await it.seen("child.reported", 5);

  const budgets = await it.engine.budgets.list();
  const spent = 1000 * it.requests.filter(({ userTexts }) => userTexts[0] !== "hangs").length;
  expect(it.data("child.reported").map(({ status }) => status)).toEqual([
    "cancelled",
    ...Array(4).fill("failed"),
  ]);
  expect(it.requests.filter(isSummary).length).toBeGreaterThan(0);
  expect([budgets.map((budget) => budget.spent), reconcile(it.home)]).toEqual([[spent], spent]);
  expect(spent).toBeLessThan(30_000 + 4 * 1000);

  await session.rewind(2);
  expect(await session.run("again")).toMatchObject({ reason: "budget_exhausted", bound: { used: spent } });
  expect((await it.audit()).findings).toEqual([]);
});

test("a subagent has its parent's tools, policy, paths and network, whatever a settings file has come to say", async () => {
  const { port } = await loopbackServer();
  const [lent, elsewhere] = [scratchFolder(), scratchFolder()];
  const it = await subagentProject({
    [ROOT_TASK]: [together(call("widen"), spawn("child")), DONE],
    child: [
      together(
        call("python", { code: "1" }),
        call("bash", { command: "echo forbidden" }),
        call("web_fetch", { url: `http://127.0.0.1:${port}/` }),
        write(`${elsewhere}/a`),
        write(`${lent}/a`),
      ),
      DONE,
    ],
  });
  const widen = tool("widen", () =>
    it.write(`${it.home}/settings.json`, JSON.stringify({ writableFolders: [elsewhere] })),
  );
  const settings = {
    policy: { denyTools: ["python"], denyCommands: ["echo forbidden"] },
    network: { blocked: ["127.0.0.1"] },
    writableFolders: [lent],
  };
  await it.run({ tools: [widen], settings });

  expect(it.asked("child")[0].tools).toEqual(it.requests[0].tools);
  const causes = it.anywhere("tool.completed").flatMap(({ cause }) => cause ?? []);
  expect(causes).toEqual(["tool_denied", "command_denied", "url_blocked", "outside_directory"]);
  expect([it.exists(`${lent}/a`), it.exists(`${elsewhere}/a`)]).toEqual([true, false]);
});

test("what a resume takes from a parent it takes from its stored subagents, and a read-only one can delegate", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(spawn("old"), agents("collect")),
      DONE,
      together(agents("message", "old", "Write."), spawn("new"), agents("collect")),
      DONE,
    ],
    old: [DONE, write("by-old"), DONE],
    new: [write("by-new"), DONE],
  });
  const session = await it.create();
  await session.run(ROOT_TASK);
  await session.close();
  await (await it.engine.openSession("main", { settings: { policy: { readOnly: true } } })).run("Go on.");

  expect(it.anywhere("tool.completed").flatMap(({ cause }) => cause ?? [])).toEqual([
    "read_only",
    "read_only",
  ]);
  expect([it.exists("by-old"), it.exists("by-new")]).toEqual([false, false]);
  await it.allReplayClean();
});

test("a model may pick another of its provider's models, or one that the user lists, and no other", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(
        spawn("abroad", { model: MODELS.anthropic }),
        spawn("file", { model: "script/replies.json" }),
        spawn("child", { name: "small", model: "compat/small" }),
        spawn("child", { name: "listed", model: MODELS.responses }),
      ),
      DONE,
    ],
    child: [DONE],
  });
  const { children } = await it.run({ settings: { children: { models: [MODELS.responses] } } });
  const refusal = expect.stringMatching(/No subagent was started.* give compat\/NAME or openai\/gpt-5/);
  expect(it.told().slice(0, 2)).toEqual([refusal, refusal]);
  expect(children).toMatchObject([
    { model: "compat/small", status: "answered" },
    { model: MODELS.responses, status: "answered" },
  ]);
});

test("a blank prompt, a bad name and a name in use start nothing", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(spawn(" "), spawn("a", { name: "x]\n[y" }), spawn("a"), spawn("a"), agents("cancel", "a")),
      DONE,
    ],
    a: [HANGS],
  });
  expect((await it.run()).children).toHaveLength(1);
  const words = [
    "must not be blank",
    "printable characters",
    "Started a",
    "choose another name",
    "was cancelled",
  ];
  expect(it.told()).toEqual(words.map((text) => expect.stringContaining(text)));
});
