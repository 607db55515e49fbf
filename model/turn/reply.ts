// What a complete reply from the model amounts to.
import * as z from "zod";
import { Count } from "../common/count.ts";

/**
 * Why the provider says that the reply ended. A stop to call tools is an ordinary "stop". With "bad_call", the
 * server could not parse the model's call. "unknown" is any reason that the engine does not know.
 */
export const Finish = z.enum(["stop", "length", "refusal", "bad_call", "unknown"]);
export type Finish = z.infer<typeof Finish>;

export const ReplyFacts = z.strictObject({
  calls: Count,
  /** How many of the calls have truncated arguments. */
  cutCalls: Count,
  blank: z.boolean(),
  /** Its text is a tool call in the model's own markup, which the server passed on unparsed. */
  callAsText: z.boolean(),
  finish: Finish,
});
export type ReplyFacts = z.infer<typeof ReplyFacts>;

export const ReplyDefect = z.enum(["blank_reply", "cut_reply", "unfinished_reply", "malformed_call"]);
export type ReplyDefect = z.infer<typeof ReplyDefect>;

/** How many defective replies in a row get a reminder before the turn fails. */
export const MAX_REMINDERS = 2;

export type ReplyVerdict =
  | { kind: "calls" }
  /** No call can run. Their results say so, and count as a reminder. */
  | { kind: "cut_calls" }
  | { kind: "answer" }
  | { kind: "remind"; reason: ReplyDefect }
  | { kind: "fail"; reason: ReplyDefect | "refusal" };

function defectOf(reply: ReplyFacts): ReplyDefect | null {
  if (reply.finish === "bad_call") return "malformed_call";
  // Servers disagree on the finish reason of a reply with calls, so the calls decide.
  if (reply.calls > 0) return reply.cutCalls < reply.calls ? null : "cut_reply";
  if (reply.finish === "length") return "cut_reply";
  if (reply.finish === "unknown") return "unfinished_reply";
  if (reply.blank) return "blank_reply";
  return reply.callAsText ? "malformed_call" : null;
}

export function judgeReply(reply: ReplyFacts, reminders: number): ReplyVerdict {
  if (reply.finish === "refusal") return { kind: "fail", reason: "refusal" };
  const reason = defectOf(reply);
  if (reason === null) return reply.calls > 0 ? { kind: "calls" } : { kind: "answer" };
  if (reminders >= MAX_REMINDERS) return { kind: "fail", reason };
  return reason === "cut_reply" && reply.calls > 0 ? { kind: "cut_calls" } : { kind: "remind", reason };
}
