import { OverwriteFacts, overwriteVerdict } from "../../model/workspace/edit.ts";
import { law } from "../law.ts";

export const named_hash_decides_an_edit = law({
  says: "an edit that names a hash is stale exactly when the file has another, whatever the session has seen",
  restates: true,
  forAll: { facts: OverwriteFacts },
  given: ({ facts }) => facts.named !== null,
  holds: ({ facts }) => overwriteVerdict(facts) === (facts.named !== facts.onDisk ? "stale" : "allowed"),
});

export const write_erases_no_later_change = law({
  says: "any other write or edit is stale exactly when the session has seen the file and it now holds something else",
  restates: true,
  forAll: { facts: OverwriteFacts },
  given: ({ facts }) => facts.named === null,
  holds: ({ facts }) =>
    (overwriteVerdict(facts) === "stale") ===
    (facts.lastSeen !== null && facts.onDisk !== null && facts.lastSeen !== facts.onDisk),
});

export const shared_file_is_read_before_it_is_replaced = law({
  says: "a memory's file is replaced only by a session that knows its present content",
  forAll: { facts: OverwriteFacts },
  given: ({ facts }) =>
    facts.replacesShared && facts.onDisk !== null && overwriteVerdict(facts) === "allowed",
  holds: ({ facts }) => facts.onDisk === facts.named || facts.onDisk === facts.lastSeen,
});

export const reading_a_file_unblocks_its_write = law({
  says: "a refusal is never final: once the session has seen what is there, it may write",
  forAll: { facts: OverwriteFacts },
  holds: ({ facts }) => overwriteVerdict({ ...facts, named: null, lastSeen: facts.onDisk }) === "allowed",
});

export const only_shared_files_must_be_read_first = law({
  says: "a session that has not seen a file may create it, edit it, or replace it outside a memory",
  restates: true,
  forAll: { facts: OverwriteFacts },
  given: ({ facts }) => facts.named === null && facts.lastSeen === null,
  holds: ({ facts }) =>
    overwriteVerdict(facts) === "allowed" || (facts.replacesShared && facts.onDisk !== null),
});
