import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Scanner } from "../../engine/adapters/checkpoints/scanner.ts";
import { StatThread } from "../../engine/adapters/checkpoints/stat-thread.ts";
import { CheckpointStore } from "../../engine/adapters/checkpoints/store.ts";
import { listChanges } from "../../engine/features/checkpoints/differences.ts";
import { until } from "../support/project.ts";
import { place } from "../verify/support.ts";

test("each edit and deletion is found in a tree that two threads scan", async () => {
  const it = place();
  for (let file = 0; file < 6000; file++) it.write({ [`${file % 60}/${file}`]: "0" });
  const store = await CheckpointStore.open(it.home);
  const scanner = new Scanner(store, it, true);
  const stampOf = vi.spyOn(StatThread.prototype, "stampOf");
  onTestFinished(() => {
    stampOf.mockRestore();
    scanner.close();
    store.close();
  });
  const scan = async () => (await scanner.scan({ session: "s", known: [] })).digest;

  let [latest, round, roundsWithThread] = [await scan(), 0, 0];
  await until("the second thread has taken part five times", async () => {
    const [edited, gone] = [`9/${9 + 60 * round}`, `8/${8 + 60 * round++}`];
    it.write({ [edited]: "1" });
    fs.rmSync(it.at(gone));
    stampOf.mockClear();
    const from = latest;
    latest = await scan();
    expect(listChanges(store, from, latest).changes).toEqual([
      { path: gone, change: "deleted" },
      { path: edited, change: "modified" },
    ]);
    if (stampOf.mock.results.some(({ value }) => value !== null)) roundsWithThread++;
    return roundsWithThread === 5 || fs.readdirSync(it.at("8")).length === 0;
  });
  expect(await new Scanner(store, it, true).scan({ session: "s", known: [] })).toMatchObject({
    digest: latest,
  });
});
