// When the context is measured, and what becomes of one that is too long.
import { plus } from "../../../model/common/count.ts";
import { promptTokens } from "../../../model/common/usage.ts";
import {
  outlineTokens,
  planPass,
  type Round,
  triggerOf,
  windowAfterOverflow,
} from "../../../model/limits/compaction.ts";
import { type ChunkOutcome, FIRST_CHUNK, summaryStep, summaryTokens } from "../../../model/limits/summary.ts";
import { type Compacting, type Compaction, UNMEASURED } from "../../../model/session/schema/compaction.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { TextRef, WorkResult } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { isTransient } from "../../../model/turn/retry.ts";
import { same } from "../../law.ts";
import type { SessionRecord } from "../../session-law.ts";
import { settingsOf } from "../reading.ts";
import {
  currentModel,
  endsBy,
  eventOf,
  has,
  listing,
  mailCount,
  restores,
  shows,
  slotAfter,
} from "./facts.ts";
import { type Context, type RecordOf, routeLaw } from "./form.ts";

const compactionIn = (state: SessionState) => settingsOf(state).compaction as Compaction;
const summarizerIn = (state: SessionState): string => compactionIn(state).summarizer ?? currentModel(state);

function windowOf(state: SessionState, model: string): number {
  return Math.min(compactionIn(state).windows[model] ?? 0, state.windows?.[model] ?? Infinity);
}

export function triggerIn(state: SessionState): number {
  return triggerOf(windowOf(state, currentModel(state)), compactionIn(state).percent);
}

function mayBeTooLong(state: SessionState): boolean {
  const { compaction } = settingsOf(state);
  const { contextTokens = UNMEASURED } = state;
  if (compaction === undefined) return false;
  return compaction.proactive ? contextTokens > triggerIn(state) : contextTokens === UNMEASURED;
}

export const long_context_is_measured_first = routeLaw({
  says: "no round starts with a context that may pass the trigger, and no other context is measured",
  on: {
    "output.message.started": ({ data }, { before }) => data.attempt > 1 || !mayBeTooLong(before),
    "context.measuring": ({ data, next }, { before }) =>
      mayBeTooLong(before) &&
      next.replyOwed === true &&
      shows(data, { running_jobs: listing(before), trigger: triggerIn(before) }),
  },
});

export const refusal_teaches_the_window = routeLaw({
  says: "a request that is refused as too long lowers that model's window and keeps its round, and a window in which nothing fits is forgotten",
  on: {
    "context.overflowed"({ data, next }, { before, input }) {
      if (input.type !== "failure" && input.type !== "summary") return false;
      const isRound = input.type === "failure";
      const model = isRound ? currentModel(before) : summarizerIn(before);
      const tokens = input.contextTokens ?? 0;
      const window = windowAfterOverflow(windowOf(before, model), input.statedWindow ?? null, tokens);
      const learned = {
        windows: { ...before.windows, [model]: window },
        rounds: isRound ? before.rounds - 1 : undefined,
      };
      return shows(data, { model, tokens, window }) && shows(next, learned);
    },
    "context.measured"({ next }, { before, record }) {
      const model = currentModel(before);
      const forgets = endsBy(record, "compaction") && before.windows?.[model] !== undefined;
      return same<unknown>(next.windows, forgets ? { ...before.windows, [model]: undefined } : undefined);
    },
  },
});

const messagesIn = (rounds: Round[]): number => rounds.reduce((sum, { messages }) => sum + messages, 0);

function asksForSummary(record: SessionRecord, compacting: Compacting, wait_ms: number): boolean {
  if (endsBy(record, "budget") || endsBy(record, "spend-limit")) return !has(record, "context.summarizing");
  const { pass, summarizing, summary } = compacting;
  const model = summarizerIn(record.after);
  const window = windowOf(record.after, model);
  const event = eventOf(record, "context.summarizing");
  const chunk = { rounds: pass.cold, offset: summarizing.offset, summary: summary ?? undefined };
  const max_tokens = summaryTokens(pass.digestTokens ?? 0, window);
  return (
    shows(event?.data, { model, window, ...chunk, max_tokens, wait_ms }) &&
    same(event?.next.compacting, compacting)
  );
}

