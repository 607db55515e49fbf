import path from "node:path";
import { expect, test } from "vitest";
import { PYTHON } from "../kernel/rig.ts";
import { until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { after, HANGS, ROOT_TASK, subagentProject } from "./support.ts";

const cell = (code: string) => call("python", { code });
const PATH = `${path.dirname(PYTHON)}:${process.env.PATH}`;
const DONE = say("Done.");

const TWICE_AT_ONCE = `
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor() as pool:
    tries = [pool.submit(spawn, "hangs", name="twin") for _ in range(2)]
sorted(type(it.exception()).__name__ for it in tries), agents.cancel("twin").status`;

const CONFLICTING = `
child = await spawn("edits", workspace="isolated")
fs.write("both", "parent")
[child] = await agents.collect([child])
child.taken, child.conflicts`;

test("a cell spawns, lists, collects, messages and cancels, and only a conflict is also delivered as a message", async () => {
  const write = (path: string) => call("write_file", { path, content: "child" });
  const it = await subagentProject({
    [ROOT_TASK]: [
      together(
        cell("a, b = spawn('a', name='a'), spawn('b')\n[child.answer for child in agents.collect()]"),
        cell("agents.message(a, 'More.').status, agents.collect('a')[0].answer"),
        cell(TWICE_AT_ONCE),
        cell("[(child.name, child.status) for child in agents.list()]"),
        cell("spawn('a', blueprint='nobody')"),
        cell(CONFLICTING),
      ),
      DONE,
    ],
    a: [say("From a."), say("More from a.")],
    b: [say("From b.")],
    hangs: [HANGS],
    edits: [
      async () => {
        await until("the parent has written", () => it.exists("both"));
        return together(write("both"), write("own"));
      },
      DONE,
    ],
  });
  it.env.PATH = PATH;
  await it.run();
  expect(it.told().map((text) => text.trim())).toEqual([
    "['From a.', 'From b.']",
    "('running', 'More from a.')",
    "(['HostError', 'NoneType'], 'cancelled')",
    "[('a', 'answered'), (None, 'answered'), ('twin', 'cancelled')]",
    expect.stringContaining('HostError: No subagent was started: no blueprint is named "nobody"'),
    "(['own'], ['both'])",
  ]);
  expect(it.mail()).toEqual([expect.stringContaining('1 conflict, where your version stays: "both"')]);
  await it.allReplayClean();
});

test("a policy that denies spawn_agent denies a cell's spawn", async () => {
  const it = await subagentProject({ [ROOT_TASK]: [cell("spawn('a')"), DONE] });
  it.env.PATH = PATH;
  await it.run({ settings: { policy: { denyTools: ["spawn_agent"] } } });
  expect(it.told()).toEqual([expect.stringContaining("does not allow this tool")]);
  expect(await it.engine.sessions()).toHaveLength(1);
});

test("a cell's wait for a subagent is ended by the rules, and the cell then asks again", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [cell("agents.collect(spawn('slow'))[0].answer"), DONE],
    slow: [after(() => it.data("tool.wait_expired").length > 0, say("At last."))],
  });
  it.env.PATH = PATH;
  const running = it.run({ settings: { toolBlockingBudgetMs: 100 } });
  const isCollecting = () => it.data("tool.started").some(({ tool_call }) => tool_call.name === "agents");
  await until("the cell collects", isCollecting);
  it.clock.advance(100);
  await running;
  expect(it.data("tool.wait_expired")).toMatchObject([{ tool_name: "agents", waited_for: "subagents" }]);
  expect(it.data("tool.completed").filter(({ tool_name }) => tool_name === "agents")).toHaveLength(2);
  expect(it.data("job.ended").find(({ tool_name }) => tool_name === "python")?.text).toContain("At last.");
  await it.allReplayClean();
});
