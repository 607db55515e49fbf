// Homes that are read-only or full. Bubblewrap makes the mounts, which also bind root.
import { spawn, spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { COMMAND, follow, project, until } from "../support/project.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";

const BWRAP = ["--dev-bind", "/", "/", "--cap-drop", "ALL"];
const withBubblewrap = test.skipIf(spawnSync("bwrap", [...BWRAP, "true"]).status !== 0);

function inside({ cwd, env }, mounts: string[], script: string) {
  const lawful = `set -e; lawful() { "${process.execPath}" "${COMMAND}" "$@"; }`;
  return follow(spawn("bwrap", [...BWRAP, ...mounts, "bash", "-c", `${lawful}; ${script}`], { cwd, env }))
    .done;
}

const READS = "lawful sessions; lawful show main --json; lawful replay main; lawful export main";

withBubblewrap("a read-only home is read as any other: closed, in use and after a crash", async () => {
  const p = await project([say("First."), call("bash", { command: "sleep 100" })]);
  const expectSame = async (mounts: string[]) => {
    const { stdout } = (await inside(p, mounts, READS)).exits(0);
    expect(stdout).toBe((await inside(p, [], READS)).exits(0).stdout);
    return stdout;
  };
  const readOnly = (folder: string) => ["--ro-bind", folder, folder];
  (await p.run()).exits(0);
  await expectSame(readOnly(p.home));
  // With no temporary folder to copy it to.
  await expectSame(readOnly(p.root));
  const byMode = `chmod -R a-w ${p.home}; ${READS}; lawful resume main more || echo "exit $?"; chmod -R u+w ${p.home}`;
  expect((await inside(p, [], byMode)).exits(0).stdout).toMatch(/First\.[\s\S]*exit 2\n$/);

  const { child, seen, done } = p.start(["resume", "main", "more", "--json"]);
  await until("the call runs", () => seen.stdout.includes("tool.started"));
  expect(await expectSame(readOnly(p.home))).toContain("running");
  child.kill("SIGKILL");
  await done;
  expect(await expectSame(readOnly(p.home))).toMatch(/interrupted[\s\S]*sleep 100/);
});

withBubblewrap(
  "on a full disk a session is read, and one that is larger than the reserve is erased",
  async () => {
    const long = (n: number) =>
      together(say(`GONE ${n} `.repeat(n === 5 ? 60_000 : 3000)), call("list_directory"));
    const p = await project((_, n) => (n <= 30 ? long(n) : say("Kept.")));
    const run = `lawful run go --model ${MODELS.chat} --set compaction=off --set maxRepeats=null`;
    const fill = `cat /dev/zero >> ${p.home}/filler || true`;
    const script = `
    ${run} --name big >/dev/null 2>&1; ${run} --name main
    ${fill}; (${READS}) >/dev/null; lawful delete big; lawful sessions
    ${fill}; lawful replay main; lawful delete main; grep -c 'GONE 7' ${p.home}/journal.db || true`;
    const { stdout } = (await inside(p, ["--size", String(2 ** 23), "--tmpfs", p.home], script)).exits(0);
    expect(stdout).toMatch(/^Kept\.\nDeleted .*\nID.*\n.*main.*\n[\s\S]*Deleted .*\n0\n$/);
  },
);
