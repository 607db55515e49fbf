// Who made the changes that a checkpoint found. It sees only that files differ, so it goes by what could write
// since the checkpoint before.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const Writers = z.strictObject({
  /** The session's calls, and its jobs, hand-backs included. */
  calls: Count,
  jobs: Count,
  /** Whether the project's tests ran. */
  tests: z.boolean(),
  /** Whether a process that an earlier command left in the background was alive. */
  background: z.boolean(),
  /** The calls of other sessions that work in the same directory. */
  others: Count,
});
export type Writers = z.infer<typeof Writers>;

/** "overlap" says that the record cannot tell which. */
export const Author = z.enum(["call", "job", "tests", "overlap", "outside"]);
export type Author = z.infer<typeof Author>;

export function authorOf(writers: Writers): Author {
  const own = writers.calls + writers.jobs + (writers.tests ? 1 : 0);
  if (writers.background) return "overlap";
  if (own === 0) return "outside";
  if (own > 1 || writers.others > 0) return "overlap";
  if (writers.tests) return "tests";
  return writers.calls === 1 ? "call" : "job";
}
