// The commands on sessions that another process has open.

import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/library.ts";
import { type Ended, isAlive, project, until } from "../support/project.ts";
import { call, MODELS, refuse, type Script, say } from "../support/strict-provider.ts";
import { HELD, serving } from "./process.ts";

const journaled = ({ lines }: Ended) => lines.filter((line) => line.sequence !== undefined);

async function held(rest: Script = []) {
  const scratch = await project((request, number) =>
    number === 1 ? HELD : typeof rest === "function" ? rest(request, number) : rest[number - 2],
  );
  const server = await serving(scratch);
  const id = await server.begin();
  return { scratch, server, id, pid: await scratch.pidIn("pid") };
}

test("resume prints what a local run would, and ends with the same codes", async () => {
  const scratch = await project(({ steps }) => {
    const last = steps.at(-1);
    const text = last?.kind === "user" ? last.text : "";
    if (text.endsWith("fail")) return refuse(400, "no");
    return text === "work" ? call("bash", { command: "echo hello" }) : say("done");
  });
  const server = await serving(scratch);
  const id = await server.begin();
  await server.reaches(id, "turn.completed");
  (await scratch.run()).exits(0);

  const [there, here] = [
    (await scratch.lawful("resume", id, "work", "--json")).exits(0),
    (await scratch.resume("work")).exits(0),
  ];
  const shapeOf = ({ lines }: Ended) =>
    lines
      // A server merges deltas, and progress comes by the clock.
      .filter(
        ({ type }, at) =>
          type !== "tool.progress" && !(type.endsWith(".delta") && lines[at - 1].type === type),
      )
      .map((line) => [line.type, Object.keys(line).sort(), Object.keys(line.data ?? {}).sort()]);
  expect(shapeOf(there)).toEqual(shapeOf(here));
  const shown = (await scratch.lawful("show", id, "--json")).lines;
  expect(journaled(there)).toEqual(shown.slice(-journaled(there).length));
  (await scratch.lawful("replay", id, "--head", there.last.journal_head)).exits(0);

  expect((await scratch.lawful("resume", id, "--json")).exits(0).lines).toEqual([there.last]);
  const plain = (await scratch.lawful("resume", id, "work")).exits(0);
  expect([plain.stdout, plain.stderr]).toEqual(["done\n", expect.stringContaining("echo hello")]);
  expect((await scratch.lawful("resume", id, "fail", "--json")).exits(1).data("turn.failed")).toHaveLength(1);

  const limited = await server.begin("work", { max_iterations: 1 });
  await server.reaches(limited, "turn.limited");
  expect((await scratch.lawful("resume", limited, "--json")).exits(0).data("turn.resumed")).toHaveLength(1);
  expect((await scratch.lawful("resume", limited, "work", "--json")).exits(3).data("turn.failed")).toEqual(
    [],
  );
  expect(await server.loaded()).toBe(2);
});

test("a prompt joins the open turn, and SIGINT cancels it", async () => {
  const { scratch, server, id, pid } = await held();
  const { child, done } = scratch.start(["resume", id, "and this", "--json"]);
  await server.reaches(id, "input.message", 2);
  child.kill("SIGINT");
  expect((await done).exits(130).last).toMatchObject({ type: "result", status: "cancelled" });
  expect(isAlive(pid)).toBe(false);
});

test("resume says so when the server dies under it", async () => {
  const { scratch, server, id } = await held();
  const { done } = scratch.start(["resume", id, "and this"]);
  await server.reaches(id, "input.message", 2);
  await server.kill();
  expect((await done).exits(1).stderr).toMatch(/has stopped/);
});

test("with settings, resume takes an idle session from the server and leaves a busy one", async () => {
  const { scratch, server, id } = await held([say("done"), say("here"), say("there")]);
  const flags = ["more", "--model", MODELS.anthropic];
  expect((await scratch.lawful("resume", id, ...flags)).exits(4).stderr).toMatch(/lawful cancel/);
  scratch.write("go", "");
  await server.reaches(id, "turn.completed");
  expect((await scratch.lawful("resume", id, ...flags)).exits(0).stdout).toBe("here\n");
  expect(await server.loaded()).toBe(0);
  await server.send(id, "again");
  await server.reaches(id, "turn.completed", 3);
  expect(scratch.provider.requests.map(({ format }) => format)).toEqual([
    "chat",
    "chat",
    "anthropic",
    "anthropic",
  ]);
});

