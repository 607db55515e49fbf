// An input is a fact that the engine observed. Time, ids and settings reach the rules only this way.
import * as z from "zod";
import { Count, Millis } from "../../common/count.ts";
import { CallFacts } from "../../policies/facts.ts";
import { Funds, TreeSpend } from "./budgets.ts";
import { Config } from "./config.ts";
import { Id, Intent, RecalledJob, Report, SessionSetup } from "./facts.ts";
import { AddedPolicies, PolicyPast, UserAnswers } from "./policies.ts";
import { ConversationState } from "./state.ts";
import { ofAllTopics } from "./topics.ts";
import { UserMessage } from "./turns.ts";

const SetupAndConfig = z.strictObject({ setup: SessionSetup, config: Config });
export type SetupAndConfig = z.infer<typeof SetupAndConfig>;

/** The state at the event that a rewind or a fork goes back to. */
const Past = z.strictObject({
  to: Count,
  /** The last event of the record that holds it. */
  committedThrough: Count,
  conversation: ConversationState,
  /** The jobs whose ends that conversation would be told of, and those of them that have ended since. */
  knownJobs: z.array(Id),
  endedJobs: z.array(RecalledJob),
});
export type Past = z.infer<typeof Past>;

/** Those of the session as a whole, then those of the topics. */
const INPUTS = {
  create: {
    name: z.string().nullable(),
    setup: SessionSetup,
    config: Config,
    message: UserMessage.nullable(),
  },
  /** `intents` are those of the calls that a crash held back, read again under the new setup. */
  configure: {
    ...SetupAndConfig.shape,
    intents: z.record(Id, Intent).optional(),
    added: AddedPolicies.optional(),
  },
  /** A new owner has opened the session. Without `rerunsJobs`, a job is lost even if its tool is safe to repeat. */
  open: {
    rerunsJobs: z.literal(true).optional(),
    /** Its questions were asked, or its approvals given, in another store, from which it was imported. */
    hasForeignApprovals: z.literal(true).optional(),
  },
  /** An alarm is due. It comes with the reports that the due alarms asked for. */
  clock: { reports: z.record(Id, Report) },
  rewind: { past: Past },
  /** A fork's first input. `from` wrote the record before it, and `latest` is a setup from after that. */
  fork: { name: z.string().nullable(), from: Id, past: Past, latest: SetupAndConfig.nullable() },
  leave: { fork: Id, committedThrough: Count },
  ...ofAllTopics("inputs"),
};

const ofEveryInput = {
  now: Millis,
  funds: Funds.optional(),
  spending: TreeSpend.optional(),
  /** Given if another session of the tree has changed it since this one last saw it. */
  policyPast: PolicyPast.optional(),
  /** For each call that has yet to start, if its facts are no longer what they were: the disk has changed since. */
  heldFacts: z.record(Id, CallFacts).optional(),
  userAnswers: UserAnswers.optional(),
};

type SchemaOf<Type extends string, Fields extends z.ZodRawShape> = z.ZodObject<
  { type: z.ZodLiteral<Type> } & typeof ofEveryInput & Fields,
  z.core.$strict
>;
type InputSchema = {
  [Type in keyof typeof INPUTS]: SchemaOf<Type, (typeof INPUTS)[Type]>;
}[keyof typeof INPUTS];

const inputSchemas = Object.entries(INPUTS).map(([type, fields]) =>
  z.strictObject({ type: z.literal(type), ...ofEveryInput, ...fields }),
) as unknown as [InputSchema, ...InputSchema[]];

export const Input = z.discriminatedUnion("type", inputSchemas);
export type Input = z.infer<typeof Input>;
export type InputOf<Type extends Input["type"]> = Extract<Input, { type: Type }>;
