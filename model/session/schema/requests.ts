// Requests to the model: their replies, their failures, and what is tried after one.

import * as z from "zod";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { PromptCount, Usage } from "../../common/usage.ts";
import { Bill } from "../../limits/budget.ts";
import { OptionalPart, RejectedPart } from "../../turn/omission.ts";
import { Finish, ReplyDefect } from "../../turn/reply.ts";
import { AttemptFailure, FailureKind } from "../../turn/retry.ts";
import { Guards } from "../../turn/stream-guard.ts";
import {
  Id,
  Intent,
  JobSummary,
  ofTurn,
  RequestDigest,
  StoredCallPart,
  StoredTextPart,
  StoredThinkingPart,
  TextRef,
} from "./facts.ts";
import { slot, type Topic } from "./topic.ts";

const ReplyPart = z.discriminatedUnion("type", [
  StoredTextPart,
  StoredThinkingPart,
  StoredCallPart.extend({ intent: Intent }),
]);

/** Whether a reply's text meets the output schema. `json` is the text without its code fence. */
const Conformity = z.discriminatedUnion("conforms", [
  z.strictObject({ conforms: z.literal(true), json: TextRef }),
  z.strictObject({ conforms: z.literal(false), problems: TextRef }),
]);

export const requestCost = {
  usage: Usage,
  /** Present under a budget, and where the model has a price. */
  bill: Bill.optional(),
  /** The engine's own estimate of the request, under compaction. */
  contextTokens: Count.optional(),
};

/** The window that the provider named when it refused a request as too long. */
export const ofOverflow = { statedWindow: Count.optional() };

export const REQUESTS_TOPIC = {
  rules: {
    reply: ["turn", "Judges whether a reply is a request for tools, an answer, or neither."],
    retry: ["turn", "Decides whether a failed request to the model is sent again, and when."],
    usage: ["common", "Counts tokens, and notices when a server seems to have cut the prompt."],
    answer: ["turn", "Sends back an answer that breaks the output schema, a bounded number of times."],
    fallback: ["turn", "Hands the run to the next listed model when a provider stays down."],
    omission: [
      "turn",
      "Sends a refused request once more, without the thinking, images or summaries that were blamed.",
    ],
  },
  settings: { retryDeadlineMs: Millis, ...Guards.shape },
  config: {
    fallbacks: z.array(z.string()).optional(),
    /**
     * With it, notes on jobs stay in the conversation, a refusal's calls do not run, the retry deadline starts at
     * the first failure, and a token count that stops growing gets a warning.
     */
    requestRules: z.literal(2).optional(),
    /** For each model that the price list lacks, the listed one whose price and window are assumed. */
    standIns: z.record(z.string(), z.string()).optional(),
  },
  state: {
    /** Answers in a row that broke the output schema. */
    corrections: slot(Count, 0),
    /** How many of the fallback models this run has gone through. */
    fallback: slot(Count, 0),
    /** The parts that have been left out of requests since the last reply. */
    omitted: slot(z.array(OptionalPart), []),
    /** The jobs in the last note, as model/calls/jobs-note.ts marks them. */
    notedJobs: slot(z.array(z.string()).nullable(), []),
    /** The request at which the provider's count of the prompt last changed. */
    counted: slot(PromptCount.nullable(), null),
  },
  inputs: {
    reply: {
      id: Id,
      parts: z.array(ReplyPart),
      blank: z.boolean(),
      cutCalls: Count.optional(),
      callAsText: z.literal(true).optional(),
      finish: Finish,
      /** The provider's explanation of the finish. */
      explanation: TextRef.optional(),
      ...requestCost,
      request: RequestDigest,
      /** The size of the texts in the request, which is what the provider counts as tokens. */
      promptBytes: z.int().min(0),
      conformity: Conformity.optional(),
    },
    failure: {
      failure: AttemptFailure,
      status: z.int().nullable(),
      error: TextRef,
      blame: RejectedPart.optional(),
      ...requestCost,
      ...ofOverflow,
      request: RequestDigest,
    },
  },
  events: {
    "input.reminder": { reason: z.enum([...ReplyDefect.options, "refusal"]), detail: TextRef.optional() },
    "input.correction": { problems: TextRef },
    "output.message.started": {
      ...ofTurn,
      attempt: PositiveCount,
      /** The events whose pending messages this request delivers. */
      delivered: z.array(Count),
      running_jobs: z.array(JobSummary),
      /** A note of those jobs joins the conversation, after the messages. */
      jobs_note: z.literal(true).optional(),
      /** Present while it is one of the fallback models. */
      model: z.string().optional(),
    },
    "output.message.completed": {
      ...ofTurn,
      message: z.strictObject({
        id: Id,
        role: z.literal("agent"),
        content: z.array(z.discriminatedUnion("type", [StoredTextPart, StoredThinkingPart, StoredCallPart])),
      }),
      model: z.string(),
      finish: Finish,
      /** How many of the reply's calls are not run, and are left out of the message. */
      dropped_calls: PositiveCount.optional(),
      usage: Usage,
      request: RequestDigest,
      duration_ms: Millis,
    },
    "output.message.discarded": {
      ...ofTurn,
      cause: z.enum([...FailureKind.options, "interrupted"]),
      status: z.int().optional(),
      error: TextRef.optional(),
      usage: Usage.optional(),
      request: RequestDigest.optional(),
    },
    "provider.retrying": { ...ofTurn, cause: FailureKind, attempt: PositiveCount, wait_ms: Millis },
    "provider.warning": {
      ...ofTurn,
      kind: z.enum(["prompt_shortfall", "count_stuck"]),
      estimated_tokens: Count,
      reported_tokens: Count,
    },
    "provider.unlisted": { ...ofTurn, model: z.string(), stand_in: z.string() },
    "provider.fallback": { ...ofTurn, from: z.string(), to: z.string(), cause: FailureKind },
    "context.omitted": { ...ofTurn, part: OptionalPart },
  },
} satisfies Topic;
