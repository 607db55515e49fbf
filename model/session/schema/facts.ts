// The values that the schemas of several topics share.

import * as z from "zod";
import { JobStatus } from "../../calls/job.ts";
import { JobOwner } from "../../calls/mail.ts";
import { ReplaySafety } from "../../calls/tool-call.ts";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { Sha256, TextRef } from "../../common/text.ts";
import { Usage } from "../../common/usage.ts";
import { ImageSize } from "../../output/image.ts";
import { OwnTruncation } from "../../output/truncation.ts";
import { Notice, OutputFacts } from "../../output/window.ts";
import { MountAccess } from "../../permissions/mount.ts";
import { Hop } from "../../permissions/network.ts";
import { FileAccess, PathLocation } from "../../permissions/path.ts";
import { ProtectedArea } from "../../permissions/protection.ts";
import { CallFacts } from "../../policies/facts.ts";
import { FrameFacts, FrameRefusal, LineFacts, ProtocolFault } from "../../python/frames.ts";
import { WireSettings } from "../../turn/wire.ts";

export { Sha256, TextRef };
export const Id = z.string().regex(/^[a-z]+_[0-9a-f]{32}$/);

export const ofTurn = { turn_id: Id };

export const ToolTraits = z.strictObject({
  name: z.string(),
  replay: ReplaySafety,
  readOnly: z.boolean(),
  /** Whether it continues as a job after the blocking budget. The file tools do not: order matters more. */
  detaches: z.boolean(),
  truncation: OwnTruncation,
  /** Its calls are cells of the kernel, so one waits while another continues as a job. */
  takesKernel: z.literal(true).optional(),
  /** A client of the server runs it. Its calls are requested in parallel, though they may write. */
  byClient: z.literal(true).optional(),
});
export type ToolTraits = z.infer<typeof ToolTraits>;

export const ModelId = z.string().regex(/^[\w-]+\/.+$/s);

/** What a session is set up with, beside its Config. `tools` and `settings` are JSON. */
export const SessionSetup = z.strictObject({
  model: z.string(),
  cwd: z.string(),
  system: TextRef,
  tools: TextRef,
  settings: TextRef,
  /** Absent for renderer 1. */
  wire: WireSettings.optional(),
});
export type SessionSetup = z.infer<typeof SessionSetup>;

/** What the engine read in a call's arguments. */
export const Intent = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("run"),
    narrowTo: PositiveCount.nullable(),
    /** The pattern of `denyCommands` that its command matches. */
    deniedBy: TextRef.optional(),
    /** For `dyn`: the tool that it calls, or null if it only lists them. */
    target: z.string().nullable().optional(),
    /** Its wait ends at the blocking budget, so it never becomes a job. */
    bounded: z.literal(true).optional(),
    /** It acts only through subagents, which have this session's policy, or only waits for them. */
    children: z.enum(["directs", "awaits"]).optional(),
    /** What the session's policies ask about it. Absent if it matches nothing. */
    facts: CallFacts.optional(),
  }),
  z.strictObject({
    kind: z.literal("jobs"),
    action: z.enum(["list", "wait", "cancel"]),
    job: Id.nullable(),
    facts: CallFacts.optional(),
  }),
  /** `maxNesting` is the limit that they exceed, if that is what is wrong with them. */
  z.strictObject({ kind: z.literal("malformed"), maxNesting: PositiveCount.optional() }),
]);
export type Intent = z.infer<typeof Intent>;

/** The tools whose work code in the kernel can ask for. */
export const NestedTool = z.enum([
  "bash",
  "read_file",
  "write_file",
  "edit_file",
  "grep_files",
  "glob_files",
  "spawn_agent",
  "agents",
]);
export type NestedTool = z.infer<typeof NestedTool>;

export const StoredTextPart = z.strictObject({ type: z.literal("text"), text: TextRef });
export const StoredThinkingPart = z.strictObject({
  type: z.literal("thinking"),
  text: TextRef,
  opaque: TextRef.nullable(),
});
export const StoredCallPart = z.strictObject({
  type: z.literal("tool_call"),
  id: Id,
  name: z.string(),
  arguments: TextRef,
  /** Its arguments are nested too deep to be sent back to the provider. */
  too_deep: z.literal(true).optional(),
});

