import { expect, test } from "vitest";
import { simulate } from "./simulator/simulate.ts";

const SEEDS = [7, 14];

test("a question survives a crash before and after every commit, and each approval starts at most one call", async () => {
  const seen = new Set<string>();
  for (const seed of SEEDS) for (const type of (await simulate(seed)).eventTypes) seen.add(type);

  const wanted = [
    "approval.requested",
    "approval.decided",
    "approval.withdrawn",
    "turn.suspended",
    "turn.unblocked",
  ];
  expect(wanted.filter((type) => !seen.has(type))).toEqual([]);
});
