// An observation is a function that builds an input, and stores the texts that the input refers to.

import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { hashesIn, type PutText, refTo, type Texts } from "./texts.ts";

function textsUsedBy(input: Input, reused: readonly Texts[]): [string, string][] {
  if (reused.length === 0) return [];
  const used = hashesIn(input);
  return reused.flatMap((texts) => [...texts]).filter(([hash]) => used.has(hash));
}

/** Null if the observation has gone stale. `newTexts` are to be stored with the input. */
export function inputFrom(
  observe: Observation,
  ambient: Pick<Input, "now" | "funds" | "spending" | "policyPast">,
  hideSecrets: (text: string) => string,
): { input: Input; newTexts: Map<string, string> } | null {
  const newTexts = new Map<string, string>();
  const putAsWritten: PutText = (text) => {
    const stored = text.toWellFormed();
    const ref = refTo(stored);
    newTexts.set(ref.$text, stored);
    return ref;
  };
  const put: PutText = (text) => putAsWritten(hideSecrets(text));
  const reused: Texts[] = [];
  const observed = observe(put, (texts) => reused.push(texts), putAsWritten);
  if (observed === null) return null;
  const input: Input = { ...observed, ...ambient };
  // Only the texts that the input refers to, so that a fork copies nothing else from its source.
  for (const [hash, text] of textsUsedBy(input, reused)) newTexts.set(hash, text);
  return { input, newTexts };
}

/** The texts that the loop keeps in memory: only those of unfinished work, so they do not grow with the history. */
export function textsNeededBy(state: SessionState, texts: Texts): Texts {
  const { calls, jobs, mail, answer, verifying, compacting, ending, watchedCalls, deniedWrites } = state;
  const needed = hashesIn([
    calls,
    jobs,
    mail,
    deniedWrites,
    answer,
    verifying,
    compacting,
    ending,
    watchedCalls,
    state.config?.policies,
  ]);
  return new Map([...texts].filter(([hash]) => needed.has(hash)));
}

export type UntimedInput<Each> = Each extends Input ? Omit<Each, "now"> : never;

/**
 * Builds an input when it reaches the front of the queue, or returns null if it is stale by then. The loop adds
 * the time.
 *
 * - `put` stores a text with its secrets masked.
 * - `reuse` offers texts that were read from a journal, for an input that refers to them again.
 * - `putAsWritten` stores what a model wrote, unmasked, because that must run exactly as written.
 */
export type Observation = (
  put: PutText,
  reuse: (texts: Texts) => void,
  putAsWritten: PutText,
) => UntimedInput<Input> | null;
