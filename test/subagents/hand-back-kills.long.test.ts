import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { recordsIn } from "../support/journal.ts";
import { project, scratchFolder, until } from "../support/project.ts";
import { say, together } from "../support/strict-provider.ts";
import { auditAll, HANGS, isolated, preloading, ROOT_TASK, requestsOf, scriptByTask } from "./support.ts";

const FILES = { changed: "base", removed: "base", both: "base" };
const CHILD_EDITS = `echo child | tee changed both; rm removed; ln -s changed link
  mkdir new; echo child > new/tool; chmod +x new/tool`;

/** Each entry's kind, mode and content. */
function picture(folder: string, prefix = ""): Record<string, string> {
  const entries = fs.readdirSync(folder).flatMap((name) => {
    const place = path.join(folder, name);
    const stats = fs.lstatSync(place);
    if (stats.isDirectory())
      return Object.entries({ [`${prefix}${name}/`]: "", ...picture(place, `${prefix}${name}/`) });
    if (stats.isSymbolicLink()) return [[prefix + name, `-> ${fs.readlinkSync(place)}`]];
    return [[prefix + name, `${stats.mode & 0o100 ? "x " : ""}${fs.readFileSync(place, "utf8")}`]];
  });
  return Object.fromEntries(entries);
}

/** A tree that crashed with only the subagent's answer to come, so that each resume is a merge. */
async function atTheBrink() {
  let reply = HANGS;
  const p = await project(
    scriptByTask({
      [ROOT_TASK]: [together(isolated("child"), bash("echo parent > both")), say("Done.")],
      child: [bash(CHILD_EDITS), () => reply],
    }),
    FILES,
  );
  const run = p.begin();
  await until(
    "both wait",
    () => requestsOf(p.provider.requests, "child").length === 2 && run.seen.stdout.includes('"turn.waiting"'),
  );
  run.child.kill("SIGKILL");
  await run.done;
  reply = say("Edited.");

  const saved = scratchFolder();
  execFileSync("cp", ["-a", p.cwd, p.home, saved]);
  const [{ session_id }, [{ child_id }]] = [run.seen.lines[0], run.seen.data("child.spawned")];
  const folder = path.join(p.home, "workspaces", session_id, child_id);
  const merges = () =>
    recordsIn(p.home).flatMap(({ events }) => events.filter(({ type }) => type === "child.merged"));

  /** Whether the engine was killed. Either way the end must be the same. */
  async function survives(killing: NodeJS.ProcessEnv) {
    for (const place of [p.cwd, p.home]) fs.rmSync(place, { recursive: true });
    execFileSync("cp", ["-a", `${saved}/project`, `${saved}/home`, p.root]);
    const copy = picture(`${folder}/work`);
    const first = await p.start(["resume", "main", "--json"], killing).done;
    const wasRecorded = merges().length > 0;
    if (!wasRecorded) expect(picture(`${folder}/work`)).toEqual(copy);

    const { last } = (first.code === null ? await p.resume() : first).exits(0);
    expect(picture(p.cwd)).toEqual({
      both: "parent\n",
      changed: "child\n",
      link: "-> changed",
      "new/": "",
      "new/tool": "x child\n",
    });
    expect(picture(folder)).toEqual({ "conflicts/": "", "conflicts/both": "child\n", work: `-> ${p.cwd}` });
    const [{ status, hand_back }] = last.children;
    expect([status, hand_back.taken.sort(), hand_back.conflicts, merges().length]).toEqual([
      "answered",
      ["changed", "link", "new/tool", "removed"],
      ["both"],
      1,
    ]);
    await auditAll(p.home);
    return { wasKilled: first.code === null, wasRecorded };
  }
  return { survives, places: `${p.cwd}:${folder}` };
}

test("killed before any file-system step of a merge or its clean-up, it resumes to the same result", async () => {
  const { survives, places } = await atTheBrink();
  const kills = { beforeRecord: 0, afterRecord: 0 };
  for (let step = 1; ; step++) {
    const killing = {
      ...preloading("../support/kill-at-step.mjs"),
      KILL_UNDER: places,
      KILL_AT_STEP: `${step}`,
    };
    const { wasKilled, wasRecorded } = await survives(killing);
    if (!wasKilled) break;
    kills[wasRecorded ? "afterRecord" : "beforeRecord"] += 1;
  }
  expect(kills.beforeRecord).toBeGreaterThan(10);
  expect(kills.afterRecord).toBeGreaterThan(10);
}, 600_000);

test("killed in the commit of a merge's record, it resumes to the same result", async () => {
  const { survives } = await atTheBrink();
  const killing = {
    ...preloading("./kill-at-commit.mjs"),
    KILL_IF_HOLDS: "child.merged",
    KILL_AT_COMMIT: "1",
  };
  expect(await survives(killing)).toEqual({ wasKilled: true, wasRecorded: false });
});
