// Turns, and the messages that start them.
import * as z from "zod";
import { Count, Millis } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { Id, JobSummary, ofTurn, StoredTextPart, TextRef } from "./facts.ts";
import { EndDetails, StopReason } from "./reasons.ts";
import type { Topic } from "./topic.ts";

export const UserMessage = z.strictObject({ id: Id, text: TextRef });
export type UserMessage = z.infer<typeof UserMessage>;

const turnEnd = {
  ...ofTurn,
  iterations: Count,
  answer: z.array(TextRef),
  usage: Usage,
  spend: Spend.optional(),
  abandoned_jobs: z.array(JobSummary),
};
const earlyEnd = { ...turnEnd, ...EndDetails.shape };

export const TURNS = {
  inputs: {
    /** With a turn id, the message starts a turn if none is open. */
    message: { message: UserMessage, turnId: Id.nullable() },
    resume: { turnId: Id },
    cancel: {},
    close: {},
    /** Stops the turn but not its jobs, ahead of a rewind. */
    halt: {},
  },
  events: {
    "input.message": {
      message: z.strictObject({ id: Id, role: z.literal("user"), content: z.array(StoredTextPart) }),
    },
    "input.refused": { id: Id, cause: z.enum(["too_much_mail", "too_many_jobs"]) },
    "turn.started": { ...ofTurn, input_message_id: Id },
    "turn.resumed": ofTurn,
    "turn.interrupted": ofTurn,
    "turn.waiting": { ...ofTurn, jobs: z.array(Id), wait_ms: Millis },
    "turn.stopping": { ...ofTurn, reason: StopReason, calls: z.array(Id) },
    "turn.killing": { ...ofTurn, calls: z.array(Id) },
    "turn.completed": turnEnd,
    "turn.failed": earlyEnd,
    "turn.limited": earlyEnd,
    "turn.cancelled": earlyEnd,
  },
} satisfies Topic;
