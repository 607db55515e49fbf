// A rerun plays a session's recorded replies against the real tools. These rules say which calls run again, and what
// counts as a difference.
import * as z from "zod";

export const RerunTool = z.enum([
  /** Its effects stay in the directory and the sandbox. */
  "confined",
  /** It runs on the host: web_fetch, an MCP server's tool, or a user's. */
  "external",
  /** It needs what only the recorded session had: its client, memories, history, budget, or the tool's code. */
  "unavailable",
]);
export type RerunTool = z.infer<typeof RerunTool>;

export const RerunCall = z.strictObject({
  tool: RerunTool,
  /** The recorded call was cancelled or lost before it had ended or become a job. */
  wasCut: z.boolean(),
  isLive: z.boolean(),
});
export type RerunCall = z.infer<typeof RerunCall>;

/** A call that does not run again gives its recorded result. */
export function runsAgain({ tool, wasCut, isLive }: RerunCall): boolean {
  return !wasCut && (tool === "confined" || (tool === "external" && isLive));
}

/** How a call ended, or the job that it became. With "cut", it was stopped or lost, and has no result of its own. */
export const Outcome = z.strictObject({
  status: z.enum(["finished", "failed", "refused", "cut", "asks"]),
  exitCode: z.int().nullable(),
});
export type Outcome = z.infer<typeof Outcome>;

export const Likeness = z.enum(["same", "different", "unknown"]);
export type Likeness = z.infer<typeof Likeness>;

export const OutcomePair = z.strictObject({
  recorded: Outcome,
  rerun: Outcome,
  changes: Likeness,
  output: Likeness,
  isStrict: z.boolean(),
});
export type OutcomePair = z.infer<typeof OutcomePair>;

export type OutcomeDifference = "approval" | "status" | "exit_code" | "changes" | "output";

export function outcomeDifference(pair: OutcomePair): OutcomeDifference | null {
  const { recorded, rerun } = pair;
  if (rerun.status === "asks") return "approval";
  if (recorded.status === "cut") return rerun.status === "refused" ? "status" : null;
  if (recorded.status !== rerun.status) return "status";
  if (recorded.exitCode !== rerun.exitCode) return "exit_code";
  if (pair.changes === "different") return "changes";
  return pair.isStrict && pair.output === "different" ? "output" : null;
}
