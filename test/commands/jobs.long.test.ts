// With a blocking budget of 0 every command detaches, however fast or slow the machine is.
import { expect, test } from "vitest";
import { awaitFile, bash } from "../support/commands.ts";
import { isAlive, project, set, until } from "../support/project.ts";
import { call, type Request, say, together } from "../support/strict-provider.ts";

const DETACH = set({ toolBlockingBudgetMs: 0 });
const STAYS = "echo $$ > pid; exec sleep 600";

const jobs = (action: string, id?: string) => call("jobs", { action, id });
const jobIn = (request: Request) => request.results[0]?.match(/job_[0-9a-f]{32}/)?.[0];
const wakesIn = (request?: Request) => request?.userTexts.join("\n").match(/\[Your job .*/g) ?? [];

test("a run that has answered waits for its job, and its end wakes the model once", async () => {
  const command = `echo early; ${awaitFile("go")}; echo late; exit 4`;
  const it = await project([bash(command), say("Started."), say("Over.")]);
  const { seen, done } = it.begin(...DETACH);
  await until("the run waits", () => seen.stdout.includes('"turn.waiting"'));
  it.write("go", "");

  const run = (await done).exits(0);
  const [{ job_id }] = run.data("tool.completed");
  expect(run.data("job.ended")[0]).toMatchObject({ job_id, success: false, written_bytes: 11 });
  expect(it.provider.requests[2]?.userTexts.at(-1)).toMatch(/has finished.*early\nlate\n\[Exit code 4\]$/s);
  expect(wakesIn(it.provider.requests.at(-1))).toEqual([expect.stringContaining(job_id)]);
  expect(run.last).toMatchObject({ status: "answered", abandoned_jobs: [] });
  await it.replaysClean();
});

test("a note of the running jobs stays in place, and another says that none is left", async () => {
  const it = await project([bash(`${awaitFile("go")}; seq 100`), say("Started."), say("Over.")]);
  const { seen, done } = it.begin(...DETACH, ...set({ "truncation.lines": 2 }));
  await until("the run waits", () => seen.stdout.includes('"turn.waiting"'));
  it.write("go", "");
  (await done).exits(0);

  const { requests } = it.provider;
  expect(requests.map(({ raw }) => raw.includes("Running jobs (1)"))).toEqual([false, true, true]);
  const [, during, after] = requests.map(({ raw }) => JSON.parse(raw).messages);
  expect(during.at(-1).content).toContain("Running jobs (1)");
  expect(after.slice(0, during.length)).toEqual(during);
  expect(after.at(-1).content).toMatch(/^\[No jobs are running/);
  expect(after.at(-1).content).toMatch(/Output cut: 285 bytes and 98 lines.*\n99\n100\n$/);
});

test("a result that the model takes with wait does not wake it", async () => {
  const it = await project(async (request, number) => {
    if (number === 1) return bash(`${awaitFile("go")}; echo built`);
    if (number === 2) return together(jobs("list"), jobs("wait", jobIn(request)));
    if (number === 4) return say("Over.");
    it.write("go", "");
    await until("the job has ended", () => seen.stdout.includes('"job.ended"'));
    return together(jobs("wait"), jobs("wait", jobIn(request)), jobs("list"));
  });
  const { seen, done } = it.begin(...DETACH);
  const id = (await done).exits(0).data("job.started")[0].job_id;

  expect(it.results().slice(1)).toEqual([
    expect.stringContaining(`Running jobs (1):\n- ${id}: bash until`),
    expect.stringContaining(`Still running, as ${id}`),
    `[${id} has finished.]\nbuilt\n`,
    expect.stringContaining("No such job is running"),
    "No jobs are running.",
  ]);
  expect(wakesIn(it.provider.requests.at(-1))).toEqual([]);
  await it.replaysClean();
});

test("a job that the model cancels is killed, and does not wake it", async () => {
  const it = await project(async (request, number) => {
    if (number === 1) return bash(`trap '' TERM; ${STAYS}`);
    if (number === 3) return say("Over.");
    await it.pidIn("pid");
    return jobs("cancel", jobIn(request));
  });
  const run = (await it.run(...DETACH, ...set({ killGraceMs: 100 }))).exits(0);
  expect(it.results()[1]).toContain("is being stopped");
  expect(run.data("job.killing")).toHaveLength(1);
  expect(run.data("job.ended")).toMatchObject([{ status: "cancelled", mailed: false }]);
  expect(it.provider.requests).toHaveLength(3);
  expect(run.last.abandoned_jobs).toEqual([]);
  expect(isAlive(await it.pidIn("pid"))).toBe(false);
});

test("cancel must name one of several jobs, and a run that abandons some lists them and exits with 3", async () => {
  const calls = together(bash("sleep 600"), bash("sleep 601"), jobs("cancel"), jobs("wait", "1"));
  const it = await project([calls, say("Done.")]);
  const run = (await it.run(...set({ toolBlockingBudgetMs: 0, jobWaitMs: 50 }))).exits(0);
  expect(it.results()[2]).toContain("give the id of the one to cancel");
  expect(it.results()[3]).toContain("must be a whole job id");
  expect(run.last).toMatchObject({
    status: "answered",
    abandoned_jobs: [{ label: "bash sleep 600" }, { label: "bash sleep 601" }],
  });
  expect(run.data("job.ended").map(({ status }) => status)).toEqual(["cancelled", "cancelled"]);
});

test("SIGINT stops a run that is waiting for a job, and the job too", async () => {
  const it = await project([bash(STAYS), say("Started.")]);
  const { child, seen, done } = it.begin(...DETACH);
  const pid = await it.pidIn("pid");
  await until("the run waits", () => seen.stdout.includes('"turn.waiting"'));
  child.kill("SIGINT");
  expect((await done).exits(130).data("job.ended")).toMatchObject([{ status: "cancelled" }]);
  expect(isAlive(pid)).toBe(false);
});

test("a job that died with the engine is lost, and the model is told once", async () => {
  const it = await project([bash(STAYS), say("Started."), say("Noted."), say("Still noted.")]);
  const { child, seen, done } = it.begin(...DETACH);
  await until("the run waits", () => seen.stdout.includes('"turn.waiting"'));
  child.kill("SIGKILL");
  await done;

  expect((await it.resume()).exits(0).data("job.ended")).toMatchObject([{ status: "lost" }]);
  expect((await it.resume("and now?")).exits(0).data("job.ended")).toEqual([]);
  expect(wakesIn(it.provider.requests[3])).toEqual([expect.stringContaining("was lost")]);
});

test.each([
  ["wait", /has finished\.\]\nso far\n$/],
  ["cancel", /was stopped\.\]\nso far\n.*SIGTERM/s],
])("%s blocks until the job ends, and hands over its result in place of a wake", async (action, result) => {
  const it = await project(async (request, number) => {
    if (number === 1) return bash(`echo so far; echo $$ > pid; ${awaitFile("go")}`);
    await it.pidIn("pid");
    // On a busy machine the budget may pass first, and a model would then call again.
    return /Its output so far/.test(request.results.at(-1) ?? "") ? jobs(action) : say("Over.");
  });
  const { seen, done } = it.begin(...set({ toolBlockingBudgetMs: 1500 }));
  await until("the call has started", () => seen.stdout.split('"tool.started"').length > 2);
  if (action === "wait") it.write("go", "");
  (await done).exits(0);
  expect(it.results().at(-1)).toMatch(result);
  expect(wakesIn(it.provider.requests.at(-1))).toEqual([]);
});
