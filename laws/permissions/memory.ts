import { WriteFacts, writeVerdict } from "../../model/permissions/memory.ts";
import { law } from "../law.ts";

const MIB = 1_048_576;

export const memory_loses_no_edit = law({
  says: "a write is not stored over content that its writer has not seen, over a folder, or in an archived memory",
  forAll: { facts: WriteFacts },
  given: ({ facts }) => writeVerdict(facts) === "stored",
  holds: ({ facts }) => !facts.isStale && !facts.clashes && !facts.isArchived,
});

export const memory_stays_in_bounds = law({
  says: "after a write, its file has at most 4 MiB, and its memory at most 64 MiB in 10,000 files and folders",
  forAll: { facts: WriteFacts },
  given: ({ facts }) => writeVerdict(facts) === "stored",
  holds: ({ facts }) =>
    facts.fileBytes <= 4 * MIB && facts.bytesAfter <= 64 * MIB && facts.entriesAfter <= 10_000,
});

export const memory_refuses_for_a_true_cause = law({
  says: "a memory refuses a write only for a cause that holds",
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
