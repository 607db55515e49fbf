import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { project, set, until } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";
import { need } from "./transport-support.ts";

test("the host runs no program that a sandboxed command could have put first on the PATH", async (context) => {
  need(context, "bwrap");
  const it = await project([bash("true"), say("Done.")]);
  for (const name of ["grep", "tr", "mkfifo", "bash", "sh"]) {
    it.write(`bin/${name}`, `#!/bin/sh\necho ${name} >> ${it.root}/ran\nexec /usr/bin/${name} "$@"\n`);
    fs.chmodSync(it.at(`bin/${name}`), 0o755);
  }
  it.env.PATH = `${it.at("bin")}:/usr/bin:/bin`;
  const run = (await it.run(...set({ transport: "bubblewrap" }))).exits(0);
  expect(run.data("tool.completed")).toMatchObject([{ success: true }]);

  // The watchdog sweeps once the engine has gone, and it has the planted folder on its PATH.
  const isWatching = (pid: string) =>
    spawnSync("grep", ["-qsaF", it.at("bin"), `/proc/${pid}/environ`]).status === 0;
  await until("the watchdog has ended", () => !fs.readdirSync("/proc").filter(Number).some(isWatching));
  expect(it.exists("../ran") && it.read("../ran")).toBe(false);
});
