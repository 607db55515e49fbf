// What lies in /tmp, which the sandbox otherwise leaves writable.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { sessionFolder } from "../../engine/base/home.ts";
import { isolated, scriptByTask } from "../subagents/support.ts";
import { bash } from "../support/commands.ts";
import { call, say } from "../support/strict-provider.ts";
import { confined, MECHANISMS } from "./support.ts";

/** The scratch homes are in /tmp, so this temporary folder is the one that holds none. */
function inVarTmp() {
  const folder = fs.realpathSync(fs.mkdtempSync("/var/tmp/lawful-test-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

describe.each(MECHANISMS)("%s", (mechanism) => {
  test("a credential store in a temporary folder is hidden, and stops no run", async (context) => {
    const it = await confined(context, mechanism, [], { ".bash_history": "MADE-UP" });
    it.env.KUBECONFIG = path.join(inVarTmp(), "kubeconfig");
    fs.writeFileSync(it.env.KUBECONFIG, "MADE-UP");
    const { sh } = await it.open();
    expect(await sh("cat $KUBECONFIG ~/.bash_history 2>/dev/null; touch $TMPDIR/a && echo ok")).toBe("ok");
  });

  test("an isolated subagent cannot write its parent's git directory there", async (context) => {
    const top = inVarTmp();
    execFileSync("sh", ["-ec", "git init -q; mkdir sub"], { cwd: top, env: { PATH: process.env.PATH } });
    const script = scriptByTask({
      go: [isolated("try"), call("agents", { action: "collect" }), say("Done.")],
      try: [bash(`touch ${top}/.git/planted own`), say("Tried.")],
    });
    const it = await confined(context, mechanism, script);
    await (await it.create({ cwd: `${top}/sub` })).run("go");
    expect([fs.existsSync(`${top}/sub/own`), fs.existsSync(`${top}/.git/planted`)]).toEqual([true, false]);
  });

  test("the TMPDIR that a crash left is removed when the sandbox next starts", async (context) => {
    const it = await confined(context, mechanism);
    const { session, sh } = await it.open();
    const [left, control] = [inVarTmp(), `${sessionFolder(it.home, session.id)}/sandbox/control`];
    fs.mkdirSync(control, { recursive: true });
    fs.symlinkSync(left, `${control}/tmp`);
    expect(await sh(`ln -sfn "$PWD" ${control}/tmp 2>/dev/null; echo $TMPDIR`)).toBe(
      fs.readlinkSync(`${control}/tmp`),
    );
    expect(fs.existsSync(left)).toBe(false);
  });
});
