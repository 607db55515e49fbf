// What a complete reply from the model amounts to.
import * as z from "zod";
import { Count } from "./count.ts";

/** Why the provider says that the reply ended. A stop to call tools is an ordinary "stop". */
export const Finish = z.enum(["stop", "length", "refusal"]);
export type Finish = z.infer<typeof Finish>;

export const ReplyFacts = z.strictObject({ calls: Count, blank: z.boolean(), finish: Finish });
export type ReplyFacts = z.infer<typeof ReplyFacts>;

export const Stumble = z.enum(["blank_reply", "cut_reply"]);
export type Stumble = z.infer<typeof Stumble>;

/** How many blank or cut replies in a row get a reminder before the turn fails. */
export const MAX_REMINDERS = 2;

export type ReplyVerdict =
  | { kind: "calls" }
  | { kind: "answer" }
  | { kind: "remind"; reason: Stumble }
  | { kind: "fail"; reason: Stumble | "refusal" };

export function judgeReply(reply: ReplyFacts, reminders: number): ReplyVerdict {
  // Servers disagree on the finish reason of a reply with calls, so the calls decide.
  if (reply.calls > 0) return { kind: "calls" };
  if (reply.finish === "refusal") return { kind: "fail", reason: "refusal" };
  if (reply.finish === "stop" && !reply.blank) return { kind: "answer" };

  const reason: Stumble = reply.finish === "length" ? "cut_reply" : "blank_reply";
  return reminders < MAX_REMINDERS ? { kind: "remind", reason } : { kind: "fail", reason };
}
