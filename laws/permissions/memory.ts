import * as z from "zod";
import { Count, MAX_COUNT } from "../../model/common/count.ts";
import { WriteFacts, writeVerdict } from "../../model/permissions/memory.ts";
import { invariant, law, machine } from "../law.ts";

const MIB = 1_048_576;

export const memory_loses_no_edit = law({
  says: "a write is not stored over content that its writer has not seen, over a folder, or in an archived memory",
  restates: true,
  forAll: { facts: WriteFacts },
  given: ({ facts }) => writeVerdict(facts) === "stored",
  holds: ({ facts }) => !facts.isStale && !facts.clashes && !facts.isArchived,
});

export const memory_stays_in_bounds = law({
  says: "after a write, its file has at most 4 MiB, and its memory at most 64 MiB in 10,000 files and folders",
  restates: true,
  forAll: { facts: WriteFacts },
  given: ({ facts }) => writeVerdict(facts) === "stored",
  holds: ({ facts }) =>
    facts.fileBytes <= 4 * MIB && facts.bytesAfter <= 64 * MIB && facts.entriesAfter <= 10_000,
});

export const memory_refuses_for_a_true_cause = law({
  says: "a memory refuses a write only for a cause that holds",
  restates: true,
  forAll: { facts: WriteFacts },
  holds: ({ facts }) => {
    const verdict = writeVerdict(facts);
    return (
      verdict === "stored" ||
      (verdict === "archived" && facts.isArchived) ||
      (verdict === "clash" && facts.clashes) ||
      (verdict === "stale" && facts.isStale) ||
      (verdict === "too_large" && facts.fileBytes > 4 * MIB) ||
      (verdict === "full" && (facts.bytesAfter > 64 * MIB || facts.entriesAfter > 10_000))
    );
  },
});

/** A file in a memory, and writers that each name the version which they last saw. */
const file = machine({
  setting: z.null(),
  state: z.strictObject({ version: Count, replaced: Count.nullable() }),
  event: z.strictObject({ seen: Count, facts: WriteFacts }),
  initial: () => ({ version: 0, replaced: null }),
  step: (_, state, { seen, facts }) => {
    const isStored = writeVerdict({ ...facts, isStale: seen !== state.version }) === "stored";
    return { state: isStored ? { version: state.version + 1, replaced: seen } : state };
  },
});

export const racing_writers_lose_no_update = invariant(file, {
  says: "however sessions race to write a memory's file, each version is written by one that saw the version before it",
  given: ({ state }) => state.version < MAX_COUNT,
  holds: ({ state: { version, replaced } }) => (replaced ?? -1) === version - 1,
});
