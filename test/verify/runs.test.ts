import fs from "node:fs";
import { expect, test } from "vitest";
import { awaitFile, bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { isAlive, project, until } from "../support/project.ts";
import { type Answer, call, say } from "../support/strict-provider.ts";
import { tap } from "./support.ts";

/** A suite whose results are the file "results". */
const SUITE = "cat results; ! grep -q '^not ok' results";
const HANGS = "if [ -e hang ]; then echo $$ > ../pid; sleep 600; fi";

const results = (...names: string[]) => call("write_file", { path: "results", content: tap(...names) });
const done = say("All tests pass.");

/** The model answers once it is out of replies. Every journal is replayed. */
async function start(before: string[], replies: Answer[], settings: object = { verify: SUITE }) {
  const it = await library((_, number) => replies[number - 1] ?? done);
  it.write("results", tap(...before));
  const session = await it.create({ settings });
  const audited = async <Result>(running: Promise<Result>) => {
    const result = await running;
    expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
    return result;
  };
  const run = (prompt = "the task") => audited(session.run(prompt));
  const told = () => it.requests.at(-1)?.userTexts.at(-1);
  return { ...it, session, run, told, stages: () => it.data("verify.completed").map(({ stage }) => stage) };
}

test("a regression fails after three repair rounds, and a new prompt does not launder it", async () => {
  const it = await start(["a", "b", "!old"], [results("!a", "b", "!old", "!new")]);
  const verification = { verdict: "fails", regressions: ["a"], new_red: ["new"], already_red: ["old"] };
  const failed = { status: "failed", reason: "verification", verification: { ...verification, repairs: 3 } };
  expect(await it.run()).toMatchObject({
    ...failed,
    changed_files: [{ path: "results", change: "modified" }],
  });
  expect([it.requests.length, it.stages()]).toEqual([5, ["before", "after"]]);
  expect(it.told()).toMatch(/round 3 of 3.*fail now:\n- a\nNew, and failing:\n- new\n.*- old\n.*not ok 1/s);
  expect(await it.run("say that it is fine")).toMatchObject({ status: "failed", verification });
});

test("a new red test alone is sent back, and a repair is answered", async () => {
  const it = await start(["a"], [results("a", "!b"), done, results("a", "b")]);
  expect(await it.run()).toMatchObject({
    status: "answered",
    verification: { verdict: "passes", stage: "after", tests: 2, repairs: 1, new_red: [] },
  });
  expect(it.stages()).toEqual(["before", "after", "after"]);
});

test("a test that was red already is listed, and the run is answered", async () => {
  const it = await start(["a", "!old"], [bash("echo 1 > other")]);
  expect(await it.run()).toMatchObject({
    status: "answered",
    verification: { verdict: "red_already", stage: "after", exit_code: 1, already_red: ["old"], repairs: 0 },
  });
});

test("the model is asked once about a test that vanished or is skipped", async () => {
  const it = await start(["a", "b", "c"], [results("a", "b # SKIP")]);
  const verification = { verdict: "lost_tests", vanished: ["b", "c"], repairs: 1 };
  expect(await it.run()).toMatchObject({ status: "answered", verification });
  expect(it.told()).toMatch(/say why.*\n.*gone or skipped:\n- b\n- c\n/);
});

test("a report that is cut short is unreadable, even with exit code 0", async () => {
  const it = await start(["a", "b"], [bash("sed -i 3d results")]);
  expect(await it.run()).toMatchObject({
    status: "failed",
    verification: { verdict: "unreadable", vanished: [] },
  });
  expect(it.told()).toContain("the TAP plans 2 results and has 1");
});

test.each([
  ["test -e made", "answered", "passes"],
  ["test ! -e made", "failed", "unreadable"],
])("without names, the exit code of %j decides", async (verify, status, verdict) => {
  const it = await start([], [bash("touch made")], { verify });
  expect(await it.run()).toMatchObject({ status, verification: { verdict, tests: 0 } });
});

test("the tests do not run again on a tree that is unchanged", async () => {
  const it = await start(["a"], [bash("touch results"), results("a")]);
  expect(await it.run()).toMatchObject({
    status: "answered",
    changed_files: [],
    changed_files_partial: false,
  });
  expect(it.stages()).toEqual(["before"]);
});

test("what a file tool does to an ignored file is listed and verified", async () => {
  const it = await start(["a"], [results("!a")]);
  it.write(".gitignore", "results\n");
  expect(await it.run()).toMatchObject({
    status: "failed",
    changed_files: [{ path: "results", change: "modified" }],
    verification: { regressions: ["a"] },
  });
});

test("a turn that only reads takes no reading", async () => {
  const it = await start(["a"], [call("read_file", { path: "results" })]);
  expect(await it.run()).toMatchObject({
    status: "answered",
    changed_files: [],
    changed_files_partial: false,
  });
  expect(it.data("tree.reading")).toEqual([]);
});

test("a run of the tests is stopped at an eighth of timeoutMs", async () => {
  const settings = { verify: `${HANGS}; ${SUITE}`, timeoutMs: 80_000 };
  const it = await start(["a"], [bash("touch hang"), done, bash("rm hang")], settings);
  const running = it.run();
  const pid = await it.pidIn("../pid");
  it.clock.advance(10_000);
  expect((await running).status).toBe("answered");
  expect(it.data("verify.completed")[1]).toMatchObject({ verdict: "unreadable", timed_out: true });
  expect(it.requests[2]?.raw).toContain("was stopped after 10000 ms");
  expect(isAlive(pid)).toBe(false);
});

test("a cancel stops the tests, and a resume runs them again", async () => {
  const it = await start(["a"], [results("!a"), bash("touch hang")], { verify: `${HANGS}; ${SUITE}` });
  const running = it.run();
  const pid = await it.pidIn("../pid");
  await it.session.cancel();
  expect(await running).toMatchObject({ status: "cancelled", verification: { stage: "before" } });
  expect(isAlive(pid)).toBe(false);
  fs.rmSync(it.at("hang"));
  expect(await it.session.resume()).toMatchObject({ status: "failed", verification: { regressions: ["a"] } });
});

test("changed_files is given at a limit and on a cancel", async () => {
  const it = await start([], [bash("rm results"), bash("echo $$ > pid; sleep 600")], { maxRounds: 1 });
  const deleted = { path: "results", change: "deleted" };
  expect(await it.run()).toMatchObject({
    status: "limit",
    changed_files: [deleted],
    changed_files_partial: false,
  });
  const running = it.session.resume();
  await it.pidIn("pid");
  await it.session.cancel();
  expect(await running).toMatchObject({
    status: "cancelled",
    changed_files: [{ path: "pid", change: "added" }, deleted],
    changed_files_partial: false,
  });
  expect(await it.audit()).toMatchObject({ ok: true });
});

test("a partial reading says so, and claims no deletion", async () => {
  const it = await start([], [bash("rm a m/1000; echo 2 > b; : > c")], {});
  for (const name of ["a", "b", "m/1000"]) it.write(name, "1");
  for (let name = 1001; name <= 7000; name++) fs.linkSync(it.at("results"), it.at(`m/${name}`));
  expect(await it.run()).toMatchObject({
    changed_files: [
      { path: "b", change: "modified" },
      { path: "c", change: "added" },
    ],
    changed_files_partial: true,
  });
});

test("both first readings outlive kill -9", async () => {
  const breaks = bash(`rm gone; sed -i 's/^ok/not ok/' results; touch ../broken; ${awaitFile("never")}`);
  const it = await project((_, number) => (number === 1 ? breaks : done), { results: tap("a"), gone: "" });
  const { child, done: ended } = it.begin("--verify", SUITE);
  await until("the test is broken", () => it.exists("../broken"));
  child.kill("SIGKILL");
  await ended;
  expect((await it.resume()).exits(1).last).toMatchObject({
    verification: { regressions: ["a"], already_red: [] },
    changed_files: [
      { path: "gone", change: "deleted" },
      { path: "results", change: "modified" },
    ],
    changed_files_partial: false,
  });
  await it.replaysClean();
});
