// A user's policies: what they remember of the past, and their verdicts.
import * as z from "zod";
import { Count, PositiveCount } from "../../common/count.ts";
import { CallFacts, ReasonCode } from "../../policies/facts.ts";
import { PolicyMemory } from "../../policies/memory.ts";
import { PassStatus } from "../../policies/passed.ts";
import { PossibleMemories } from "../../policies/remembered.ts";
import { PolicyRules } from "../../policies/rules.ts";
import { Truth } from "../../policies/truth.ts";
import { Outcome } from "../../policies/verdict.ts";
import { Id, TextRef } from "./facts.ts";
import type { Topic } from "./topic.ts";

/** One for a whole tree of sessions. Each change raises `version`. */
export const PolicyPast = z.strictObject({ version: Count, memory: PolicyMemory });
export type PolicyPast = z.infer<typeof PolicyPast>;

/** For the policies that a stored session is given: what the model is told, and what their conditions make of its past. */
export const AddedPolicies = z.strictObject({ note: TextRef, memory: PolicyMemory });
export type AddedPolicies = z.infer<typeof AddedPolicies>;

/** What the functions of remembered conditions answered, in the order asked. A step that changed nothing is "same". */
export const UserAnswers = z.array(z.union([PossibleMemories, Truth, z.literal("same")]));
export type UserAnswers = z.infer<typeof UserAnswers>;

export const WatchedCall = z.strictObject({
  facts: CallFacts,
  /** What the conditions that count it said just before it started. */
  answered: z.record(z.string(), Truth),
});
export type WatchedCall = z.infer<typeof WatchedCall>;

const ConditionData = z.strictObject({
  condition: TextRef,
  holds: Truth,
  /** What it would have to be for the call to be allowed. */
  needed: z.boolean(),
  /** For `atLeast` and `happened`: how many calls may have matched, up to `of`. */
  count: Count.optional(),
  of: PositiveCount.optional(),
  /** For `passed`: how the latest such call stands, and why a later one did not count. */
  status: PassStatus.optional(),
  uncounted: ReasonCode.optional(),
});

/** What one policy said of a call, and on which facts. */
export const JudgementData = z.strictObject({
  law: z.string(),
  says: TextRef,
  verdict: Outcome,
  /** The atomic matches that hold, or of which the engine cannot tell. */
  matches: z.array(z.strictObject({ match: TextRef, cannot_tell: ReasonCode.optional() })),
  conditions: z.array(ConditionData),
});
export type JudgementData = z.infer<typeof JudgementData>;

export const POLICIES_TOPIC = {
  rules: {
    verdict: [
      "policies",
      "Judges a call by the user's policies, and by the past of the whole tree of sessions.",
    ],
  },
  config: {
    policies: PolicyRules.extend({
      /** The policies as JSON, with the code of their files. */
      source: TextRef.optional(),
      /** The folders against which paths are read, as JSON. */
      place: TextRef.optional(),
      /** For a subagent with a copy of the directory: what tells that copy from the others. */
      directory: z.string().optional(),
    }).optional(),
  },
  events: {
    /** Only for a call that some policy may match. `law` is the first policy that gave this verdict. */
    "policy.judged": {
      tool_call_id: Id,
      verdict: Outcome,
      law: z.string(),
      policies: z.array(JudgementData),
    },
  },
} satisfies Topic;
