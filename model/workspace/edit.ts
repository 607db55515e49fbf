// No blind overwrite: a write or an edit replaces only the content that its author had in mind.
import * as z from "zod";
import { Count } from "../common/count.ts";

/** The hashes are of one file, and all in the same format. */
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

/**
 * Whether the file must be checked again at the moment that it is replaced. A write by a session that has never seen
 * the file does not depend on its content.
 */
export function needsRecheck(action: "write" | "edit", facts: OverwriteFacts): boolean {
  return action === "edit" || facts.named !== null || facts.lastSeen !== null;
}

/** Whether an edit is applied, given how often its old text occurs. */
export function matchVerdict(matches: number, replaceAll: boolean): "apply" | "no_match" | "ambiguous" {
  if (matches === 0) return "no_match";
  return matches === 1 || replaceAll ? "apply" : "ambiguous";
}

export const HardLinkFacts = z.strictObject({
  /** How many names the file has. 0 if it does not exist. */
  links: Count,
  /** How many of them were found where the session may write. */
  writable: Count,
});
export type HardLinkFacts = z.infer<typeof HardLinkFacts>;

/** Whether a write must give this name a file of its own, as writing in place would change the file under every name. */
export function mustBreakLinks({ links, writable }: HardLinkFacts): boolean {
  return links > 1 && writable < links;
}
