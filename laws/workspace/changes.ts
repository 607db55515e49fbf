import * as z from "zod";
import { changeOf, Difference } from "../../model/workspace/changes.ts";
import { law } from "../law.ts";

const anyPath = { path: Difference, partial: z.boolean() };

export const change_comes_from_content = law({
  says: "a file that both snapshots have read is modified exactly when its content or its shape differs, whatever its times say",
  restates: true,
  forAll: anyPath,
  given: ({ path }) => path.before === "present" && path.after === "present" && path.content !== "unread",
  holds: ({ path, partial }) =>
    changeOf(path, partial) === (path.sameShape && path.content === "same" ? null : "modified"),
});

export const partial_reading_claims_no_deletion = law({
  says: "a path is deleted exactly when it was seen before and is known to be gone: a partial snapshot claims no deletion where it did not look",
  restates: true,
  forAll: anyPath,
  holds: ({ path, partial }) => {
    const change = changeOf(path, partial);
    if (path.after === "present") return change !== "deleted";
    const mayBeMissed = partial && path.gone !== true;
    return change === (mayBeMissed || path.before !== "present" ? null : "deleted");
  },
});

export const new_path_is_added = law({
  says: "a path that was not there and is now has been added, whatever its times say",
  restates: true,
  forAll: anyPath,
  given: ({ path }) => path.before === "absent" && path.after === "present",
  holds: ({ path, partial }) => changeOf(path, partial) === "added",
});

export const clock_decides_only_what_was_not_read = law({
  says: "a file that a bound left unseen or unread has changed if its times say so, or if it was seen and its shape differs",
  restates: true,
  forAll: anyPath,
  given: ({ path }) =>
    path.after === "present" &&
    (path.before === "unseen" || (path.before === "present" && path.content === "unread")),
  holds: ({ path, partial }) => {
    const change = changeOf(path, partial);
    if (path.before === "unseen")
      return change === { untouched: null, written: "modified", created: "added" }[path.clock];
    return change === (path.sameShape && path.clock === "untouched" ? null : "modified");
  },
});
