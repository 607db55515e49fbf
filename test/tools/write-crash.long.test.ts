import fs from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const KILLER = new URL("../support/kill-at-step.mjs", import.meta.url).href;

test("an engine that is killed at any step of a write leaves no temporary file after a resume", async () => {
  let leftOne = false;
  for (let step = 1; ; step++) {
    const write = call("write_file", { path: "a", content: "new" });
    const it = await project((_, number) => (number === 1 ? write : say("Done.")), { a: "old" });
    Object.assign(it.env, {
      NODE_OPTIONS: `--import=${KILLER}`,
      KILL_AT_STEP: `${step}`,
      KILL_UNDER: it.cwd,
    });
    if ((await it.run()).code === 0) break;
    leftOne ||= fs.readdirSync(it.cwd).length > 1;
    it.env.NODE_OPTIONS = "";
    const resumed = (await it.resume()).exits(0);
    expect(fs.readdirSync(it.cwd)).toEqual(["a"]);
    expect(["old", "new"]).toContain(it.read("a"));
    expect(JSON.stringify(resumed.last.changed_files)).not.toContain(".lawful-");
  }
  expect(leftOne).toBe(true);
}, 60_000);
