import { Count } from "../../model/common/count.ts";
import { editsCollide, LineRange } from "../../model/subagents/line-merge.ts";
import { law } from "../law.ts";

const twoEdits = { one: LineRange, other: LineRange };

/** Whether the edit replaces, or borders on, the gap just before this line. */
function reaches({ first, count }: LineRange, line: number): boolean {
  return first <= line && line - first <= count;
}

export const edits_of_one_place_collide = law({
  says: "two edits that share a line, or even a gap between lines, are never both applied",
  forAll: { ...twoEdits, line: Count },
  given: ({ one, other, line }) => reaches(one, line) && reaches(other, line),
  holds: ({ one, other }) => editsCollide(one, other),
});

export const one_unchanged_line_separates_edits = law({
  says: "two edits with an unchanged line between them are no conflict, whichever side made which",
  forAll: { ...twoEdits, line: Count },
  given: ({ one, other, line }) => line - one.first >= one.count && line < other.first,
  holds: ({ one, other }) => !editsCollide(one, other) && !editsCollide(other, one),
});
