import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { isAlive, project, until } from "../support/project.ts";
import { call, say, stall, together } from "../support/strict-provider.ts";

/** It leaves its session and its parent, and has nothing in its environment. */
const daemon = (name: string) =>
  `(env -i setsid sh -c 'echo $$ > ${name}; exec sleep 600' >/dev/null 2>&1 &); until test -s ${name}; do sleep 0.01; done`;
/** Setting the title overwrites the memory that /proc shows as the environment. */
const TITLED = `perl -MPOSIX -e 'fork and exit; setsid; $0 = "x" x 99999; open F, ">titled"; print F "$$\\n"; close F; sleep 600'; until test -s titled; do sleep 0.01; done`;

test("daemons end with their session, and another session's stay", async () => {
  const it = await library([call("python", { code: `bash("""${daemon("cell")}""")` }), say("Done.")]);
  const [first, second] = [await it.create(), await it.create({ name: "other" })];
  await first.bash(`${daemon("cleared")}; ${TITLED}`);
  await first.run("go");
  await second.bash(daemon("other"));
  const pids = await Promise.all(["cleared", "titled", "cell", "other"].map(it.pidIn));
  expect(pids.filter(isAlive)).toEqual(pids);
  await first.close();
  expect(pids.filter(isAlive)).toEqual(pids.slice(-1));
  await second.close();
  expect(pids.filter(isAlive)).toEqual([]);
});

test("daemons end when the engine is killed", async () => {
  const it = await project([together(bash(daemon("cleared")), bash(TITLED)), stall(say("Waiting"))]);
  const { child } = it.begin();
  const pids = await Promise.all(["cleared", "titled"].map(it.pidIn));
  expect(pids.filter(isAlive)).toEqual(pids);
  child.kill("SIGKILL");
  await until("they have died", () => !pids.some(isAlive));
});
