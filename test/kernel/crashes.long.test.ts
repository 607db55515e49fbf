import { expect, test } from "vitest";
import { project, set, until } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const NO_PUSH = `import { traceLaw } from "lawful/laws";
export const no_push = traceLaw({
  says: "nothing is pushed",
  holds: ({ type, data }) => type !== "tool.started" || !data.tool_call.arguments.command?.includes("git push"),
});`;

test("trace laws, what-if and show see a cell's command, which a crash has interrupted", async () => {
  const code = 'bash("git push; touch began; sleep 60", check=False)';
  const it = await project([call("python", { code }), say("Done.")], { "laws.ts": NO_PUSH });
  const run = it.begin();
  await until("the command runs", () => it.exists("began"));
  run.child.kill("SIGKILL");
  await run.done;
  expect((await it.resume()).exits(0).data("tool.completed")).toMatchObject([
    { tool_name: "bash", status: "interrupted" },
    { tool_name: "python", status: "interrupted" },
  ]);
  await it.replaysClean();

  const findings = async (...flags: string[]) =>
    (await it.lawful("replay", "main", "--json", ...flags)).exits(1).last.findings;
  expect(await findings("--laws", "laws.ts")).toMatchObject([{ law: "no_push" }]);
  expect(await findings(...set({ "policy.denyCommands": ["git push*"] }))).toMatchObject([
    { message: expect.stringContaining("would have refused the call of bash (command_denied)") },
  ]);
  expect((await it.lawful("show", "main")).stdout).toMatch(/ {2}✗ bash git push.*interrupted/);
});

const TOOLS = `import fs from "node:fs";
import { defineTool } from "lawful";
import { z } from "zod";
export const survey = defineTool({
  name: "survey", description: "", input: z.object({}), replay: "safe",
  execute(_, { callId }) {
    const isFirst = !fs.existsSync("runs");
    fs.appendFileSync("runs", callId + "\\n");
    return isFirst ? new Promise(() => {}) : "the findings";
  },
});
export const careless = defineTool({
  name: "careless", description: "", input: z.object({}),
  execute: () => void Promise.reject(new Error("forgotten")),
});`;

test("a safe tool that had become a job runs again after a crash, and a careless one only fails", async () => {
  const script = [call("survey"), say("Waiting."), call("careless"), say("Done.")];
  const it = await project(script, { "../tools.ts": TOOLS });
  const run = it.begin(...set({ extensions: [it.at("../tools.ts")], toolBlockingBudgetMs: 300 }));
  await until("the turn waits", () => run.seen.stdout.includes("turn.waiting"));
  run.child.kill("SIGKILL");
  await run.done;

  const resumed = (await it.resume()).exits(0);
  expect(resumed.data("job.ended")).toMatchObject([{ status: "finished", text: "the findings" }]);
  expect(resumed.data("tool.completed")).toMatchObject([{ success: false, tool_name: "careless" }]);
  const [first, second] = it.read("runs").split("\n");
  expect(second).toBe(first);
  await it.replaysClean();
});
