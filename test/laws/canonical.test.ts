// States that the checker merges must have the same futures. canonical.long.test.ts tries many more, in every world.
import { expect, test } from "vitest";
import { WORLDS } from "../../laws/session/worlds/worlds.ts";
import { CanonicalForm } from "../../proofs/checker/canonical.ts";
import { compareMerged, worldNamed } from "./merging.ts";

test.each(["failures", "rewind_into_waits"])(
  "merged states of the world %s have the same futures",
  (name) => {
    const { pairs, difference } = compareMerged(worldNamed(name), 400);
    expect(difference).toBeNull();
    expect(pairs).toBeGreaterThan(100);
  },
);

test.each(["rounds", "fallback", "omitted"])("a form that forgot %s would be caught", (slot) => {
  class Forgetful extends CanonicalForm {
    override read(state: Parameters<CanonicalForm["read"]>[0]) {
      return super.read({ ...state, session: { ...state.session, [slot]: 0 } });
    }
  }
  const world = worldNamed("failures");
  expect(compareMerged(world, 400, new Forgetful(world)).difference).not.toBeNull();
});

test("the worlds have different names", () => {
  expect(new Set(WORLDS.map(({ name }) => name)).size).toBe(WORLDS.length);
});
