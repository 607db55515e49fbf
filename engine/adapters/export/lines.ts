// The lines of an export. Each record brings its own texts, so the file can be read in flat memory.
import * as z from "zod";
import { Count } from "../../../model/common/count.ts";
import { Id, Sha256 } from "../../../model/session/schema/facts.ts";

/** Format 2 adds subagents, and 3 changes to files. An export has the lowest that it can, for older releases. */
export const EXPORT_FORMAT = 3;
export const FORMAT_WITHOUT_CHANGES = 2;
export const FORMAT_WITHOUT_SUBAGENTS = 1;

/** The name that the engine gives an artifact. No other is read or written, whatever a journal says. */
export const ARTIFACT_NAME = /^(?:call|job)_[0-9a-f]{32}\.log$/;

export const ExportHeader = z.object({
  type: z.literal("lawful.export"),
  format: z.int(),
  session_id: Id,
  name: z.string().nullable(),
  redacted: z.boolean(),
});
export type ExportHeader = z.infer<typeof ExportHeader>;

/** Starts a subagent's journal, which follows its parent's. */
export const SubagentHeader = z.strictObject({ type: z.literal("child"), session_id: Id, parent_id: Id });
export type SubagentHeader = z.infer<typeof SubagentHeader>;

export const BodyLine = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("record"),
    hash: Sha256,
    // Passed on as it is, since its hash covers the order of its keys.
    record: z.custom<{ events: unknown[] }>((value) =>
      Array.isArray((value as { events?: unknown } | null)?.events),
    ),
    texts: z.record(Sha256, z.string()).optional(),
  }),
  z.strictObject({
    type: z.literal("artifact"),
    name: z.string().regex(ARTIFACT_NAME),
    offset: Count,
    sha256: Sha256,
    base64: z.string(),
  }),
  /** A folder's listing or a file's content, deflated. */
  z.strictObject({
    type: z.literal("object"),
    hash: Sha256,
    masked: z.literal(true).optional(),
    base64: z.string(),
  }),
  z.strictObject({
    type: z.literal("end"),
    records: Count,
    head: Sha256,
    artifact_bytes: Count,
    objects: Count.optional(),
    children: z.array(Id).optional(),
  }),
]);
export type BodyLine = z.infer<typeof BodyLine>;
