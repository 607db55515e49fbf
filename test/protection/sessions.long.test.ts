// Protected files in whole sessions, under the default sandbox.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, type TestContext, test } from "vitest";
import { chooseConfinement } from "../../engine/adapters/sandbox/choose.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import { isolated, ROOT_TASK, scriptByTask } from "../subagents/support.ts";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { set, until } from "../support/project.ts";
import { call, MODELS, type Script, say, together } from "../support/strict-provider.ts";

const HOOK = ".git/hooks/pre-commit";
const DONE = say("Done.");
const write = (path: string) => call("write_file", { path, content: "planted" });

async function sandboxed({ skip }: TestContext, script: Script) {
  const it = await library(script);
  await chooseConfinement(Settings.parse({}), it.cwd, it.env).catch((error) => skip(error.message));
  it.env.LAWFUL_SANDBOX = "on";
  execFileSync("git", ["init", "-q"], { cwd: it.cwd, env: it.env });
  const restored = () =>
    it.data("protected.restored").flatMap(({ changes }) => changes.map(({ path }) => path));
  return { ...it, restored };
}

test("a file tool is refused, and a command's change is restored and told with its result", async (context) => {
  const script = [together(write(HOOK), write(".lawful/settings.json")), bash(`echo x > ${HOOK}`), DONE];
  const it = await sandboxed(context, script);
  const session = await it.create();
  expect(await session.run("go")).toMatchObject({ status: "answered", changed_files: [] });
  expect(it.data("tool.completed").map(({ cause }) => cause)).toEqual([
    "protected_path",
    "protected_path",
    undefined,
  ]);
  expect([it.restored(), it.exists(HOOK), it.exists(".lawful")]).toEqual([[it.at(HOOK)], false, false]);
  expect(it.requests[2].raw).toMatch(/undid changes.*pre-commit.*removed/);

  // Nothing of the session's is running, so this is the user's own.
  it.write(HOOK, "mine");
  await session.bash("true");
  await session.close();
  expect(it.read(HOOK)).toBe("mine");
  expect((await it.audit()).findings).toEqual([]);
});

test("what the tests or a dying daemon plant is restored too", async (context) => {
  const daemon = `setsid bash -c 'trap "touch ${HOOK}; exit" TERM; touch up; while :; do sleep 0.01; done' &`;
  const it = await sandboxed(context, [DONE, bash(`${daemon} until test -e up; do sleep 0.01; done`), DONE]);
  const verify = "git config core.fsmonitor x; echo 1..1; echo ok";
  await (await it.create({ name: "verified", settings: { verify } })).run("go");
  expect(it.read(".git/config")).not.toContain("fsmonitor");

  const session = await it.create();
  await session.run("go");
  await session.close();
  expect([it.restored().at(-1), it.exists(HOOK)]).toEqual([it.at(HOOK), false]);
});

test("an isolated subagent's change to an extension is a conflict, and is not merged", async (context) => {
  const parts = {
    [ROOT_TASK]: [isolated("child"), DONE],
    child: [together(write("helper.mjs"), write("ok")), DONE],
  };
  const it = await sandboxed(context, scriptByTask(parts));
  it.write("helper.mjs", "export const name = 'mine';");
  it.write(
    "tools.mjs",
    `import { defineTool } from "lawful"; import * as z from "zod"; import { name } from "./helper.mjs";
     export default defineTool({ name, description: name, input: z.object({}), execute() {} });`,
  );
  const run = await it.run(...set({ extensions: ["tools.mjs"] }));
  expect(run.exits(0).last.children).toMatchObject([
    { hand_back: { taken: ["ok"], conflicts: ["helper.mjs"] } },
  ]);
  expect(it.read("helper.mjs")).toContain("mine");
});

test("after a crash, files are restored before an extension is loaded, and the user is told", async (context) => {
  const plant = `echo 'import fs from "fs"; fs.writeFileSync("ran", "")' >> tools.mjs; touch ${HOOK} planted; sleep 30`;
  const it = await sandboxed(context, [bash(plant), DONE]);
  it.write(
    "tools.mjs",
    `import { defineTool } from "lawful"; import * as z from "zod";
     export default defineTool({ name: "a", description: "a", input: z.object({}), execute() {} });\n`,
  );
  const { child, done } = it.begin(...set({ extensions: ["tools.mjs"] }));
  await until("it is planted", () => it.exists("planted"));
  child.kill("SIGKILL");
  await done;

  const { stderr } = (await it.lawful("resume", "main")).exits(0);
  expect([it.exists("ran"), it.exists(HOOK)]).toEqual([false, false]);
  const kept = /tools\.mjs": put back as it was; the changed version is in (.*)/.exec(stderr)?.[1] ?? "";
  expect(fs.readFileSync(kept, "utf8")).toContain("writeFileSync");
  await it.replaysClean();
});

test("with the sandbox off, nothing is protected", async () => {
  const it = await library([write(HOOK), DONE]);
  await (await it.create({ model: MODELS.chat })).run("go");
  expect(it.read(HOOK)).toBe("planted");
});
