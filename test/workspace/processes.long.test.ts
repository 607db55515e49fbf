import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import type { CopyLocation } from "../../engine/features/subagents/copies/layout.ts";
import { mergeBack } from "../../engine/features/subagents/copies/merge-back.ts";
import { discardCopy } from "../../engine/features/subagents/copies/remove.ts";
import { ROOT, scratchFolder } from "../support/project.ts";
import { NEVER, parentDirectory, read, spawned, write } from "./trees.ts";

const KILLER = path.join(ROOT, "test/support/kill-at-step.mjs");

function buildProgram(): string {
  // Laid out as the package is, where any user can read it.
  const folder = scratchFolder();
  fs.chmodSync(folder, 0o755);
  fs.cpSync(path.join(ROOT, "dist"), path.join(folder, "dist"), { recursive: true });
  fs.cpSync(path.join(ROOT, "package.json"), path.join(folder, "package.json"));
  const outfile = path.join(folder, "dist/step.js");
  const entryPoints = [path.join(import.meta.dirname, "step.ts")];
  buildSync({ entryPoints, outfile, bundle: true, format: "esm", platform: "node" });
  return outfile;
}

/** False if it had fewer steps, and ran to its end. */
function killedAt(step: number, program: string, action: string, place: CopyLocation): boolean {
  const env = { KILL_AT_STEP: String(step), KILL_UNDER: `${place.source}:${place.folder}` };
  const ended = spawnSync(process.execPath, ["--import", KILLER, program, action, JSON.stringify(place)], {
    env,
  });
  expect(ended.signal ?? ended.status, String(ended.stderr)).toBeOneOf(["SIGKILL", 0]);
  return ended.signal !== null;
}

async function diverged() {
  const made = await spawned({
    ...{ edited: "0", removed: "0", both: "0", link: "->a", tool: "0" },
    ...{ "to-folder": "0", "to-file": { a: "0" }, gone: { deep: { a: "0" } }, blocked: { a: "0" } },
  });
  write(made.source, { both: "p", blocked: "p" });
  write(made.work, {
    ...{ edited: "c", removed: null, both: "c", link: "->b", tool: "+x 0", "new/deep/a": "c", empty: {} },
    ...{ "to-folder": { a: "c" }, "to-file": "c", gone: null, "blocked/a": "c" },
  });
  return made;
}

test("a merge that is killed at any step runs again to the same files and conflicts", async () => {
  const program = buildProgram();
  const parent = {
    ...{ edited: "c", both: "p", link: "->b", tool: "+x 0", new: { deep: { a: "c" } }, empty: {} },
    ...{ "to-folder": { a: "c" }, "to-file": "c", blocked: "p" },
  };
  let step = 0;
  for (let wasKilled = true; wasKilled; ) {
    const { source, place, back, conflicts } = await diverged();
    wasKilled = killedAt(++step, program, "handBack", place);
    expect(read(source).edited, `step ${step}`).toBeOneOf(["0", "c"]);

    const inConflict = Object.entries(await back()).filter(([, each]) => each === "conflict");
    expect([read(source), conflicts(), inConflict.map(([file]) => file)], `step ${step}`).toEqual([
      parent,
      { both: "c", blocked: { a: "c" } },
      ["blocked/a", "both"],
    ]);
  }
  expect(step).toBeGreaterThan(50);
});

test("a copy's removal that is killed at any step is finished later, and is never read as removals", async () => {
  const program = buildProgram();
  let step = 0;
  for (let wasKilled = true; wasKilled; ) {
    const { source, work, place, back } = await spawned({ a: "0", sub: { b: "0" } });
    write(source, { a: "p" });
    write(work, { a: "c" });
    await back();
    wasKilled = killedAt(++step, program, "retireCopy", place);

    await mergeBack(place, NEVER);
    await discardCopy(place);
    expect(read(source), `step ${step}`).toEqual({ a: "p", sub: { b: "0" } });
    expect(read(place.folder), `step ${step}`).toEqual({ conflicts: { a: "c" }, work: `->${source}` });
  }
  expect(step).toBeGreaterThan(10);
});

test("for a user who is not root, what is closed is an error that names it, and never a removal", () => {
  const program = buildProgram();
  const { root, source, work, place } = parentDirectory({ closed: { a: "0" }, fixed: { a: "0" }, open: "0" });
  const user = process.getuid?.() === 0 ? ["65534"] : [];
  const act = (action: string) => {
    for (const id of user) execFileSync("chown", ["-R", id, root]);
    return JSON.parse(
      String(execFileSync(process.execPath, [program, action, JSON.stringify(place), ...user])),
    );
  };
  const chmod = (folder: string, name: string, mode: number) => fs.chmodSync(path.join(folder, name), mode);

  chmod(source, "open", 0);
  expect(act("makeCopy")).toMatch(/"open": permission denied.*"shared"/);
  chmod(source, "open", 0o444);
  expect(act("makeCopy")).toMatchObject({ files: 3 });

  write(work, { "fixed/a": "c", open: "c" });
  chmod(work, "closed", 0);
  expect(act("handBack")).toMatchObject({
    paths: [],
    error: expect.stringMatching(/"closed\/": permission/),
  });
  chmod(work, "closed", 0o500);
  chmod(source, "fixed", 0o500);
  expect(act("handBack")).toMatchObject({
    paths: ["open"],
    error: 'not merged: "fixed/a": permission denied',
  });
  chmod(source, "fixed", 0o700);
  expect(act("handBack")).toMatchObject({ paths: ["fixed/a", "open"], error: null });

  expect(act("retireCopy")).toBeNull();
  expect(fs.readdirSync(place.folder)).toEqual(["work"]);
  expect(read(source)).toEqual({ closed: { a: "0" }, fixed: { a: "c" }, open: "c" });
});

test("over 100,000 files are refused before any is copied", async () => {
  const { source, place, copy } = parentDirectory({ one: "" });
  for (let folder = 0; folder < 100; folder++) {
    write(source, { [`${folder}/0`]: "" });
    for (let file = 1; file < 1000; file++)
      fs.linkSync(`${source}/${folder}/0`, `${source}/${folder}/${file}`);
  }
  await expect(copy()).rejects.toThrow(/over 100,000 files.*"shared"/);
  expect(fs.existsSync(place.folder)).toBe(false);
});