test("show --follow prints a served turn to its end, each event once", async () => {
  const { scratch, id } = await held([say("done")]);
  const followers = [
    scratch.start(["show", id, "--follow", "--json"]),
    scratch.start(["show", id, "--follow"]),
  ] as const;
  await until("both have caught up", () => followers.every(({ seen }) => seen.stdout.includes("echo x")));
  scratch.write("go", "");
  const whole = journaled((await followers[0].done).exits(0));
  expect(whole).toEqual((await scratch.lawful("show", id, "--json")).lines);
  expect(whole.at(-1).type).toBe("turn.completed");
  expect((await followers[1].done).exits(0).stdout).toMatch(/released.*done.*answered/s);
  expect((await scratch.lawful("show", id, "--follow", "--json")).exits(0).lines).toEqual(whole);
});

test("a local run can be followed", async () => {
  const scratch = await project([HELD, say("done")]);
  const run = scratch.begin();
  await scratch.pidIn("pid");
  const follower = scratch.start(["show", "main", "--follow", "--json"]);
  await until("it has caught up", () => follower.seen.stdout.includes("tool.started"));
  scratch.write("go", "");
  expect((await follower.done).exits(0).lines).toEqual(journaled((await run.done).exits(0)));
  expect((await scratch.lawful("cancel", "main")).exits(0).stdout).toMatch(/nothing to cancel/);
});

test("cancel, rewind and delete reach a running session", async () => {
  const { scratch, server, id, pid } = await held(() => HELD);
  const cancel = async () => (await scratch.lawful("cancel", id, "--json")).exits(0).last;
  expect(await cancel()).toEqual({ type: "cancel", session_id: id, cancelled: true });
  expect([isAlive(pid), (await cancel()).cancelled]).toEqual([false, false]);

  async function atWorkAgain() {
    fs.rmSync(scratch.at("pid"));
    await server.send(id, "again");
    return scratch.pidIn("pid");
  }
  const rewoundPid = await atWorkAgain();
  expect((await scratch.lawful("rewind", id, "--to", "999")).exits(2).stderr).toMatch(/has no event 999/);
  const rewound = (await scratch.lawful("rewind", id, "--to", "1", "--json")).exits(0).last;
  expect(rewound).toMatchObject({ type: "rewound", to: 1, stoppedJobs: [], stoppingJobs: [] });
  expect(isAlive(rewoundPid)).toBe(false);
  expect((await scratch.lawful("resume", id)).exits(2).stderr).toMatch(/no turn/);

  const deletedPid = await atWorkAgain();
  (await scratch.lawful("delete", id)).exits(0);
  expect([isAlive(deletedPid), (await server.api("GET", `/sessions/${id}`)).status]).toEqual([false, 404]);
});

test("nothing is sent to a socket whose directory others can write to", async () => {
  const { scratch, server, id, pid } = await held();
  fs.chmodSync(path.dirname(server.socket), 0o777);
  expect((await scratch.lawful("cancel", id)).exits(2).stderr).toMatch(/chmod go-w/);
  expect(isAlive(pid)).toBe(true);
});

test("resume reports its own turn, though another caller has started the next", async () => {
  const asked = gate();
  const scratch = await project(async ({ userTexts }) => {
    if (userTexts.at(-1) === "mine") await asked.opened;
    return say(`to ${userTexts.at(-1)}`);
  });
  const server = await serving(scratch);
  const id = await server.begin();
  await server.reaches(id, "turn.completed");

  const mine = scratch.start(["resume", id, "mine", "--json"]);
  await until("it is asked", () => scratch.provider.requests.length === 2);
  mine.child.kill("SIGSTOP");
  asked.open();
  (await scratch.lawful("show", id, "--follow")).exits(0);
  expect((await scratch.lawful("resume", id, "theirs")).exits(0).stdout).toBe("to theirs\n");
  mine.child.kill("SIGCONT");
  expect((await mine.done).exits(0).last.answer).toBe("to mine");
});
