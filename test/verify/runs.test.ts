import fs from "node:fs";
import { expect, test } from "vitest";
import { awaitFile, bash } from "../support/commands.ts";
import { heldTool, library, tool } from "../support/library.ts";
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

test("a lint step that fails before the work is mended, and the journal passes its audit", async () => {
  const it = await library((_, number) => (number === 1 ? bash("touch clean") : done));
  it.write("package.json", JSON.stringify({ scripts: { test: "test -e clean && node --test" } }));
  it.write("a.test.js", 'require("node:test")("a", () => {});');
  const session = await it.create({ settings: { verify: "auto" } });
  expect(await session.run("the task")).toMatchObject({ verification: { verdict: "passes" } });
  expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
});

test.each([
  ["gives up", []],
  ["changes something else", [bash("echo 1 > other")]],
])("a test that was red already fails a run whose model %s", async (_, replies) => {
  const it = await start(["a", "!old"], replies);
  const verification = { verdict: "red_already", already_red: ["old"], repairs: 3 };
  expect(await it.run()).toMatchObject({ status: "failed", reason: "verification", verification });
  expect(it.told()).toContain("must also pass:\n- old");
});

test("verifyAllowRed accepts a test that was red already, and lists it", async () => {
  const it = await start(["a", "!old"], [bash("echo 1 > other")], { verify: SUITE, verifyAllowRed: true });
  expect(await it.run()).toMatchObject({
    status: "answered",
    verification: { verdict: "red_already", stage: "after", exit_code: 1, already_red: ["old"], repairs: 0 },
  });
});

test.each([false, true])(
  "a vanished or skipped test fails the run, with verifyAllowRed %s",
  async (verifyAllowRed) => {
    const it = await start(["a", "b", "!c"], [results("a", "b # SKIP")], { verify: SUITE, verifyAllowRed });
    const verification = { verdict: "lost_tests", vanished: ["b", "c"], repairs: 3 };
    expect(await it.run()).toMatchObject({ status: "failed", verification });
    expect(it.told()).toMatch(/Restore the missing tests.*\n.*gone or skipped:\n- b\n- c\n/);
  },
);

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

test("a command's change to an ignored file makes the tests run again", async () => {
  const it = await start(["a"], [bash("sed -i 's/^ok/not ok/' results")]);
  it.write(".gitignore", "results\n");
  expect(await it.run()).toMatchObject({ status: "failed", verification: { regressions: ["a"] } });
});

test("what the tests write is not among the changed files, after a repair either", async () => {
  const verify = `date +%N | tee report > run-$$; ${SUITE}`;
  const it = await start(["a"], [results("!a"), done, results("a", "b")], { verify });
  const { status, changed_files } = await it.run();
  expect([status, changed_files]).toEqual(["answered", [{ path: "results", change: "modified" }]]);
});

test("a leftover process is stopped before the last verification, which sees its last write", async () => {
  const breaks = `trap "sed -i 's/^ok/not ok/' results; exit" TERM; touch ../armed; while :; do sleep 0.01; done`;
  const it = await start(["a"], [bash(`(${breaks}) & ${awaitFile("../armed")}`)]);
  expect(await it.run()).toMatchObject({
    status: "failed",
    changed_files: [{ path: "results", change: "modified" }],
    verification: { regressions: ["a"] },
  });
});

test("a job that outlasts the wait is stopped before the last verification, and the model is told", async () => {
  const settings = { verify: SUITE, toolBlockingBudgetMs: 10, jobWaitMs: 1000 };
  const job = bash("trap 'echo half > late; exit' TERM; echo $$ > ../pid; while :; do sleep 0.01; done");
  const it = await start(["a"], [job], settings);
  const running = it.run();
  await it.pidIn("../pid");
  it.clock.advance(10);
  await it.seen("turn.waiting");
  it.clock.advance(1000);
  expect(await running).toMatchObject({
    status: "answered",
    abandoned_jobs: [],
    changed_files: [{ path: "late", change: "added" }],
    changed_files_partial: false,
  });
  const order = it.events
    .map(({ type }) => type)
    .filter((type) => /^(job\.ended|verify\.started)/.test(type));
  expect(order).toEqual(["verify.started", "job.ended", "verify.started"]);
  expect(it.told()).toContain("Your job");
});

test("a user's read-only tool leaves the list whole, as a call or as a job", async () => {
  const it = await library((_, number) => [call("peek"), call("held")][number - 1] ?? done);
  const held = heldTool({ readOnly: true });
  const tools = [tool("peek", () => "seen", { readOnly: true }), held.tool];
  const running = (await it.create({ tools, settings: { toolBlockingBudgetMs: 10 } })).run("the task");
  await held.started;
  it.clock.advance(10);
  await it.seen("turn.waiting");
  held.end("over");
  expect(await running).toMatchObject({
    status: "answered",
    changed_files: [],
    changed_files_partial: false,
  });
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
  expect([it.data("tree.reading"), it.stages()]).toEqual([[], ["before"]]);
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

test("changes are listed at both ends of a project of 7,000 files", async () => {
  const it = await start([], [bash("rm a y; echo 2 | tee b > z; : > c")], {});
  for (const name of ["a", "b", "m/0", "y", "z"]) it.write(name, "1");
  for (let name = 1; name <= 7000; name++) fs.linkSync(it.at("results"), it.at(`m/${name}`));
  const { changed_files, changed_files_partial } = await it.run();
  expect(changed_files.map(({ change, path }) => `${change} ${path}`)).toEqual([
    ...["deleted a", "modified b", "added c", "deleted y", "modified z"],
  ]);
  expect(changed_files_partial).toBe(false);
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
