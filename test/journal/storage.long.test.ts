import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { recordsIn, withDatabase } from "../support/journal.ts";
import { heldTool, library, tool } from "../support/library.ts";
import { COMMAND, follow, project, until } from "../support/project.ts";
import { call, KEY, MODELS, refuse, say, together } from "../support/strict-provider.ts";

function filesHolding(home: string, text: string) {
  // Read by another process, since closing a database's file here would drop this one's locks on it.
  return follow(spawn("grep", ["-rlF", "--", text, home])).done.then(({ stdout }) => stdout);
}

test("16 runs that start at once in a new home all succeed", async () => {
  const { lawful } = await project(() => say("ok"));
  const runs = await Promise.all(
    Array.from({ length: 16 }, () => lawful("run", "go", "--model", MODELS.chat)),
  );
  for (const run of runs) expect(run.exits(0).stdout).toBe("ok\n");
  expect((await lawful("sessions", "--json")).lines.map(({ status }) => status)).toEqual(
    Array(16).fill("answered"),
  );
});

test("when the disk fills nothing more starts, and the run resumes once there is room", async () => {
  let full = true;
  const step = (n: number) => together(say(`${n}`.repeat(20_000)), call("bash", { command: "echo >> ran" }));
  const { cwd, env, home, read, provider, resume, replaysClean } = await project((_, n) =>
    full ? step(n) : say("done"),
  );
  const command = [
    process.execPath,
    COMMAND,
    "run",
    "go",
    "--name",
    "main",
    "--model",
    MODELS.chat,
    "--json",
  ];
  const run = await follow(spawn("bash", ["-c", 'ulimit -f 640; exec "$@"', "-", ...command], { cwd, env }))
    .done;

  expect(run.exits(1).stderr).toMatch(/^lawful: cannot write the journal.*make room.*\n$/);
  expect(run.last).toMatchObject({ status: "failed", reason: "journal_unwritable" });
  const journaled = (type: string) =>
    recordsIn(home).flatMap(({ events }) => events.filter((event) => event.type === type));
  expect(read("ran")).toHaveLength(journaled("tool.started").length);
  expect(provider.requests).toHaveLength(journaled("output.message.started").length);

  full = false;
  expect((await resume()).exits(0).last.answer).toBe("done");
  await replaysClean();
});

test("a second process is refused while the owner is frozen, and an owner that was replaced cannot append", async () => {
  const wait = "touch begun; until [ -e go ]; do sleep .02; done";
  const batch = together(call("bash", { command: wait }), call("bash", { command: "echo >> second" }));
  const { begin, resume, exists, read, write, home, replaysClean } = await project([batch, say("done")]);
  const owner = begin();
  await until("the call runs", () => exists("begun"));
  owner.child.kill("SIGSTOP");
  expect((await resume()).exits(4).stderr).toMatch(/open elsewhere/);

  fs.rmSync(path.join(home, "sessions", owner.seen.lines[0].session_id, "lock"));
  (await resume()).exits(0);
  const records = recordsIn(home);
  write("go", "");
  owner.child.kill("SIGCONT");
  expect((await owner.done).exits(4).stderr).toMatch(/taken over/);
  expect(recordsIn(home)).toEqual(records);
  expect(read("second")).toBe("\n");
  await replaysClean();
});

test("a round takes two commits, and 2,000 rounds take twice the bytes of 1,000", async () => {
  const { create, write, at, home } = await library();
  const replies = Array.from({ length: 2000 }, (_, n) => ({ calls: [{ name: "look", arguments: { n } }] }));
  write("replies.json", JSON.stringify(replies));
  const tools = [tool("look", ({ callId }) => callId, { readOnly: true })];
  const session = await create({
    model: `script/${at("replies.json")}`,
    tools,
    settings: { maxRounds: 1000, contextWindow: 1_000_000 },
  });
  const measure = () =>
    withDatabase(home, (db) => ({
      commits: db.prepare("SELECT count(*) FROM records").pluck().get(),
      pages: db.pragma("page_count", { simple: true }) as number,
    }));

  await session.run("go");
  const half = measure();
  await session.resume();
  const whole = measure();
  // Beside the rounds, one commit creates the session and one starts each run.
  expect([half.commits, whole.commits]).toEqual([2002, 4003]);
  expect(whole.pages).toBeLessThan(2.05 * half.pages);
});

test("when the wall clock moves back, order and durations stay true", async () => {
  const held = heldTool({ readOnly: true });
  const { create, clock, data, events, audit } = await library([call("held"), say("ok")]);
  const running = (await create({ tools: [held.tool] })).run("go");
  await held.started;
  clock.date = new Date(clock.date.getTime() - 600_000);
  clock.advance(1234);
  held.end("");
  await running;
  expect(data("tool.completed")).toMatchObject([{ duration_ms: 1234 }]);
  expect(events.flatMap(({ sequence }) => sequence ?? [])).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
  expect(await audit()).toMatchObject({ ok: true, findings: [] });
});

test("a key is never stored, whether a user, a tool or a provider repeats it", async () => {
  const leaky = tool("leaky", ({ output, diagnostic, details }) => {
    output(KEY.slice(0, 9));
    output(KEY.slice(9));
    diagnostic(KEY);
    details({ [KEY]: KEY });
    throw new Error(KEY);
  });
  const script = [
    together(call("leaky", {}), call("bash", { command: "env" })),
    refuse(401, `bad key ${KEY}`),
  ];
  const { create, engine, home, requests } = await library(script);
  const session = await create({ tools: [leaky] });
  await engine.send("main", `left ${KEY}`);
  expect(JSON.stringify(await session.run(`use ${KEY}`))).not.toContain(KEY);
  expect(requests[1]?.raw).not.toContain(KEY);
  expect(await filesHolding(home, "[key hidden]")).not.toBe("");
  expect(await filesHolding(home, KEY)).toBe("");
});

test("a deleted session leaves none of its text in the home, while the engine is still open", async () => {
  const { create, engine, home } = await library([say("ok")]);
  const session = await create();
  await engine.send("main", `a private note ${"-".repeat(9000)} a private note`);
  await session.run("a private note");
  await session.close();
  expect(await filesHolding(home, "a private note")).not.toBe("");
  await engine.deleteSession("main");
  expect(await filesHolding(home, "a private note")).toBe("");
});