/** What was sent, so that it can be rebuilt from the journal and compared. */
export const RequestDigest = z.strictObject({ sha256: Sha256, bytes: Count, renderer: PositiveCount });
export type RequestDigest = z.infer<typeof RequestDigest>;

export const MediaType = z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"]);
export type MediaType = z.infer<typeof MediaType>;

export const Image = ImageSize.extend({ media_type: MediaType, base64: TextRef });
export type Image = z.infer<typeof Image>;

/** The instruction files of the folders that a call touched, which the conversation did not hold. */
const Instructions = z.array(z.strictObject({ path: TextRef, text: TextRef }));

/** The kernel's frames that were refused while the work ran: their count, the first few, and a line that ended the kernel. */
export const RejectedFrames = z.strictObject({
  count: Count,
  refused: z.array(FrameFacts),
  fault: LineFacts.nullable(),
});
export type RejectedFrames = z.infer<typeof RejectedFrames>;

/** All that a piece of work has reported so far. `details` is JSON. */
export const Report = z.strictObject({
  output: OutputFacts,
  text: TextRef,
  artifact: z.strictObject({ path: z.string(), bytes: Count }).optional(),
  warnings: z.strictObject({ count: Count, texts: z.array(TextRef) }).optional(),
  details: TextRef.optional(),
  usage: Usage.optional(),
  /** Numbered lines from the dropped part that look like errors. */
  errorLines: TextRef.optional(),
  images: z.array(Image).optional(),
  instructions: Instructions.optional(),
  frames: RejectedFrames.optional(),
  /** The jobs whose reports its output holds, so that the model need not be told again. */
  collected: z.array(Id).optional(),
  /** For a subagent: how long ago it last made real progress. */
  quietMs: Millis.optional(),
});
export type Report = z.infer<typeof Report>;

/** The facts on which a rule refused a call that was already running. */
export const RefusalFacts = z.discriminatedUnion("rule", [
  z.strictObject({ rule: z.literal("path"), access: FileAccess, place: PathLocation }),
  z.strictObject({ rule: z.literal("mount"), access: FileAccess, granted: MountAccess }),
  z.strictObject({ rule: z.literal("network"), hop: Hop }),
  z.strictObject({ rule: z.literal("protection"), area: ProtectedArea }),
]);
export type RefusalFacts = z.infer<typeof RefusalFacts>;

/** How a piece of work ended. A command that dies of a signal has thrown. */
export const WorkEnd = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("returned"), exitCode: z.int().nullable() }),
  z.strictObject({ kind: z.literal("threw"), error: TextRef, barrier: RefusalFacts.optional() }),
]);
export type WorkEnd = z.infer<typeof WorkEnd>;

/** A Report after the window rule, as events carry it. */
export const WorkResult = z.strictObject({
  output: z.strictObject({
    produced_bytes: Count,
    kept_bytes: Count,
    dropped_bytes: Count,
    artifact: z.string().optional(),
  }),
  text: TextRef.optional(),
  notice: Notice.optional(),
  error_lines: TextRef.optional(),
  refused_frames: z.array(FrameRefusal).optional(),
  refused_frames_count: Count.optional(),
  protocol_fault: ProtocolFault.optional(),
  images: z.array(Image).optional(),
  instructions: Instructions.optional(),
  diagnostics: z.array(TextRef).optional(),
  diagnostics_count: Count.optional(),
  details: TextRef.optional(),
  usage: Usage.optional(),
  exit_code: z.int().optional(),
  error: TextRef.optional(),
});
export type WorkResult = z.infer<typeof WorkResult>;

/** A job that has ended, though the restored conversation last saw it running. */
export const RecalledJob = z.strictObject({
  job_id: Id,
  owner: JobOwner,
  tool_name: z.string(),
  arguments: TextRef,
  status: JobStatus,
  /** It belongs to the session that this one was forked from. */
  left_behind: z.boolean(),
  result: WorkResult,
});

export const JobSummary = z.strictObject({
  job_id: Id,
  owner: JobOwner,
  tool_name: z.string(),
  arguments: TextRef,
  stopping: z.boolean(),
});
export type JobSummary = z.infer<typeof JobSummary>;
