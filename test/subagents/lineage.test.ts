import fs from "node:fs";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { isAlive, until } from "../support/project.ts";
import { say, together } from "../support/strict-provider.ts";
import { after, agents, HANGS, isolated, ROOT_TASK, spawn, subagentProject } from "./support.ts";

const DONE = say("Done.");

test("a cancel reaches the nested subagents, and their processes are dead when it returns", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [spawn("child"), DONE],
    child: [together(spawn("grandchild"), bash("echo $$ > child; exec sleep 100"))],
    grandchild: [
      together(bash("sleep 100 & echo $! > leftover"), bash("echo $$ > grandchild; exec sleep 100")),
    ],
  });
  const session = await it.create();
  const running = session.run(ROOT_TASK);
  const pids = await Promise.all(["child", "leftover", "grandchild"].map(it.pidIn));
  await session.cancel();

  expect(pids.filter(isAlive)).toEqual([]);
  expect(await running).toMatchObject({ status: "cancelled", children: [{ status: "cancelled" }] });
  expect((await it.engine.sessions()).map(({ status }) => status)).toEqual(Array(3).fill("cancelled"));
  await it.allReplayClean();
});

test("a rewind stops the later subagent without a report, keeps the earlier, and tells of its report again", async () => {
  let mayAnswer = false;
  const it = await subagentProject({
    [ROOT_TASK]: [spawn("earlier"), spawn("later"), DONE],
    earlier: [after(() => mayAnswer, say("From the earlier."))],
    later: [HANGS],
  });
  const session = await it.create();
  const cutShort = session.run(ROOT_TASK);
  await it.seen("turn.waiting");
  const between = it.events.find(({ type }) => type === "tool.completed")?.sequence ?? 0;
  const { stoppedJobs } = await session.rewind(between);
  expect([(await cutShort).reason, stoppedJobs]).toEqual(["rewind", [it.data("child.spawned")[1].job_id]]);

  mayAnswer = true;
  await it.seen("child.reported", 2);
  await session.rewind(between);
  void session.resume();
  await until("the model has been told", () => it.mail().length > 0);
  expect(it.mail()).toEqual([expect.stringContaining("From the earlier.")]);
  expect([it.statuses(), it.asked("earlier").length]).toEqual([["cancelled", "answered"], 1]);
  await session.cancel();
  await it.allReplayClean();
});

test("a fork has none of its source's subagents, and leaving stops those that came later", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [
      spawn("earlier"),
      ({ raw }) =>
        raw.includes("was forked")
          ? together(agents("list"), spawn("own"), agents("collect"))
          : spawn("later"),
      DONE,
    ],
    earlier: [HANGS],
    later: [HANGS],
    own: [DONE],
  });
  const session = await it.create();
  const running = session.run(ROOT_TASK);
  await it.seen("turn.waiting");
  const between = it.events.find(({ type }) => type === "tool.completed")?.sequence ?? 0;
  const fork = await session.fork(between, { leave: true });
  expect(fork.stoppedJobs).toEqual([it.data("child.spawned")[1].job_id]);

  expect((await fork.resume()).children).toMatchObject([{ name: "own", status: "answered" }]);
  expect(it.told()[1]).toBe("You have no subagents.");
  await session.cancel();
  await running;
  await it.allReplayClean();
});

test("deleting a session deletes its tree and its copies, and a subagent does not go alone", async () => {
  const it = await subagentProject({
    [ROOT_TASK]: [isolated("child"), DONE],
    child: [isolated("grandchild"), DONE],
    grandchild: [bash("echo work > made"), DONE],
  });
  const session = await it.create();
  const { children = [] } = await session.run(ROOT_TASK);
  await session.close();
  await expect(it.engine.deleteSession(children[0].id)).rejects.toThrow(`delete that`);

  await it.engine.deleteSession("main");
  expect(await it.engine.sessions()).toEqual([]);
  for (const folder of ["workspaces", "sessions"]) expect(fs.readdirSync(`${it.home}/${folder}`)).toEqual([]);
  expect(it.read("made")).toBe("work\n");
});
