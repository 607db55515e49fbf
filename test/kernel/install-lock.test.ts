import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { withLock } from "../../engine/features/python/setup/lock.ts";
import { follow, scratchFolder, until } from "../support/project.ts";

const GONE = spawnSync("true").pid;

function place() {
  const folder = scratchFolder();
  const lock = path.join(folder, "setup.lock");
  const take = (limitMs = 0, signal = new AbortController().signal) =>
    withLock(lock, { limitMs, signal }, async () => "taken");
  return { folder, lock, take, files: () => fs.readdirSync(folder).sort() };
}

function contenders(count: number, holdMs: number) {
  const outfile = path.join(scratchFolder(), "contender.mjs");
  const entryPoints = [path.join(import.meta.dirname, "install-support/contender.ts")];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
  return Array.from({ length: count }, () => follow(spawn(process.execPath, [outfile, `${holdMs}`])));
}

test("processes that all find one lock stale take it one at a time, and leave nothing", async () => {
  const { lock, files } = place();
  const all = contenders(3, 2);
  for (let round = 1; round <= 10; round++) {
    fs.writeFileSync(lock, `${GONE}\n`);
    for (const { child } of all) child.stdin.write(`${lock}\n`);
    await until("each has had the lock", () =>
      all.every(({ seen }) => seen.stderr || seen.stdout === "done\n".repeat(round)),
    );
    expect(all.map(({ seen }) => seen.stderr).join("")).toBe("");
    expect(files()).toEqual([]);
  }
});

test("a live holder is waited for, within a bound and a signal, and one killed by -9 is not", async () => {
  const { lock, take, files } = place();
  const [holder] = contenders(1, 60_000);
  holder?.child.stdin.write(`${lock}\n`);
  await until("it holds the lock", () => files().includes("setup.lock-inside"));

  await expect(take(50)).rejects.toThrow(/another process held .*setup\.lock/);
  await expect(take(60_000, AbortSignal.timeout(20))).rejects.toMatchObject({ name: "TimeoutError" });
  expect(files()).toEqual(["setup.lock", "setup.lock-inside"]);

  const waiting = take(30_000);
  holder?.child.kill("SIGKILL");
  expect(await waiting).toBe("taken");
  expect(files()).toEqual(["setup.lock-inside"]);
});

test("a stale lock is left to another process that has claimed it", async () => {
  const { lock, take, files } = place();
  const claim = `${lock}.stale-${process.ppid}-${randomUUID()}`;
  fs.writeFileSync(lock, `${GONE}\n`);
  fs.writeFileSync(claim, "");
  await expect(take()).rejects.toThrow(/another process/);
  expect(files()).toEqual(["setup.lock", path.basename(claim)]);
  fs.rmSync(claim);
  expect(await take()).toBe("taken");
});

test.each([
  ["names no one and is 20 s old", "", 20, false],
  ["names no one and is 31 s old", "12 monkeys", 31, true],
  ["names process 0 and is old", "0", 31, true],
  ["names no one and is dated in the future", "", -3600, false],
  ["is a live process's, and a day old", `${process.ppid}`, 86_400, false],
  ["is an earlier process's that had this id", `${process.pid}.0`, 0, true],
])("a lock that %s", async (_, text, ageSeconds, isStale) => {
  const { lock, take, files } = place();
  const time = Date.now() / 1000 - ageSeconds;
  fs.writeFileSync(lock, text);
  fs.utimesSync(lock, time, time);
  expect(await take().catch(() => "refused")).toBe(isStale ? "taken" : "refused");
  expect(files()).toEqual(isStale ? [] : ["setup.lock"]);
});

test("the sweep removes what dead processes left, and nothing else", async () => {
  const { folder, take, files } = place();
  const leftBy = (owner: unknown) =>
    ["candidate", "stale"].map((kind) => `setup.lock.${kind}-${owner}-${randomUUID()}`);
  const kept = [...leftBy(process.ppid), ...leftBy("nobody"), `other.lock.stale-${GONE}-${randomUUID()}`];
  for (const name of [...kept, ...leftBy(GONE)]) fs.writeFileSync(path.join(folder, name), "");
  await take();
  expect(files()).toEqual(kept.sort());
});
