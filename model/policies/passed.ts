// `passed`: the latest call of a kind has ended in success, and nothing else has changed a file since it started.
import * as z from "zod";
import type { Truth } from "./truth.ts";

/** "uncertain" means that files may have changed since it started. */
export const PassStatus = z.enum([
  "never_ran",
  "running",
  "running_uncertain",
  "passed",
  "failed",
  "files_changed",
  "uncertain",
]);
export type PassStatus = z.infer<typeof PassStatus>;

/** The first is about such a call, and the next two about the latest. A change is one that anything else made. */
export const PassEvent = z.enum(["started", "succeeded", "failed", "changed", "may_have_changed"]);
export type PassEvent = z.infer<typeof PassEvent>;

export function passStep(status: PassStatus, event: PassEvent): PassStatus {
  if (event === "started") return "running";
  if (status === "never_ran" || status === "failed" || status === "files_changed") return status;
  if (event === "changed") return "files_changed";
  if (status === "passed" || status === "uncertain")
    return event === "may_have_changed" ? "uncertain" : status;
  if (event === "may_have_changed") return "running_uncertain";
  if (event === "failed") return "failed";
  return status === "running" ? "passed" : "uncertain";
}

export function hasPassed(status: PassStatus): Truth {
  if (status === "uncertain") return "unknown";
  return status === "passed" ? "yes" : "no";
}
