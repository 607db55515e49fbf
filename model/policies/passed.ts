// `passed`: the latest call of a kind has ended in success, and nothing else has changed a file since it started.
import * as z from "zod";

export const PassStatus = z.enum(["never_ran", "running", "passed", "failed", "files_changed"]);
export type PassStatus = z.infer<typeof PassStatus>;

/** `started` and `ended` are about such a call, and `ended` only about the latest. `changed` is by anything else. */
export const PassEvent = z.enum(["started", "succeeded", "failed", "changed"]);
export type PassEvent = z.infer<typeof PassEvent>;

export function passStep(status: PassStatus, event: PassEvent): PassStatus {
  if (event === "started") return "running";
  if (event === "changed") return status === "never_ran" || status === "failed" ? status : "files_changed";
  if (status !== "running") return status;
  return event === "succeeded" ? "passed" : "failed";
}
