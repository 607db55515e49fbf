// What the loop needs of a session's policies.
import { isDeepStrictEqual } from "node:util";
import type { CallFacts } from "../../model/policies/facts.ts";
import type { UserCode } from "../../model/policies/remembered.ts";
import { factsOf } from "../../model/session/routes/policies.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Observation } from "./observation.ts";
import { type PutText, resolveTexts, type Texts } from "./texts.ts";

export interface PolicyReader {
  code: UserCode;
  factsOf(call: { name: string; arguments: string }, put: PutText): CallFacts;
  /** Whether a change that no checkpoint has seen yet could alter the call's verdict. */
  needsCheckpoint(call: { name: string; arguments: string }): boolean;
}

/** Any input can let a held call start, and the calls before it may have moved a link or made a commit. */
export function withHeldFacts(
  observe: Observation,
  policies: PolicyReader,
  state: SessionState,
  texts: Texts,
): Observation {
  return (put, reuse, putAsWritten) => {
    const input = observe(put, reuse, putAsWritten);
    // Until `configure`, the policies in the state may be fewer than these.
    if (input === null || input.type === "open" || input.type === "configure") return input;
    const changed = Object.entries(state.calls).flatMap(([id, { name, intent, startedAt, ...call }]) => {
      if (startedAt !== null || intent.kind === "malformed") return [];
      const facts = policies.factsOf({ name, arguments: resolveTexts(call.arguments, texts) }, put);
      return isDeepStrictEqual(facts, factsOf(intent)) ? [] : [[id, facts]];
    });
    return changed.length > 0 ? { ...input, heldFacts: Object.fromEntries(changed) } : input;
  };
}
