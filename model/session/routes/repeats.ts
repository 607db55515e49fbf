// Routes calls and limits through the progress rule.
import { usedOf } from "../../limits/budget.ts";
import {
  countRepeat,
  isNearLastRound,
  isNearLimit,
  repeatsAfter,
  repeatVerdict,
} from "../../turn/progress.ts";
import type { Decision } from "../decision.ts";
import { traitsOf } from "../lookup.ts";
import type { DataOf } from "../schema/events.ts";
import type { WorkResult } from "../schema/facts.ts";
import { NO_REPEATS, type RepeatState } from "../schema/progress.ts";
import type { Meter } from "../schema/reasons.ts";
import type { Ending, Next, OpenCall, OpenJob } from "../schema/state.ts";
import { subagentJobs } from "../subagent-lookup.ts";
import { meterOf } from "./budgets.ts";
import { dollarMeter } from "./spend-limit.ts";

export type Settled = Omit<DataOf<"tool.completed">, "tool_call_id" | "tool_name" | "duration_ms">;

/** A prime that keeps each step below 2^53. */
const HASH_MODULUS = 35_184_372_088_777;

function hashOf(...parts: (string | number | undefined)[]): number {
  const key = parts.join(" ");
  let hash = 0;
  for (let at = 0; at < key.length; at++) hash = (hash * 131 + key.charCodeAt(at)) % HASH_MODULUS;
  return hash;
}

function callHash(work: OpenCall | OpenJob): number {
  return hashOf(work.name, work.arguments.$text);
}

function mostTimes({ echoes }: RepeatState): number {
  return Math.max(0, ...echoes.map(({ times }) => times));
}

/** A warning stays in force until the count falls below where it was given. */
function withCounts({ warnedAt }: RepeatState, echoes: RepeatState["echoes"]): RepeatState {
  const isInForce = warnedAt !== null && echoes.some(({ times }) => times >= warnedAt);
  return { echoes, warnedAt: isInForce ? warnedAt : null };
}

/** Without a fingerprint, the texts are compared as they are. */
function resultHash(
  work: OpenCall | OpenJob,
  result: WorkResult & Partial<Pick<Settled, "status" | "cause" | "job_id">>,
  fingerprint: string | undefined,
): number {
  const { status, cause, text, error, exit_code, output, diagnostics = [] } = result;
  const images = (result.images ?? []).map(({ base64 }) => base64.$text);
  if (fingerprint !== undefined)
    return hashOf(callHash(work), status, cause, fingerprint, exit_code, output.dropped_bytes, ...images);
  return hashOf(
    callHash(work),
    status,
    cause,
    text?.$text,
    error?.$text,
    exit_code,
    output.produced_bytes,
    result.job_id,
    ...images,
    ...diagnostics.map((warning) => warning.$text),
  );
}

/** What a call's result does to the counts. */
export function countRepeats(
  decision: Decision,
  call: OpenCall,
  settled: Settled,
  fingerprint?: string,
): Next {
  if (decision.config.progress === undefined) return {};
  const { repeats = NO_REPEATS, timeouts = NO_REPEATS } = decision.state;
  const { status, cause } = settled;
  // Waiting on a job takes time, and is what the model should do.
  if ((call.intent.kind === "jobs" && status === "detached") || cause === "kernel_busy") return {};
  // The job's end has been counted, and a wait that names the job differs each time.
  if (decision.config.judgesJobsAtEnd && settled.job_status !== undefined) return {};
  const usesSubagents = call.intent.kind === "run" && call.intent.children !== undefined;
  const awaitsSubagents = call.intent.kind === "run" && call.intent.children === "awaits";
  if (awaitsSubagents && settled.success !== false && subagentJobs(decision.state).length > 0) return {};
  if (status === "detached")
    return { timeouts: withCounts(timeouts, countRepeat(timeouts.echoes, callHash(call))) };

  const hash = resultHash(call, settled, fingerprint);
  const traits = traitsOf(decision.config, call.name);
  // After an edit, the command that hung is another command.
  const isEdit =
    settled.success &&
    call.intent.kind === "run" &&
    !usesSubagents &&
    traits?.readOnly === false &&
    !traits.detaches;
  return {
    repeats: withCounts(repeats, repeatsAfter(repeats.echoes, hash)),
    ...(isEdit && timeouts.echoes.length > 0 && { timeouts: NO_REPEATS }),
  };
}

