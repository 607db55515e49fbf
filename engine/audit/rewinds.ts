// The input of a rewind or a fork describes the session at its target. This checks that against the journal.
import type { Past } from "../../model/session/schema/inputs.ts";
import type { ChainLink } from "../core/chain.ts";
import type { JournalSource } from "../core/source.ts";
import { lookBack } from "../views/look-back.ts";
import { firstDifference } from "./difference.ts";
import type { AuditFinding } from "./findings.ts";

export async function checkRewind(
  source: JournalSource,
  { record, after }: ChainLink,
  past: Past,
): Promise<AuditFinding | null> {
  const { type } = record.input;
  // A target that lies ahead is read as the last event so far, and so differs.
  const held = await lookBack(source.links(), Math.min(past.to, after.sequence), after.sequence);
  // A fork follows the very record that holds its target.
  const derived = type === "fork" ? { ...held.past, committedThrough: after.sequence } : held.past;
  const difference = firstDifference(past, derived);
  if (difference === null) return null;
  const { path, left, right, values } = difference;
  return {
    sequence: after.sequence + 1,
    kind: "diverged",
    rule: "rewind",
    message: `the ${type} to event ${past.to} takes ${path} to have been ${left}, where the journal gives ${right}`,
    path: `input.past.${path}`,
    recorded: values[0],
    derived: values[1],
  };
}
