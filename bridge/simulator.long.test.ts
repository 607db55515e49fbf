import { expect, test } from "vitest";
import { crashAtRandom, simulate } from "./simulator/simulate.ts";

const SEEDS = [1, 2, 3, 4];

test("a session survives a crash before and after every commit and every effect's start", async () => {
  const crashes = new Set<string>();
  for (const seed of SEEDS) for (const point of (await simulate(seed)).crashes) crashes.add(point);

  const kinds = ["commit", "request", "abort", "run", "TERM", "KILL", "tree", "tests"];
  const wanted = kinds.flatMap((kind) => [`before ${kind}`, `after ${kind}`]);
  expect(wanted.filter((point) => !crashes.has(point))).toEqual([]);
});

test("sessions survive crashes at random points, in a sample of the long simulation's seeds", async () => {
  let crashes = 0;
  for (let seed = 1; seed <= 40; seed++) crashes += (await crashAtRandom(seed)).crashes.length;
  expect(crashes).toBeGreaterThan(1000);
});
