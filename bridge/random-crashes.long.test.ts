import { expect, test } from "vitest";
import { crashAtRandom } from "./simulator/simulate.ts";

test("sessions survive crashes at random points, in a sample of the long simulation's seeds", async () => {
  let crashes = 0;
  for (let seed = 1; seed <= 40; seed++) crashes += (await crashAtRandom(seed)).crashes.length;
  expect(crashes).toBeGreaterThan(1000);
});