function compacts(record: SessionRecord, compacting: Compacting, isSummarized: boolean): boolean {
  const { before, input } = record;
  const { pass } = compacting;
  const event = eventOf(record, "context.compacted");
  const dropping = isSummarized ? "summarization" : "trim";
  return (
    shows(event?.data, {
      strategy_used: pass.digestTokens === null ? "observation_masking" : dropping,
      messages_before: compacting.messagesBefore,
      messages_after: compacting.messagesKept,
      tokens_before: compacting.tokensBefore,
      tokens_after: pass.tokens,
      duration_ms: input.now - compacting.since,
      dropped_rounds: pass.cold,
      masked_rounds: pass.warm,
      summary: compacting.summary ?? undefined,
    }) &&
    shows(event?.next, {
      contextTokens: mailCount(before) > 0 ? UNMEASURED : pass.tokens,
      // The last note of the jobs, and the prompt that the provider last counted, may both be gone.
      notedJobs: before.notedJobs?.length === 0 ? [] : before.notedJobs && null,
      counted: before.counted ? null : undefined,
    })
  );
}

const didNothing = (record: SessionRecord): boolean =>
  !has(record, "context.summarizing") && !has(record, "context.compacted");

function followsPlan(record: RecordOf<"outline">): boolean {
  const { before, input } = record;
  const measured = eventOf(record, "context.measured");
  if (before.phase === "stopping") return measured === undefined && didNothing(record);
  const { outline, density } = input;
  const { tiers, summarizes } = compactionIn(before);
  const [tokens, trigger] = [outlineTokens(outline), triggerIn(before)];
  const pass = planPass(trigger, tiers, outline);
  const contextTokens = pass === "fits" && mailCount(before) === 0 ? tokens : UNMEASURED;
  const window = windowOf(before, currentModel(before));
  if (!shows(measured?.data, { tokens, trigger, window }) || measured?.next.contextTokens !== contextTokens)
    return false;
  if (typeof pass === "string")
    return didNothing(record) && endsBy(record, "compaction") === (pass !== "fits");

  const rounds = [outline.newest, ...outline.older];
  const compacting: Compacting = {
    pass,
    density,
    trigger,
    since: before.errand?.since ?? 0,
    tokensBefore: tokens,
    messagesBefore: messagesIn(rounds),
    messagesKept: messagesIn(rounds.slice(0, rounds.length - pass.cold)),
    summarizing: FIRST_CHUNK,
    summary: null,
  };
  const hasSummary = summarizes && pass.digestTokens !== null;
  return hasSummary ? asksForSummary(record, compacting, 0) : compacts(record, compacting, false);
}

export const compaction_follows_its_plan = routeLaw({
  says: "a context that fits is left alone; any other is masked, summarised or trimmed as planned and reported with its true numbers, or fails the turn",
  after: { outline: followsPlan },
});

function chunkOutcome(record: SessionRecord, { outcome }: InputOf<"summary">): ChunkOutcome {
  if (outcome.kind !== "failed") return outcome;
  const { kind, retryAfterMs } = outcome.failure;
  if (kind === "overflow")
    return { kind: "too_long", window: eventOf(record, "context.overflowed")?.data.window ?? Infinity };
  return { kind: "failed", mayHeal: isTransient(kind), retryAfterMs: retryAfterMs ?? 0 };
}

