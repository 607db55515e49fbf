import fs from "node:fs";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { recordsIn } from "../support/journal.ts";
import { isAlive, project, set, until } from "../support/project.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";
import {
  agents,
  auditAll,
  HANGS,
  isolated,
  preloading,
  ROOT_TASK,
  requestsOf,
  scriptByTask,
  spawn,
} from "./support.ts";

const DONE = say("Done.");

test("killed before any commit, the tree resumes, with no subagent made twice and no report or message lost", async () => {
  const p = await project(
    scriptByTask({
      [ROOT_TASK]: [
        together(
          isolated("child"),
          agents("collect"),
          agents("message", "child", "AGAIN"),
          agents("collect"),
        ),
        DONE,
      ],
      child: [together(spawn("grandchild"), agents("collect")), say("FIRST-REPORT"), say("SECOND-REPORT")],
      grandchild: [DONE],
    }),
    { given: "" },
  );
  const args = ["run", ROOT_TASK, "--name", "main", "--model", MODELS.chat];
  let commit = 2;
  for (; ; commit++) {
    fs.rmSync(p.home, { recursive: true, force: true });
    const run = await p.start(args, { ...preloading("./kill-at-commit.mjs"), KILL_AT_COMMIT: `${commit}` })
      .done;
    if (run.code !== null) break;
    (await p.resume()).exits(0);

    const at = `killed before commit ${commit}`;
    const events = recordsIn(p.home).flatMap((record) => record.events);
    const counts = ["child.spawned", "child.merged", "child.reported"].map(
      (type) => events.filter((event) => event.type === type).length,
    );
    expect(counts, at).toEqual([2, 2, 3]);
    expect(
      (await auditAll(p.home)).map(({ status }) => status),
      at,
    ).toEqual(Array(3).fill("answered"));
    const last = (task: string) => requestsOf(p.provider.requests, task).at(-1)?.raw ?? "";
    expect(last(ROOT_TASK).match(/[A-Z]+-REPORT/g), at).toEqual(["FIRST-REPORT", "SECOND-REPORT"]);
    expect(last("child").match(/AGAIN/g), at).toHaveLength(1);
  }
  expect(commit).toBeGreaterThan(15);
}, 600_000);

const BUSY_TREE = {
  [ROOT_TASK]: [spawn("child"), DONE],
  child: [together(spawn("grandchild"), bash("echo $$ > child; exec sleep 100")), DONE],
  grandchild: [bash("trap '' TERM; echo $$ > grandchild; exec sleep 100"), DONE],
};

test("SIGINT cancels the whole tree and ends its processes, and a resume tells the parent once", async () => {
  const p = await project(scriptByTask(BUSY_TREE));
  const run = p.begin(...set({ killGraceMs: 200 }));
  const pids = await Promise.all(["child", "grandchild"].map(p.pidIn));
  run.child.kill("SIGINT");

  expect((await run.done).exits(130).last.children).toMatchObject([{ status: "cancelled" }]);
  expect(pids.filter(isAlive)).toEqual([]);
  (await p.resume()).exits(0);
  expect(p.provider.requests.at(-1)?.raw.match(/Your subagent child/g)).toHaveLength(1);
  expect((await auditAll(p.home)).map(({ status }) => status)).toEqual([
    "cancelled",
    "cancelled",
    "answered",
  ]);
});

test("kill -9 ends the tree's processes, and each subagent is told that its command was interrupted", async () => {
  const p = await project(scriptByTask(BUSY_TREE));
  const run = p.begin();
  const pids = await Promise.all(["child", "grandchild"].map(p.pidIn));
  run.child.kill("SIGKILL");
  await until("the commands are dead", () => !pids.some(isAlive));

  expect((await p.resume()).exits(0).last.children).toMatchObject([{ status: "answered" }]);
  for (const task of ["child", "grandchild"])
    expect(requestsOf(p.provider.requests, task).at(-1)?.results.at(-1)).toContain("may have partly run");
  expect(await auditAll(p.home)).toHaveLength(3);
});

test("a crashed session that is rewound past its spawn stops the subagent, and keeps its work aside", async () => {
  const p = await project(
    scriptByTask({
      [ROOT_TASK]: [isolated("child"), DONE],
      child: [bash("echo work > made"), HANGS],
      again: [DONE],
    }),
  );
  const run = p.begin();
  await until("the child has worked", () => requestsOf(p.provider.requests, "child").length === 2);
  run.child.kill("SIGKILL");
  await run.done;
  (await p.lawful("rewind", "main", "--to", "0")).exits(0);
  const { last } = (await p.resume("again")).exits(0);

  const events = recordsIn(p.home).flatMap((record) => record.events);
  const kept = `${events.find(({ type }) => type === "child.kept_aside")?.data.folder}/made`;
  expect([last.answer, p.exists("made"), p.read(kept)]).toEqual(["Done.", false, "work\n"]);
  expect(requestsOf(p.provider.requests, "again").at(-1)?.raw).not.toContain("Your subagent child");
  expect((await auditAll(p.home)).map(({ status }) => status)).toEqual(["cancelled", "answered"]);
});

const EXTENSION = `
  import { defineBlueprint, defineTool } from "lawful";
  import { z } from "zod";
  export const greeter = defineBlueprint({
    name: "greeter", description: "Greets.", prompt: "You greet.",
    config: z.strictObject({ whom: z.string() }),
    tools: ({ whom }) => [defineTool({ name: "greet", description: "", input: z.object({}), execute: () => "Hello, " + whom })],
  });`;

test("after a crash a blueprint's subagent has its private tools and its config again", async () => {
  let reply = HANGS;
  const p = await project(
    scriptByTask({
      [ROOT_TASK]: [spawn("child", { blueprint: "greeter", config: { whom: "Ada" } }), DONE],
      child: [() => reply, DONE],
    }),
    { "greeter.mjs": EXTENSION },
  );
  const asked = () => requestsOf(p.provider.requests, "child");
  const run = p.begin(...set({ extensions: ["./greeter.mjs"] }));
  await until("the child is at work", () => asked().length > 0);
  run.child.kill("SIGKILL");
  await run.done;
  reply = call("greet");

  (await p.resume()).exits(0);
  expect(asked()[1].raw).toBe(asked()[0].raw);
  expect(asked().at(-1)).toMatchObject({ tools: ["greet"], results: ["Hello, Ada"] });
  expect(await auditAll(p.home)).toHaveLength(2);
});
