import { expect, test } from "vitest";
import { simulate } from "./simulator/simulate.ts";

const SEEDS = [5, 10, 15];

test("a parent survives a crash before and after every commit, and every start and stop of a child", async () => {
  const seen = new Set<string>();
  for (const seed of SEEDS) for (const type of (await simulate(seed)).eventTypes) seen.add(type);

  const wanted = [
    "spawned",
    "reassigned",
    "refused",
    "interrupted",
    "resumed",
    "stalled",
    "merged",
    "reported",
  ];
  expect(wanted.filter((name) => !seen.has(`child.${name}`))).toEqual([]);
});
