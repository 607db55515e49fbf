// An explainer describes one type of event. This has its types, and the facts that several explainers share.

import type { Usage } from "../../../model/common/usage.ts";
import type { RuleSettings } from "../../../model/session/schema/config.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import type { Phase } from "../../../model/turn/turn.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { TranscriptLine } from "../../views/transcript/line.ts";
import { exactTime, grouped, many } from "./amounts.ts";
import type { EventContext, EventContextOf } from "./event-context.ts";

export type ExplanationTone = TranscriptLine["tone"];

export type StateFact = readonly [name: string, value: string];

/** By the name of its export. Each is imported, so a law that is renamed fails the build. */
export type CitedLaws = Record<string, { says: string }>;

export interface ExplanationParts {
  title: string;
  tone: ExplanationTone;
  /** What the rule compared. A fact that does not apply is false. */
  state: (StateFact | false)[];
  outcome: string;
  laws: CitedLaws;
}

export type Explainers<Types extends Event["type"]> = {
  [Type in Types]: (context: EventContextOf<Type>) => ExplanationParts;
};

const TIME_SETTINGS = {
  toolBlockingBudgetMs: "Longest wait",
  killGraceMs: "Time given to stop",
  jobWaitMs: "Longest wait for jobs",
  timeoutMs: "Time limit of a run",
  retryDeadlineMs: "Deadline for all attempts",
  firstTokenMs: "Time for the first token",
  streamGapMs: "Longest silence",
  quietMs: "Longest time with only pings",
} satisfies Partial<Record<keyof RuleSettings, string>>;

type TimeSetting = keyof typeof TIME_SETTINGS;

const PHASES: Record<Phase, string> = {
  idle: "none had started",
  ready: "between steps",
  generating: "waiting for the model",
  backing_off: "waiting to try a request again",
  running_tools: "running tools",
  waiting_for_jobs: "waiting for jobs",
  checking: "waiting for the engine's own work, such as a summary or the tests",
  stopping: "stopping",
  interrupted: "interrupted",
  waiting: "suspended, until a person answers",
  answered: "ended with an answer",
  failed: "ended in failure",
  limit: "stopped at a limit",
  cancelled: "cancelled",
};

export const NOT_RECORDED = "not recorded";

export function timeSetting(
  { state }: EventContext,
  key: TimeSetting,
  ms = state.config?.rules[key],
): StateFact {
  const value = ms === undefined ? NOT_RECORDED : ms === null ? "none" : exactTime(ms);
  return [`${TIME_SETTINGS[key]} (${key})`, value];
}

export function elapsed({ input }: EventContext, name: string, since: number | null | undefined): StateFact {
  return [name, typeof since === "number" ? exactTime(Math.max(0, input.now - since)) : NOT_RECORDED];
}

export function phaseFact({ state }: EventContext): StateFact {
  return ["The turn", PHASES[state.phase]];
}

export function replyOwedFact({ state }: EventContext): StateFact {
  return ["The model had something to reply to", yesOrNo(state.replyOwed || sizeOf(state.mail) > 0)];
}

export function roundsFact({ state }: EventContext): StateFact {
  return ["Rounds used (maxRounds)", `${state.rounds} of ${state.config?.rules.maxRounds ?? NOT_RECORDED}`];
}

export function runTimeFacts(context: EventContext): StateFact[] {
  const limit = timeSetting(context, "timeoutMs");
  if (context.state.config?.rules.timeoutMs === null) return [limit];
  return [elapsed(context, "The run had taken", context.state.runStartedAt), limit];
}

export function listOf({ label }: EventContext, ids: readonly string[]): string {
  return ids.length === 0 ? "none" : ids.map(label).join("; ");
}

export function sizeOf(table: object): number {
  return Object.keys(table).length;
}

export function yesOrNo(holds: boolean | undefined): string {
  return holds === undefined ? NOT_RECORDED : holds ? "yes" : "no";
}

/** The start of a text on one line, or its size if it was left out. */
export function excerpt({ text }: EventContext, ref: TextRef | undefined, length = 160): string {
  if (ref === undefined) return "";
  const found = text(ref);
  if (found === null) return `(${many(ref.bytes, "byte")}, left out)`;
  return clip(oneLine(found.slice(0, 4 * length)), length);
}

/** The texts of a JSON list, or none if it was left out. The journal may be forged, so it may be no list. */
export function listIn({ text }: EventContext, ref: TextRef): string[] {
  try {
    return (JSON.parse(text(ref) ?? "[]") as unknown[]).map(String);
  } catch {
    return [];
  }
}

export function tokensOf(usage: Usage): string {
  const kinds = [
    `${grouped(usage.input_tokens)} in`,
    usage.cache_read_tokens > 0 && `${grouped(usage.cache_read_tokens)} read from the cache`,
    usage.cache_creation_tokens > 0 && `${grouped(usage.cache_creation_tokens)} written to the cache`,
    `${grouped(usage.output_tokens)} out`,
  ];
  return kinds.filter(Boolean).join(", ");
}
