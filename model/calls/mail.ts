// The queue of pending messages, stored as `mail`: users' messages, reminders and the ends of jobs. It is
// delivered with the next request, so it never comes between a call and its result.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const MAX_MAIL = 1024;

export function hasRoomForMail(waiting: number): boolean {
  return waiting < MAX_MAIL;
}

export const JobOwner = z.enum(["model", "user"]);
export type JobOwner = z.infer<typeof JobOwner>;

export const JobEndFacts = z.strictObject({
  owner: JobOwner,
  /** A call of the jobs tool was waiting, and got the result. */
  taken: z.boolean(),
  /** The model cancelled it, or a rewind took it out of the conversation. */
  dismissed: z.boolean(),
  mailWaiting: Count,
});
export type JobEndFacts = z.infer<typeof JobEndFacts>;

/** The model's own jobs are bounded in number, so their ends always find room. */
export function endIsMailed(end: JobEndFacts): boolean {
  if (end.taken || end.dismissed) return false;
  return end.owner === "model" || hasRoomForMail(end.mailWaiting);
}
