// When a call of a batch starts. Calls that only read run in parallel; any other runs alone, in order.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const MAX_PARALLEL_CALLS = 16;
export const MAX_JOBS = 64;

export const BatchPosition = z.strictObject({
  readOnly: z.boolean(),
  /** The unsettled calls before it that only read, and those that may write. */
  readersAhead: Count,
  writersAhead: Count,
  /** Whether it could become a job. `jobs` counts the jobs, and the running calls that could become one. */
  detaches: z.boolean(),
  jobs: Count,
});
export type BatchPosition = z.infer<typeof BatchPosition>;

export function hasRoomForJob(jobs: number): boolean {
  return jobs < MAX_JOBS;
}

export function batchVerdict(position: BatchPosition): "start" | "hold" | "busy" {
  const readersAllowed = position.readOnly ? MAX_PARALLEL_CALLS - 1 : 0;
  if (position.writersAhead > 0 || position.readersAhead > readersAllowed) return "hold";
  return position.detaches && !hasRoomForJob(position.jobs) ? "busy" : "start";
}
