// A recorded fact that disagrees with its source in the journal.
import type { TextRef } from "../../../model/session/schema/facts.ts";
import { firstDifference } from "../difference.ts";

export interface Mismatch {
  rule: string;
  /** Within the input. */
  path: string;
  message: string;
  recorded: unknown;
  derived: unknown;
  /** A mask in the source may have hidden what the fact was read from, so nothing can be said. */
  isMasked?: boolean;
}

export type TextOf = (ref: TextRef) => string;

export interface FactSource {
  rule: string;
  path: string;
  /** Such as "the call's arguments". */
  source: string;
  isMasked?: boolean;
}

export function checkEqual(given: FactSource, recorded: unknown, derived: unknown): Mismatch[] {
  const difference = firstDifference(recorded, derived);
  if (difference === null) return [];
  const { source, ...fact } = given;
  const { left, right, values } = difference;
  const path = difference.path === "" ? fact.path : `${fact.path}.${difference.path}`;
  const message = `${path} is recorded as ${left}, and by ${source} it is ${right}`;
  return [{ ...fact, path, message, recorded: values[0], derived: values[1] }];
}

export function checkRange(
  given: FactSource,
  recorded: number,
  { least = 0, most = Infinity }: { least?: number; most?: number },
): Mismatch[] {
  if (least <= recorded && recorded <= most) return [];
  const { source, ...fact } = given;
  const [side, derived] = recorded < least ? ["least", least] : ["most", most];
  const message = `${fact.path} is recorded as ${recorded}, and by ${source} it is at ${side} ${derived}`;
  return [{ ...fact, message, recorded, derived }];
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `derived` without the fields that `recorded` lacks, but for the `required` ones: an older release did not write them. */
export function withoutNewerFields(
  derived: unknown,
  recorded: unknown,
  required: readonly string[],
): unknown {
  if (Array.isArray(derived) && Array.isArray(recorded))
    return derived.map((item, index) => withoutNewerFields(item, recorded[index], required));
  if (!isRecord(derived) || !isRecord(recorded)) return derived;
  const kept = Object.keys(derived).filter((key) => key in recorded || required.includes(key));
  return Object.fromEntries(
    kept.map((key) => [key, withoutNewerFields(derived[key], recorded[key], required)]),
  );
}
