// Routes the context through the compaction and summary rules.

import { notedAfterCompaction } from "../../calls/jobs-note.ts";
import {
  CompactionFailure,
  outlineTokens,
  planPass,
  type Round,
  triggerOf,
} from "../../limits/compaction.ts";
import { type ChunkOutcome, FIRST_CHUNK, summaryStep, summaryTokens } from "../../limits/summary.ts";
import { isTransient } from "../../turn/retry.ts";
import type { Decision } from "../decision.ts";
import { deliveryOf, modelOf, summariesOf } from "../lookup.ts";
import { type Compacting, UNMEASURED } from "../schema/compaction.ts";
import type { InputOf } from "../schema/inputs.ts";
import { checkBudgets, payBill } from "./budgets.ts";
import { abandonTask, beginTask, finishTask, taskOf } from "./tasks.ts";
import { endEarly } from "./turn-end.ts";
import { compactionSettingsOf, effectiveWindow, forgetWindow, learnWindow } from "./windows.ts";

function triggerIn(decision: Decision): number {
  return triggerOf(
    effectiveWindow(decision, modelOf(decision.state)),
    compactionSettingsOf(decision).percent,
  );
}

function summarizerOf(decision: Decision): string {
  return compactionSettingsOf(decision).summarizer ?? modelOf(decision.state);
}

/** Whether the next request may pass the trigger, so that the engine has been asked for the real sizes. */
export function measuresFirst(decision: Decision): boolean {
  const { state, config } = decision;
  if (config.compaction === undefined) return false;
  const { contextTokens = UNMEASURED } = state;
  const trigger = triggerIn(decision);
  if (config.compaction.proactive ? contextTokens <= trigger : contextTokens !== UNMEASURED) return false;

  // Pending messages are delivered now, so that they are measured, and shortened if need be.
  const { delivered, next } = deliveryOf(state);
  decision.emit({
    type: "context.measuring",
    rule: "compaction",
    data: {
      turn_id: decision.turnId,
      delivered,
      running_jobs: summariesOf(state),
      mask: config.compaction.mask,
      trigger,
    },
    next: { ...next, ...beginTask(decision, "measure") },
  });
  return true;
}

function finishPass(decision: Decision, compacting: Compacting, isSummarized: boolean): void {
  const { pass, summary } = compacting;
  const { notedJobs, counted } = decision.state;
  const dropping = isSummarized ? "summarization" : "trim";
  decision.emit({
    type: "context.compacted",
    rule: "compaction",
    data: {
      turn_id: decision.turnId,
      strategy_used: pass.digestTokens === null ? "observation_masking" : dropping,
      messages_before: compacting.messagesBefore,
      messages_after: compacting.messagesKept,
      tokens_before: compacting.tokensBefore,
      tokens_after: pass.tokens,
      duration_ms: decision.now - compacting.since,
      dropped_rounds: pass.cold,
      masked_rounds: pass.warm,
      newest_tokens: pass.newestTokens,
      digest_tokens: pass.digestTokens,
      ...(summary !== null && { summary }),
      mask: compactionSettingsOf(decision).mask,
      density: compacting.density,
      trigger: compacting.trigger,
    },
    next: {
      contextTokens: tokensNow(decision, pass.tokens),
      compacting: null,
      ...(notedJobs !== undefined && { notedJobs: notedAfterCompaction(notedJobs) }),
      ...(counted && { counted: null }),
    },
  });
}

/** Messages that came during the task were not measured. */
function tokensNow({ state }: Decision, measured: number): number {
  return Object.keys(state.mail).length > 0 ? UNMEASURED : measured;
}

