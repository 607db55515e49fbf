import * as z from "zod";
import { notedAfterCompaction, noteIsDue } from "../../model/calls/jobs-note.ts";
import { law } from "../law.ts";

/** Which of three jobs are running. The rule only compares their marks, so these stand for any. */
const Jobs = z.strictObject({ a: z.boolean(), b: z.boolean(), c: z.boolean() });
type Jobs = z.infer<typeof Jobs>;

const marksOf = ({ a, b, c }: Jobs): string[] => [
  ...(a ? ["a"] : []),
  ...(b ? ["b"] : []),
  ...(c ? ["c"] : []),
];

export const note_follows_each_change = law({
  says: "a request gains a note exactly when the running jobs are not those of the last note",
  forAll: { noted: Jobs, running: Jobs },
  holds: ({ noted, running }) =>
    noteIsDue(marksOf(noted), marksOf(running)) ===
    (noted.a !== running.a || noted.b !== running.b || noted.c !== running.c),
});

export const note_survives_compaction = law({
  says: "after one compaction or several, the note is given again, unless no job runs and none was noted",
  forAll: { noted: Jobs, running: Jobs, twice: z.boolean() },
  holds: ({ noted, running, twice }) => {
    const once = notedAfterCompaction(marksOf(noted));
    const isDue = noteIsDue(twice ? notedAfterCompaction(once) : once, marksOf(running));
    return isDue === (noted.a || noted.b || noted.c || running.a || running.b || running.c);
  },
});
