// An input is a fact that the engine observed. Time, ids and settings reach the rules only this way.
import * as z from "zod";
import { Count, Millis } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Bill } from "../../limits/budget.ts";
import { Outline } from "../../limits/compaction.ts";
import { RejectedPart } from "../../turn/omission.ts";
import { Finish } from "../../turn/reply.ts";
import { AttemptFailure } from "../../turn/retry.ts";
import { Difference } from "../../workspace/changes.ts";
import { ofAssignment, SpawnSpec, SubagentEnd } from "./child-facts.ts";
import {
  Config,
  Id,
  Intent,
  MemoryWritten,
  NestedTool,
  RecalledJob,
  Report,
  RequestDigest,
  Setup,
  Sha256,
  StoredCallPart,
  StoredTextPart,
  StoredThinkingPart,
  TextRef,
  WorkEnd,
} from "./facts.ts";
import { Density, Funds, SnapshotSummary, StoredTestGroup, SuiteRun, TreeSpend } from "./long-run-facts.ts";
import { protectedChanges } from "./protection-facts.ts";
import { ConversationState } from "./state.ts";

function input<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  const shared = { funds: Funds.optional(), spending: TreeSpend.optional() };
  return z.strictObject({ type: z.literal(type), now: Millis, ...shared, ...shape });
}

const UserMessage = z.strictObject({ id: Id, text: TextRef });
export type UserMessage = z.infer<typeof UserMessage>;

const ReplyPart = z.discriminatedUnion("type", [
  StoredTextPart,
  StoredThinkingPart,
  StoredCallPart.extend({ intent: Intent }),
]);

/** How a reply's text stands to the output schema. `json` is the text without a fence around it. */
const Conformity = z.discriminatedUnion("conforms", [
  z.strictObject({ conforms: z.literal(true), json: TextRef }),
  z.strictObject({ conforms: z.literal(false), problems: TextRef }),
]);

const charged = {
  usage: Usage,
  /** Present under a budget, and where the model has a price. */
  bill: Bill.optional(),
  /** The engine's own estimate of the request, under compaction. */
  contextTokens: Count.optional(),
};

/** The window that a refusal of an overlong request named. */
const overflow = { statedWindow: Count.optional() };

const SetupAndConfig = z.strictObject({ setup: Setup, config: Config });
export type SetupAndConfig = z.infer<typeof SetupAndConfig>;

/** How things stood at the event that a rewind or a fork goes back to. */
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

export const Input = z.discriminatedUnion("type", [
  input("create", {
    name: z.string().nullable(),
    setup: Setup,
    config: Config,
    message: UserMessage.nullable(),
  }),
  /** `intents` are those of the calls that a crash held back, read again under the new setup. */
  input("configure", { ...SetupAndConfig.shape, intents: z.record(Id, Intent).optional() }),
  /** A new owner has opened the session. Without `rerunsJobs`, a job is lost even if its tool is safe to repeat. */
  input("open", { rerunsJobs: z.literal(true).optional() }),
  /** With a turn id, the message starts a turn if none is open. */
  input("message", { message: UserMessage, turnId: Id.nullable() }),
  input("resume", { turnId: Id }),
  input("reply", {
    id: Id,
    parts: z.array(ReplyPart),
    blank: z.boolean(),
    cutCalls: Count.optional(),
    callAsText: z.literal(true).optional(),
    finish: Finish,
    /** What the provider said of the finish. */
    explanation: TextRef.optional(),
    ...charged,
    request: RequestDigest,
    /** The size of the texts in the request, which is what the provider counts as tokens. */
    promptBytes: z.int().min(0),
    conformity: Conformity.optional(),
  }),
  input("failure", {
    failure: AttemptFailure,
    status: z.int().nullable(),
    error: TextRef,
    blame: RejectedPart.optional(),
    ...charged,
    ...overflow,
    request: RequestDigest,
  }),
  input("outline", { outline: Outline, density: Density }),
  /** The summariser's reply to one chunk, which ended at `readTo` of the transcript's `length`. */
  input("summary", {
    ...charged,
    ...overflow,
    outcome: z.discriminatedUnion("kind", [
      z.strictObject({ kind: z.literal("written"), text: TextRef, readTo: Count, length: Count }),
      z.strictObject({ kind: z.literal("blank") }),
      z.strictObject({ kind: z.literal("failed"), failure: AttemptFailure, error: TextRef }),
    ]),
  }),
  /** `paths` is a JSON list, with a difference for each. */
  input("tree", { reading: SnapshotSummary, paths: TextRef, differences: z.array(Difference) }),
  input("suite", { run: SuiteRun, groups: z.array(StoredTestGroup), roster: TextRef.optional() }),
  /** Code in the kernel, run by the call `parent`, asks to do what the tool `name` does. */
  input("nested_call", { id: Id, parent: Id, name: NestedTool, arguments: TextRef, intent: Intent }),
  /** The work of a call or a job has ended. `fingerprint` stands for its texts, less the engine's ids and counters. */
  input("end", { work: Id, end: WorkEnd, report: Report, fingerprint: Sha256.optional() }),
  /** A task for a new child, or with no `birth` for one that has reported. `running` counts the tree's children. */
  input("assign", {
    ...ofAssignment,
    prompt: TextRef,
    label: TextRef,
    birth: SpawnSpec.nullable(),
    running: Count,
  }),
  input("dismiss", { child_id: Id }),
  /** The end of a job that holds a child. With a turn id, it may start a turn. */
  input("report", { work: Id, end: WorkEnd, report: Report, child: SubagentEnd, turnId: Id.nullable() }),
  /** An alarm is due. It comes with the reports that the due alarms asked for. */
  input("clock", { reports: z.record(Id, Report) }),
  /** Running work is about to write to a memory. */
  input("remember", { work: Id, write: MemoryWritten }),
  /** Protected files had changed, and the engine has taken the protection rule's steps. */
  input("protected", protectedChanges),
  /** A user's own command. */
  input("command", { job: Id, arguments: TextRef }),
  /** A user stops one job. */
  input("stop_job", { job: Id }),
  input("cancel", {}),
  input("close", {}),
  /** Stops the turn but not its jobs, ahead of a rewind. */
  input("halt", {}),
  input("rewind", { past: Past }),
  /** A fork's first input. `from` wrote the record before it, and `latest` is a setup from after that. */
  input("fork", { name: z.string().nullable(), from: Id, past: Past, latest: SetupAndConfig.nullable() }),
  input("leave", { fork: Id, committedThrough: Count }),
]);
export type Input = z.infer<typeof Input>;
export type InputOf<Type extends Input["type"]> = Extract<Input, { type: Type }>;
