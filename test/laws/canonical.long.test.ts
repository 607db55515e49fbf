import { expect, test } from "vitest";
import { WORLDS } from "../../laws/session/worlds/worlds.ts";
import { compareMerged } from "./merging.ts";

test.each(WORLDS)("merged states of the world $name have the same futures", (world) => {
  const { pairs, difference } = compareMerged(world, world.name.startsWith("most_") ? 100 : 500);
  expect(difference).toBeNull();
  expect(pairs).toBeGreaterThan(0);
});
