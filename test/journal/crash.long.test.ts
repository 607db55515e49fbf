import { expect, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { isAlive, project, ROOT, set, until } from "../support/project.ts";
import { call, MODELS, say, stall, together } from "../support/strict-provider.ts";

const bash = (command: string) => call("bash", { command });

/** Two tools that note each attempt in a file of their name, and hang on the first. */
const EXTENSION = `
  import fs from "node:fs";
  import { defineTool } from "${ROOT}/dist/index.js";
  import * as z from "${ROOT}/node_modules/zod/index.js";
  export const tools = ["safe", "unsafe"].map((replay) => defineTool({
    name: replay, replay, description: "", input: z.object({}),
    execute(_, { callId, output }) {
      const first = !fs.existsSync(replay);
      output(first ? "first attempt" : "second attempt");
      fs.appendFileSync(replay, callId + "\\n");
      return first ? new Promise(() => {}) : undefined;
    },
  }));`;

async function killWhen(
  run: ReturnType<Awaited<ReturnType<typeof project>>["start"]>,
  condition: () => unknown,
) {
  await until("it is time to kill the engine", condition);
  run.child.kill("SIGKILL");
  return run.done;
}

test("killed in two calls of a batch, each call has one result, and only the safe one runs again", async () => {
  const batch = together(bash("echo >> one"), call("unsafe"), call("safe"), bash("echo >> four"));
  const p = await project([batch, say("done")], { "tools.mjs": EXTENSION });
  const noted = (name: string) => p.exists(name) && p.read(name) !== "";
  await killWhen(p.begin(...set({ extensions: ["./tools.mjs"] })), () => noted("unsafe"));
  expect((await p.lawful("sessions", "--json")).last.status).toBe("interrupted");
  await killWhen(p.start(["resume", "main"]), () => noted("safe"));
  (await p.resume()).exits(0);

  const completed = (await p.journal()).data("tool.completed");
  expect(completed.map(({ status }) => status)).toEqual(["finished", "interrupted", "finished", "finished"]);
  const [, unsafe, safe] = completed.map(({ tool_call_id }) => `${tool_call_id}\n`);
  expect(["one", "unsafe", "safe", "four"].map(p.read)).toEqual(["\n", unsafe, `${safe}${safe}`, "\n"]);
  expect(p.results().slice(1, 3)).toEqual([expect.stringMatching(/may have partly run/), "second attempt"]);
  await p.replaysClean();
});

test("killed again and again, it loses no acknowledged event and runs no command twice", async () => {
  const ROUNDS = 24;
  const p = await project(
    ({ results }) => {
      const n = results.length;
      return n < 2 * ROUNDS
        ? together(bash(`echo ${n} >> ran`), call("read_file", { path: "ran" }))
        : say("done");
    },
    { ran: "" },
  );

  // The signal lands a little after the event that it follows, so the instants differ from run to run.
  const acknowledged = [];
  for (let lines = 1; lines <= 12; lines++) {
    const run = lines === 1 ? p.begin() : p.start(["resume", "main", "--json"]);
    run.child.stdout.on(
      "data",
      () => run.seen.stdout.split("\n").length > lines && run.child.kill("SIGKILL"),
    );
    const { stdout, stderr } = await run.done;
    expect(stderr).toBe("");
    acknowledged.push(
      ...stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    );
  }
  expect((await p.resume()).exits(0).last.answer).toBe("done");

  const journal = await p.journal();
  const events = journal.lines;
  for (const event of acknowledged.filter(({ sequence }) => sequence))
    expect(events[event.sequence - 1]).toEqual(event);
  const completed = journal.data("tool.completed");
  expect(new Set(completed.map(({ tool_call_id }) => tool_call_id)).size).toBe(2 * ROUNDS);
  expect(completed).toHaveLength(2 * ROUNDS);
  const ran = p.read("ran").split("\n").slice(0, -1);
  expect(ran).toEqual([...new Set(ran)]);
  for (const [n, { tool_name, status }] of completed.entries()) {
    if (tool_name === "read_file") expect(status).toBe("finished");
    else if (status !== "interrupted") expect(ran).toContain(`${n}`);
  }
  await p.replaysClean();
});

test("killed in mid-reply, it sends the same request again", async () => {
  const p = await project([stall(say("half")), say("whole")]);
  const run = p.begin("--model", MODELS.anthropic);
  await killWhen(run, () => run.seen.stdout.includes("output.message.delta"));
  const resumed = (await p.resume()).exits(0);
  expect(resumed.data("output.message.discarded")).toMatchObject([{ cause: "interrupted" }]);
  expect(p.provider.requests[1]?.raw).toBe(p.provider.requests[0]?.raw);
});

test("a job dies with the engine, ends as lost, and the model is told once", async () => {
  const p = await project([
    bash("echo $$ > pid; exec sleep 600"),
    say("waiting"),
    stall(say("x")),
    say("noted"),
  ]);
  const run = p.begin(...set({ toolBlockingBudgetMs: 0 }));
  const pid = await p.pidIn("pid");
  await killWhen(run, () => run.seen.stdout.includes("turn.waiting"));
  await until("the job is dead", () => !isAlive(pid));
  await killWhen(p.start(["resume", "main"]), () => p.provider.requests.length === 3);
  (await p.resume()).exits(0);
  expect((await p.journal()).data("job.ended")).toMatchObject([{ status: "lost" }]);
  expect(p.provider.requests[3]?.raw.match(/was lost/g)).toHaveLength(1);
});

test("killed while it is stopping, it does not run the cancelled call again", async () => {
  const p = await project([call("safe"), say("done")], { "tools.mjs": EXTENSION });
  const run = p.begin(...set({ extensions: ["./tools.mjs"], killGraceMs: 600_000 }));
  await until("the call runs", () => p.exists("safe"));
  run.child.kill("SIGTERM");
  await killWhen(run, () => run.seen.stdout.includes("turn.stopping"));
  const resumed = (await p.resume()).exits(0);
  expect(resumed.data("tool.completed")).toMatchObject([{ status: "interrupted" }]);
  expect(resumed.data("tool.started")).toEqual([]);
  await p.replaysClean();
});

test("cancel after a crash drops the calls that had not started", async () => {
  const p = await project([together(bash("touch begun; sleep 600"), bash("touch regretted")), say("done")]);
  await killWhen(p.begin(), () => p.exists("begun"));
  const engine = await openEngine({ home: p.home, env: p.env });
  await (await engine.openSession("main")).cancel();
  await engine.close();
  (await p.resume("do something else")).exits(0);
  expect(p.exists("regretted")).toBe(false);
  expect(p.results()).toEqual([
    expect.stringMatching(/interrupted/),
    expect.stringMatching(/Nothing was run/),
  ]);
  await p.replaysClean();
});
