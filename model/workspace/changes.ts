// What became of one path between two snapshots. Content and mode decide. File times are used only
// where a snapshot hit its limits and has nothing better.
import * as z from "zod";

export const Difference = z.strictObject({
  /** "unseen" if the first snapshot ended before it came to the path. */
  before: z.enum(["present", "absent", "unseen"]),
  after: z.enum(["present", "absent"]),
  /** Its kind, its mode and its size. */
  sameShape: z.boolean(),
  content: z.enum(["same", "different", "unread"]),
  /** What the file's own times say has happened since the first snapshot. */
  clock: z.enum(["untouched", "written", "created"]),
  /** The snapshot looked at this very path and found nothing, whatever else it missed. */
  gone: z.boolean().optional(),
});
export type Difference = z.infer<typeof Difference>;

export const Change = z.enum(["added", "modified", "deleted"]);
export type Change = z.infer<typeof Change>;

export function changeOf(path: Difference, partial: boolean): Change | null {
  if (path.after === "absent")
    return path.before === "present" && (!partial || path.gone === true) ? "deleted" : null;
  if (path.before === "absent") return "added";
  if (path.before === "unseen") {
    if (path.clock === "untouched") return null;
    return path.clock === "created" ? "added" : "modified";
  }
  if (!path.sameShape || path.content === "different") return "modified";
  return path.content === "unread" && path.clock !== "untouched" ? "modified" : null;
}
