// No blind overwrite: a write or an edit replaces only the content that its author had in mind.
import * as z from "zod";

/** The hashes are of one file, and all spelled alike. */
export const OverwriteFacts = z.strictObject({
  /** The hash that the call gives. */
  named: z.string().nullable(),
  /** Of what the session last read or wrote there, with a tool or from Python. */
  lastSeen: z.string().nullable(),
  /** Null if there is no file. */
  onDisk: z.string().nullable(),
  /** The whole of a memory's file is replaced. Other sessions write there too, and it keeps no versions. */
  replacesShared: z.boolean(),
});
export type OverwriteFacts = z.infer<typeof OverwriteFacts>;

export function overwriteVerdict(facts: OverwriteFacts): "allowed" | "stale" | "unseen" {
  if (facts.named !== null) return facts.named === facts.onDisk ? "allowed" : "stale";
  if (facts.onDisk === null) return "allowed";
  if (facts.lastSeen === null) return facts.replacesShared ? "unseen" : "allowed";
  return facts.lastSeen === facts.onDisk ? "allowed" : "stale";
}
