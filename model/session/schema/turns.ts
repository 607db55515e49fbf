// Turns, and the messages that start them.
import * as z from "zod";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { Id, Image, JobSummary, ofTurn, StoredTextPart, TextRef } from "./facts.ts";
import { EndDetails, StopReason } from "./reasons.ts";
import type { Topic } from "./topic.ts";

const images = z.array(Image).optional();

export const UserMessage = z.strictObject({ id: Id, text: TextRef, images });
export type UserMessage = z.infer<typeof UserMessage>;

const turnEnd = {
  ...ofTurn,
  iterations: Count,
  answer: z.array(TextRef),
  usage: Usage,
  spend: Spend.optional(),
  /** The part of `spend` of subagents that have yet to report. */
  unreported_spend: Spend.optional(),
  abandoned_jobs: z.array(JobSummary),
};
const earlyEnd = { ...turnEnd, ...EndDetails.shape };

export const TURNS_TOPIC = {
  rules: {
    turn: [
      "turn",
      "Says which step may follow which in a turn, which is all the work from a prompt to its answer.",
    ],
    "next-move": [
      "turn",
      "Chooses, when nothing is in flight, whether to ask the model, wait for jobs, answer or stop.",
    ],
    mail: ["calls", "Holds what the model has yet to be told until the next request."],
    stop: ["calls", "Stops work by asking first, and by force once a grace period has passed."],
  },
  settings: { maxRounds: PositiveCount, timeoutMs: Millis.nullable(), killGraceMs: Millis },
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
      images,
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
