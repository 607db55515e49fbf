// Tool calls, whether the model made them or code in the Python kernel did.

import * as z from "zod";
import { JobStatus } from "../../calls/job.ts";
import { ToolWait } from "../../calls/wait.ts";
import { Millis, PositiveCount } from "../../common/count.ts";
import { Truncation } from "../../output/truncation.ts";
import { AdmissionRefusal } from "../../permissions/admission.ts";
import { MountRefusal } from "../../permissions/mount.ts";
import { NetworkRefusal } from "../../permissions/network.ts";
import { PathRefusal } from "../../permissions/path.ts";
import { ProtectionRefusal } from "../../permissions/protection.ts";
import { Answer } from "./approvals.ts";
import { withCheckpoint } from "./checkpoints.ts";
import {
  Id,
  Intent,
  JobSummary,
  NestedTool,
  Report,
  Sha256,
  StoredCallPart,
  TextRef,
  WorkEnd,
  WorkResult,
} from "./facts.ts";
import { JudgementData } from "./policies.ts";
import type { Topic } from "./topic.ts";

/** One layer of the policy. Commands are texts, so the engine matches those and reports it in the Intent. */
const ToolPolicy = z.strictObject({
  allowTools: z.array(z.string()).nullable(),
  denyTools: z.array(z.string()),
  readOnly: z.boolean(),
});
export type ToolPolicy = z.infer<typeof ToolPolicy>;

const CallStatus = z.enum(["finished", "failed", "cancelled", "interrupted", "detached", "busy", "refused"]);
export type CallStatus = z.infer<typeof CallStatus>;

/** Why a call settled without doing what it was asked. */
const CallCause = z.enum([
  "malformed_arguments",
  "unknown_tool",
  "too_many_jobs",
  "not_started",
  "no_such_job",
  "job_not_named",
  "rewound",
  "kernel_busy",
  "no_checkpoint",
  "law",
  ...AdmissionRefusal.options,
  ...PathRefusal.options,
  ...MountRefusal.options,
  ...NetworkRefusal.options,
  ...ProtectionRefusal.options,
]);

export const CALLS_TOPIC = {
  rules: {
    batch: ["calls", "Decides whether and when each tool call of a reply may start."],
    "tool-call": ["calls", "Opens a tool call, and gives it exactly one result."],
    wait: [
      "calls",
      "Bounds how long anyone waits for a piece of work. Slower work continues in the background, as a job.",
    ],
    cell: ["python", "Lets the kernel run one cell at a time, and bounds how long the next waits."],
    admission: [
      "permissions",
      "Refuses a tool call that the user's policy does not allow, before it starts.",
    ],
    path: ["permissions", "Says where the file tools may read and write."],
    network: ["permissions", "Says which URLs and addresses web_fetch may reach."],
  },
  settings: { truncation: Truncation, toolBlockingBudgetMs: Millis, policy: z.array(ToolPolicy).optional() },
  config: {
    /** The tools that the model is shown: all but those that are always refused. */
    offered: z.array(z.string()).optional(),
    /** With it, the session's clock ends the waits inside tools, and a run of the tests that reaches its limit. */
    deadlines: z.strictObject({ clientWaitMs: Millis }).optional(),
  },
  inputs: {
    /** Code in the kernel, run by the call `parent`, asks to do what the tool `name` does. */
    nested_call: { id: Id, parent: Id, name: NestedTool, arguments: TextRef, intent: Intent },
    /** The work of a call or a job has ended. `fingerprint` is a hash of its texts, without the engine's ids and counters. */
    end: { work: Id, end: WorkEnd, report: Report, fingerprint: Sha256.optional(), ...withCheckpoint },
  },
  events: {
    "tool.started": {
      tool_call: StoredCallPart.omit({ type: true }),
      rerun: z.boolean(),
      queued: z.literal(true).optional(),
      /** The approval that this start uses up. */
      approval_id: Id.optional(),
      /** For a nested call: the call whose code in the kernel made it. */
      parent_call_id: Id.optional(),
    },
    "tool.call_requested": { tool_calls: z.array(StoredCallPart.omit({ type: true })) },
    /** The tool must stop waiting, and end with what it has. */
    "tool.wait_expired": { tool_call_id: Id, tool_name: z.string(), waited_for: ToolWait, limit_ms: Millis },
    "tool.completed": {
      tool_call_id: Id,
      tool_name: z.string(),
      parent_call_id: Id.optional(),
      /** Of a nested call that the policy refused, which no other event holds. */
      arguments: TextRef.optional(),
      /** Null for a detached call, whose work has not ended. */
      success: z.boolean().nullable(),
      status: CallStatus,
      duration_ms: Millis,
      cause: CallCause.optional(),
      denied_by: TextRef.optional(),
      /** For a call that a policy refused: the name of the first that did, and the reasons of each. */
      law: z.string().optional(),
      policies: z.array(JudgementData).optional(),
      /** For a call that a policy asked about, and that was not approved. */
      denial: Answer.omit({ approved: true }).extend({ id: Id, says: TextRef }).optional(),
      /** For an unknown tool: the names that the model may call. */
      offered_tools: z.array(z.string()).optional(),
      /** For malformed arguments: the limit of nesting that they exceed. */
      max_nesting: PositiveCount.optional(),
      job_id: Id.optional(),
      /** For the jobs tool: the tool whose work the job is, and how it ended. */
      job_tool: z.string().optional(),
      job_status: JobStatus.optional(),
      jobs: z.array(JobSummary).optional(),
      /** The jobs whose reports this result holds, so that they are not sent again as messages. */
      collected: z.array(Id).optional(),
      ...WorkResult.shape,
    },
  },
} satisfies Topic;