function askForSummary(decision: Decision, compacting: Compacting, waitMs: number): void {
  const model = summarizerOf(decision);
  const ending = checkBudgets(decision, model);
  if (ending !== null) {
    endEarly(decision, ending);
    return;
  }
  const { pass, summarizing, summary } = compacting;
  decision.emit({
    type: "context.summarizing",
    rule: "summary",
    data: {
      turn_id: decision.turnId,
      model,
      window: effectiveWindow(decision, model),
      rounds: pass.cold,
      offset: summarizing.offset,
      ...(summary !== null && { summary }),
      max_tokens: summaryTokens(pass.digestTokens ?? 0, effectiveWindow(decision, model)),
      wait_ms: waitMs,
    },
    next: { compacting, ...beginTask(decision, "summary") },
  });
}

function messagesIn(rounds: readonly Round[]): number {
  return rounds.reduce((sum, round) => sum + round.messages, 0);
}

export function takeOutline(decision: Decision, { outline, density }: InputOf<"outline">): void {
  const { since } = taskOf(decision, "measure");
  if (decision.state.phase === "stopping") {
    abandonTask(decision);
    return;
  }
  const { tiers, summarizes } = compactionSettingsOf(decision);
  const [tokens, trigger] = [outlineTokens(outline), triggerIn(decision)];
  const pass = planPass(trigger, tiers, outline);
  decision.emit({
    type: "context.measured",
    rule: "compaction",
    data: {
      turn_id: decision.turnId,
      tokens,
      trigger,
      window: effectiveWindow(decision, modelOf(decision.state)),
    },
    next: {
      contextTokens: pass === "fits" ? tokensNow(decision, tokens) : UNMEASURED,
      ...(CompactionFailure.safeParse(pass).success && forgetWindow(decision)),
      ...finishTask(decision),
    },
  });
  if (pass === "fits") return;

  const { fixed, newest, older } = outline;
  if (typeof pass === "string") {
    const used = pass === "prompt_too_large" ? fixed : fixed + newest.masked;
    const meter = { name: "contextWindow", used, limit: trigger, unit: "tokens" } as const;
    endEarly(decision, { rule: "compaction", outcome: "failed", why: { reason: pass, meter } });
    return;
  }
  const compacting: Compacting = {
    pass,
    density,
    trigger,
    since,
    tokensBefore: tokens,
    messagesBefore: messagesIn([newest, ...older]),
    messagesKept: messagesIn([newest, ...older.slice(0, pass.hot + pass.warm)]),
    summarizing: FIRST_CHUNK,
    summary: null,
  };
  if (pass.digestTokens !== null && summarizes) askForSummary(decision, compacting, 0);
  else finishPass(decision, compacting, false);
}

function outcomeOf(decision: Decision, model: string, input: InputOf<"summary">): ChunkOutcome {
  const { outcome } = input;
  if (outcome.kind !== "failed") return outcome;
  const { kind, retryAfterMs } = outcome.failure;
  if (kind === "overflow") return { kind: "too_long", window: learnWindow(decision, model, input, {}) };
  return { kind: "failed", mayHeal: isTransient(kind), retryAfterMs: retryAfterMs ?? 0 };
}

export function takeSummary(decision: Decision, input: InputOf<"summary">): void {
  taskOf(decision, "summary");
  const { compacting } = decision.state;
  if (!compacting) throw new Error("no pass waits for a summary");
  const { outcome, usage } = input;
  const model = summarizerOf(decision);
  decision.emit({
    type: "context.summarized",
    rule: "summary",
    data: {
      turn_id: decision.turnId,
      model,
      success: outcome.kind === "written",
      ...(outcome.kind === "failed" && { error: outcome.error }),
      usage,
      ...(input.request && { summary_request: input.request }),
    },
    next: { compacting: null, ...decision.charge(usage), ...finishTask(decision) },
  });
  payBill(decision, input.bill);
  if (decision.state.phase === "stopping") return;

  const summary = outcome.kind === "written" ? outcome.text : compacting.summary;
  const verdict = summaryStep(compacting.summarizing, outcomeOf(decision, model, input));
  if (verdict.kind === "ask")
    askForSummary(decision, { ...compacting, summary, summarizing: verdict.state }, verdict.waitMs);
  else finishPass(decision, { ...compacting, summary }, verdict.kind === "done");
}
