// For each lock named on stdin: takes it, and proves by an exclusive file that no one else is inside.
import { rmSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { withLock } from "../../../engine/features/python/setup/lock.ts";

const holdMs = Number(process.argv[2]);

for await (const lock of createInterface({ input: process.stdin })) {
  await withLock(lock, { limitMs: 30_000, signal: new AbortController().signal }, async () => {
    writeFileSync(`${lock}-inside`, "", { flag: "wx" });
    await sleep(holdMs);
    rmSync(`${lock}-inside`);
  });
  console.log("done");
}
