// The window that counts for each model: the configured one, or a smaller one learned from a refusal.
import { windowAfterOverflow } from "../../limits/compaction.ts";
import type { Decision } from "../decision.ts";
import { modelOf } from "../lookup.ts";
import type { Compaction } from "../schema/compaction.ts";
import { UNMEASURED } from "../schema/compaction.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next } from "../schema/state.ts";

export function compactionSettingsOf({ config }: Decision): Compaction {
  if (config.compaction === undefined) throw new Error("compaction is off");
  return config.compaction;
}

export function effectiveWindow(decision: Decision, model: string): number {
  const configured = compactionSettingsOf(decision).windows[model] ?? 0;
  return Math.min(configured, decision.state.windows?.[model] ?? configured);
}

export function learnWindow(
  decision: Decision,
  model: string,
  refusal: InputOf<"failure" | "summary">,
  next: Next,
): number {
  const { contextTokens: tokens = 0, statedWindow = null } = refusal;
  const window = windowAfterOverflow(effectiveWindow(decision, model), statedWindow, tokens);
  decision.emit({
    type: "context.overflowed",
    rule: "compaction",
    data: { turn_id: decision.turnId, model, tokens, window },
    next: { windows: { ...decision.state.windows, [model]: window }, ...next },
  });
  return window;
}

/** A window too small to continue in would block every later run, even after the server is fixed. */
export function forgetWindow({ state }: Decision): Next {
  const { [modelOf(state)]: learned, ...windows } = state.windows ?? {};
  return learned === undefined ? {} : { windows };
}

/** The refused request did not use up its round. */
export function takeOverflow(decision: Decision, refusal: InputOf<"failure">): void {
  const { state } = decision;
  learnWindow(decision, modelOf(state), refusal, { contextTokens: UNMEASURED, rounds: state.rounds - 1 });
}