export const summary_is_finished_or_given_up = routeLaw({
  says: "a summary is asked for part by part and retried within its bounds, and one that fails trims the context with what was written so far",
  after: {
    summary(record) {
      const { before, input } = record;
      const { outcome, usage } = input;
      const error = outcome.kind === "failed" ? outcome.error : undefined;
      const told = { model: summarizerIn(before), success: outcome.kind === "written", error, usage };
      if (!shows(eventOf(record, "context.summarized")?.data, told) || !before.compacting) return false;
      if (before.phase === "stopping") return didNothing(record);
      const compacting =
        outcome.kind === "written" ? { ...before.compacting, summary: outcome.text } : before.compacting;
      const verdict = summaryStep(compacting.summarizing, chunkOutcome(record, input));
      return verdict.kind === "ask"
        ? asksForSummary(record, { ...compacting, summarizing: verdict.state }, verdict.waitMs)
        : compacts(record, compacting, verdict.kind === "done");
    },
  },
});

/** A token for each byte, and 200 for the words around them. */
export function estimateOf(...texts: (TextRef | null | undefined)[]): number {
  return 200 + texts.reduce((sum, text) => sum + (text ? text.bytes : 0), 0);
}

function estimateOfResult(result: WorkResult): number {
  const { text, error, error_lines, diagnostics = [], images = [] } = result;
  const files = (result.instructions ?? []).map((file) => estimateOf(file.path, file.text));
  return files.reduce(
    (sum, size) => sum + size,
    estimateOf(text, error, error_lines, ...diagnostics) + 5000 * images.length,
  );
}

function growthAt({ type, data }: Event): number {
  switch (type) {
    case "session.configured":
      return estimateOf(data.system, data.tools, data.settings) + (data.note ? estimateOf(data.note) : 0);
    case "input.message":
      return estimateOf(...data.message.content.map(({ text }) => text)) + 5000 * (data.images?.length ?? 0);
    case "input.reminder":
    case "input.advice":
      return estimateOf();
    case "input.correction":
      return estimateOf(data.problems);
    case "input.findings":
      return estimateOf(data.output_end, ...data.findings.map(({ names }) => names));
    case "undo.started":
      return data.mailed ? estimateOf(data.paths) + 1000 : 0;
    case "writes.handled":
      return data.mailed ? estimateOf(data.note) : 0;
    case "protected.restored":
      return (
        estimateOf(...data.changes.flatMap((it) => [it.path, it.settings, it.error])) +
        50 * data.changes.length
      );
    case "output.message.completed":
      return estimateOf(
        ...data.message.content.flatMap((part) =>
          "arguments" in part ? [part.arguments] : [part.text, "opaque" in part ? part.opaque : null],
        ),
      );
    case "tool.completed":
      return data.parent_call_id ? 0 : estimateOfResult(data);
    case "job.ended":
      return estimateOfResult(data);
    case "job.recalled":
      return estimateOfResult(data.result);
    default:
      return 0;
  }
}

/** What the event's own texts are added to. Mail that came during a request is in no count of the provider's. */
function sizeUnder({ type }: Event, { before, input }: Context): number {
  const { contextTokens = UNMEASURED } = before;
  if (type === "context.overflowed" && input.type === "failure") return UNMEASURED;
  if (type !== "output.message.completed" || input.type !== "reply") return contextTokens;
  const sent = Math.max(promptTokens(input.usage), input.contextTokens ?? 0);
  return plus(sent, mailCount(before) > 0 ? contextTokens : 0);
}

export const estimate_covers_every_text = routeLaw({
  says: "the estimate of the next request is the last known size plus a token for each byte that has joined the conversation since",
  restates: true,
  otherwise(event, context) {
    const { before, config } = context;
    if (restores(event) || event.type === "context.measured" || event.type === "context.compacted")
      return true;
    if (config.compaction === undefined)
      return event.type === "session.configured" || !("contextTokens" in event.next);
    const growth = growthAt(event);
    if (growth === 0 && event.type !== "context.overflowed") return !("contextTokens" in event.next);
    return slotAfter(event, before, "contextTokens") === plus(sizeUnder(event, context), growth);
  },
});
