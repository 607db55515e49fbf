// Why a turn ends without an answer.
import { budgetLevel, budgetRefusal, usedOf } from "../../../model/limits/budget.ts";
import { planPass } from "../../../model/limits/compaction.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { Ending } from "../../../model/session/schema/state.ts";
import { MAX_CORRECTIONS } from "../../../model/turn/answer.ts";
import { MAX_REPAIRS } from "../../../model/workspace/verify.ts";
import { same } from "../../law.ts";
import { triggerIn } from "./compaction.ts";
import { currentModel, earlierEvents, shows } from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";
import { trippedGuard } from "./repeats.ts";
import { explanationOf, verdictOnFailure, verdictOnReply } from "./requests.ts";
import { allowanceAt, budgetsAt } from "./spending.ts";
import { verdictOnTests } from "./workspace.ts";

type Reason = { outcome: string } & Record<string, unknown>;

/** The model that was about to be asked: the summariser in the middle of a pass, or else the run's own. */
function nextModel(context: Context): string {
  const { before, config } = context;
  const last = earlierEvents(context).findLast(({ type }) => type.startsWith("context."));
  const isInPass =
    last?.type === "context.summarized" ||
    (last?.type === "context.measured" && last.data.tokens > last.data.trigger);
  return (isInPass && config.compaction?.summarizer) || currentModel(before);
}

/** For each rule that can end a turn, the end that the facts bear out, if any. */
const REASONS: Partial<Record<Event["rule"], (context: Context) => Reason | false>> = {
  stop({ before, config, now }) {
    const reason = before.stopping?.reason;
    if (reason !== "timeout") return { outcome: "cancelled", reason };
    const limit = config.rules.timeoutMs;
    const meter = config.progress && {
      name: "timeoutMs",
      used: now - before.runStartedAt,
      limit,
      unit: "ms",
    };
    return { outcome: "limit", reason, bound: limit, meter };
  },
  "next-move"({ before, config }) {
    const limit = config.rules.maxRounds;
    const meter = config.progress && { name: "maxRounds", used: before.rounds, limit, unit: "rounds" };
    return { outcome: "limit", reason: "max_rounds", bound: limit, meter };
  },
  reply({ input, record }) {
    if (input.type !== "reply") return false;
    const verdict = verdictOnReply(record.before, input);
    return (
      verdict.kind === "fail" && {
        outcome: "failed",
        reason: verdict.reason,
        detail: explanationOf(record.before, input),
      }
    );
  },
  answer: ({ input }) =>
    input.type === "reply" &&
    input.conformity?.conforms === false && {
      outcome: "failed",
      reason: "output_schema",
      bound: MAX_CORRECTIONS,
      detail: input.conformity.problems,
    },
  retry({ config, input, record }) {
    if (input.type !== "failure") return false;
    const verdict = verdictOnFailure(record.before, input);
    if (verdict.kind !== "give_up") return false;
    const { kind: reason, retryAfterMs } = input.failure;
    const bound = verdict.outOfTime ? config.rules.retryDeadlineMs : undefined;
    return {
      outcome: verdict.outcome,
      reason,
      detail: input.error,
      bound,
      retry_after_ms: retryAfterMs ?? undefined,
    };
  },
  progress(context) {
    const guard = trippedGuard(context);
    return guard?.verdict === "stop" && { outcome: "limit", reason: "no_progress", meter: guard.meter };
  },
  budget(context) {
    const isPriced = !context.input.funds?.unpriced.includes(nextModel(context));
    const barring = budgetsAt(context).filter((budget) => budgetRefusal(budget, isPriced) !== null);
    const budget = barring.find((it) => budgetLevel(it) === "exhausted") ?? barring[0];
    if (budget === undefined) return false;
    const reason = budgetRefusal(budget, isPriced);
    const name = reason === "budget_paused" ? "softLimit" : "limit";
    const meter = {
      name,
      used: usedOf(budget),
      limit: budget[name],
      unit: budget.currency,
      budget_id: budget.id,
    };
    return { outcome: reason === "budget_unpriced" ? "failed" : "limit", reason, meter };
  },
  "spend-limit"(context) {
    const allowance = allowanceAt(context);
    if (allowance === undefined) return false;
    const { limit, spent } = allowance;
    if (spent.usd >= limit.usd)
      return {
        outcome: "limit",
        reason: "max_spend",
        meter: { name: "maxSpendUsd", used: spent.usd, limit: limit.usd, unit: "usd" },
      };
    const isCounted =
      context.before.request === null && context.config.spending?.unpriced.includes(nextModel(context));
    const meter = { name: "unpricedRequests", used: spent.unpriced, limit: limit.unpriced, unit: "requests" };
    return (
      isCounted === true &&
      spent.unpriced >= limit.unpriced && { outcome: "limit", reason: "max_requests", meter }
    );
  },
  compaction({ config, input, record }) {
    if (input.type !== "outline" || !config.compaction) return false;
    const { fixed, newest } = input.outline;
    const limit = triggerIn(record.before);
    const reason = planPass(limit, config.compaction.tiers, input.outline);
    const used = fixed + (reason === "batch_too_large" ? newest.masked : 0);
    return { outcome: "failed", reason, meter: { name: "contextWindow", used, limit, unit: "tokens" } };
  },
  verify({ before }) {
    const meter = { name: "repairs", used: before.verifying?.repairs, limit: MAX_REPAIRS, unit: "rounds" };
    return verdictOnTests(before) === "fail" && { outcome: "failed", reason: "verification", meter };
  },
};

const NO_DETAILS = { bound: undefined, meter: undefined, detail: undefined, retry_after_ms: undefined };

function isBorneOut({ rule, outcome, why }: Ending, context: Context): boolean {
  const { ending, phase } = context.before;
  const given = { outcome, ...why };
  // An end that has waited for its snapshot is still the same end, unless the turn was stopped meanwhile.
  if (ending && phase !== "stopping")
    return rule === ending.rule && shows(given, { ...NO_DETAILS, outcome: ending.outcome, ...ending.why });
  const reason = REASONS[rule]?.(context);
  return (
    (rule === "stop") === (phase === "stopping") && !!reason && shows(given, { ...NO_DETAILS, ...reason })
  );
}

export const early_end_gives_its_true_reason = routeLaw({
  says: "a turn that fails, reaches a limit or is cancelled names the cause that the facts bear out, with the setting and both of its numbers",
  on: {
    "turn.failed": ({ rule, data }, context) => isBorneOut({ rule, outcome: "failed", why: data }, context),
    "turn.limited": ({ rule, data }, context) => isBorneOut({ rule, outcome: "limit", why: data }, context),
    "turn.cancelled": ({ rule, data }, context) =>
      isBorneOut({ rule, outcome: "cancelled", why: data }, context),
    "tree.reading": ({ next }, context) =>
      !next.ending || (context.before.phase !== "stopping" && isBorneOut(next.ending, context)),
  },
  after: {
    tree: ({ before, after }) =>
      !before.ending ||
      before.phase === "stopping" ||
      after.phase === before.ending.outcome ||
      same(after.ending, before.ending),
  },
});
