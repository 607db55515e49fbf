import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  HardLinkFacts,
  matchVerdict,
  mustBreakLinks,
  needsRecheck,
  OverwriteFacts,
  overwriteVerdict,
} from "../../model/workspace/edit.ts";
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
    overwriteVerdict(facts) === "allowed" ||
    (overwriteVerdict(facts) === "unseen" && facts.replacesShared && facts.onDisk !== null),
});

const Action = z.enum(["write", "edit"]);

export const late_change_is_not_overwritten = law({
  says: "if a change to the file after its check would have made a write stale, the file is checked again as it is replaced, and so is every edit",
  forAll: { action: Action, facts: OverwriteFacts, later: z.string() },
  given: ({ action, facts, later }) =>
    action === "edit" || overwriteVerdict({ ...facts, onDisk: later }) === "stale",
  holds: ({ action, facts }) => needsRecheck(action, facts),
});

export const busy_file_can_be_replaced = law({
  says: "a session that has never seen a file can replace it even while another process keeps writing to it",
  restates: true,
  forAll: { facts: OverwriteFacts },
  given: ({ facts }) => facts.named === null && facts.lastSeen === null,
  holds: ({ facts }) => !needsRecheck("write", facts),
});

export const edit_never_guesses_a_match = law({
  says: "an edit is never applied if its old text is missing, or occurs more than once without replace_all",
  restates: true,
  forAll: { matches: Count, replaceAll: z.boolean() },
  given: ({ matches, replaceAll }) => matchVerdict(matches, replaceAll) === "apply",
  holds: ({ matches, replaceAll }) => matches >= 1 && (replaceAll || matches < 2),
});

export const edit_refusal_can_be_fixed = law({
  says: "an edit is refused as missing only if its old text is, and an ambiguous one is applied once it matches once or sets replace_all",
  forAll: { matches: Count, replaceAll: z.boolean() },
  holds: ({ matches, replaceAll }) => {
    const verdict = matchVerdict(matches, replaceAll);
    if (verdict === "apply" || verdict === "no_match") return (verdict === "no_match") === (matches === 0);
    return (
      verdict === "ambiguous" &&
      matchVerdict(matches, true) === "apply" &&
      matchVerdict(1, replaceAll) === "apply"
    );
  },
});

export const write_changes_no_forbidden_link = law({
  says: "a write reaches a file's other hard links only if every one of them was found where the session may write",
  restates: true,
  forAll: { facts: HardLinkFacts },
  given: ({ facts }) => facts.links >= 2 && !mustBreakLinks(facts),
  holds: ({ facts }) => facts.writable >= facts.links,
});

export const writable_links_stay_linked = law({
  says: "a write breaks no hard link if the file has one name, or all of its names may be written",
  restates: true,
  forAll: { facts: HardLinkFacts },
  given: ({ facts }) => facts.links <= 1 || facts.writable === facts.links,
  holds: ({ facts }) => !mustBreakLinks(facts),
});
