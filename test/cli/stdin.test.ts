import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import { gate } from "../support/library.ts";
import { COMMAND, follow, project, until } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

function inShell({ cwd, env }, script: string) {
  const lawful = `lawful() { "${process.execPath}" "${COMMAND}" "$@" --model ${MODELS.chat}; }`;
  return follow(spawn("bash", ["-c", `${lawful}; ${script}`], { cwd, env })).done;
}

test("what is piped or redirected follows the prompt, whole", async () => {
  const p = await project(() => say("Fine."), { "diff.txt": Buffer.from("\ufeffFILE é\r\n", "utf16le") });
  const script = `
    (echo FIRST; sleep 1; echo LAST) | lawful run "review this" --name main &&
    lawful resume main "and this" < diff.txt && : | lawful resume main "and nothing"`;
  (await inShell(p, script)).exits(0);
  expect(p.provider.requests[2].userTexts).toEqual([
    "review this\n\nFIRST\nLAST\n",
    "and this\n\nFILE é\r\n",
    "and nothing",
  ]);
});

test("a silent pipe is not waited for, and what it brings during the turn is sent then", async () => {
  const p = await project([call("bash", { command: "until test -e go; do sleep .02; done" }), say("Fine.")]);
  const { child, seen, done } = p.begin();
  await until("the call runs", () => seen.stdout.includes("tool.started"));
  child.stdin.end("LATE");
  await until("it is journaled", () => seen.stdout.includes("LATE"));
  p.write("go", "");
  (await done).exits(0);
  expect(p.provider.requests[1].userTexts).toEqual(["the task", "LATE"]);
});

test("a shell's pipe that is still silent at the end is named, and a stdin that cannot be read is left out", async () => {
  const p = await project(() => say("Fine."));
  const script =
    "(until test -e go; do sleep .05; done) | (lawful run one; touch go) && lawful run two 0> file";
  const { stderr } = (await inShell(p, script)).exits(0);
  expect(stderr.match(/got nothing from stdin/g)).toHaveLength(1);
  expect(p.provider.requests.map(({ userTexts }) => userTexts)).toEqual([["one"], ["two"]]);
});

test("an answer that was given without the input is no success", async () => {
  const written = gate();
  const p = await project(() => written.opened.then(() => say("Fine.")));
  const { child, done } = p.begin();
  await until("the model is asked", () => p.provider.requests.length > 0);
  child.stdin.write("HALF", written.open);
  expect((await done).exits(1).stderr).toMatch(/stdin too late.*file/);
});

test("a run under nohup outlives a hang-up, and so does its command", async () => {
  const p = await project([
    call("bash", { command: "touch started; until test -e go; do sleep .02; done; echo ALIVE" }),
    say("Fine."),
  ]);
  const args = [process.execPath, COMMAND, "run", "go", "--model", MODELS.chat, "--json"];
  const { child, done } = follow(spawn("nohup", args, { cwd: p.cwd, env: p.env, detached: true }));
  await until("the command runs", () => p.exists("started"));
  process.kill(-Number(child.pid), "SIGHUP");
  p.write("go", "");
  (await done).exits(0);
  expect(p.results()).toEqual([expect.stringContaining("ALIVE")]);
});