/** A job that ends by itself was only slow. Its end counts as progress, unless it fails as it did before. */
export function countJobRepeats(
  { state, config }: Decision,
  job: OpenJob,
  failure: { result: WorkResult; fingerprint: string | undefined } | null,
): Next {
  const { timeouts, repeats } = state;
  const others = timeouts?.echoes.filter(({ print }) => print !== callHash(job)) ?? [];
  const next = timeouts && { timeouts: withCounts(timeouts, others) };
  const isCounted = config.judgesJobsAtEnd && config.progress && job.owner === "model";
  if (!isCounted || failure === null) return { ...next, ...(repeats && { repeats: NO_REPEATS }) };
  const hash = resultHash(job, failure.result, failure.fingerprint);
  const earlier = repeats ?? NO_REPEATS;
  return { ...next, repeats: withCounts(earlier, repeatsAfter(earlier.echoes, hash)) };
}

function advise(decision: Decision, data: DataOf<"input.advice">, next: Next): void {
  const mail = { [decision.nextSequence]: { kind: "reminder" } } as const;
  decision.emit({ type: "input.advice", rule: "progress", data, next: { ...next, mail } });
}

/** Warns a model that repeats itself. Returns the turn's end if it has kept on after the warning. */
export function checkRepeats(decision: Decision): Ending | null {
  for (const [slot, name] of [
    ["repeats", "maxRepeats"],
    ["timeouts", "maxTimeouts"],
  ] as const) {
    const [counts, limit] = [decision.state[slot], decision.config.progress?.[slot]];
    if (!counts || !limit) continue;
    const meter: Meter = { name, used: mostTimes(counts), limit, unit: "calls" };
    const verdict = repeatVerdict(limit, meter.used, counts.warnedAt);
    if (verdict === "stop")
      return { rule: "progress", outcome: "limit", why: { reason: "no_progress", meter } };
    if (verdict === "warn")
      advise(decision, { kind: "going_in_circles", meter }, { [slot]: { ...counts, warnedAt: meter.used } });
  }
  return null;
}

export function roundsMeter({ state, config }: Decision): Meter {
  return { name: "maxRounds", used: state.rounds, limit: config.rules.maxRounds, unit: "rounds" };
}

export function timeMeter({ state, config, now }: Decision): Meter {
  return {
    name: "timeoutMs",
    used: now - state.runStartedAt,
    limit: config.rules.timeoutMs ?? 0,
    unit: "ms",
  };
}

function nearLimit(decision: Decision): Meter | undefined {
  const [rounds, time] = [roundsMeter(decision), timeMeter(decision)];
  if (isNearLastRound(rounds.used, rounds.limit)) return rounds;
  if (time.limit > 0 && isNearLimit(time.used, time.limit)) return time;
  const dollars = dollarMeter(decision);
  if (dollars !== undefined && isNearLimit(dollars.used, dollars.limit)) return dollars;
  const budget = decision.funds?.budgets.find((it) => isNearLimit(usedOf(it), it.softLimit ?? it.limit));
  return budget && meterOf(budget, budget.softLimit === null ? "limit" : "softLimit");
}

export function adviseWrapUp(decision: Decision): void {
  if (decision.config.progress === undefined || decision.state.wrappedUp) return;
  const meter = nearLimit(decision);
  if (meter !== undefined) advise(decision, { kind: "wrap_up", meter }, { wrappedUp: true });
}
