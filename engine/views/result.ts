// The result of the latest turn, folded from events.

import type { Usage } from "../../model/common/usage.ts";
import { addSpend, NO_SPEND, type Spend } from "../../model/limits/spend-limit.ts";
import type { Meter } from "../../model/session/schema/reasons.ts";
import { answerIsComplete } from "../../model/turn/next-move.ts";
import { meterInUnits } from "../base/amounts.ts";
import type { LawfulError } from "../base/errors.ts";
import { modelsPricedIn, type PriceSource, withPriceSource } from "../base/price-source.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import {
  type ChangedFile,
  listChangedFiles,
  noChanges,
  stepChanges,
  type TurnChanges,
} from "./changed-files.ts";
import { type Cost, costFrom, UNKNOWN_COST } from "./cost.ts";
import { type EarlyEnd, explainEnd, retryAtOf } from "./end-reasons.ts";
import { type QuestionJson, questionJson } from "./events.ts";
import { defineFold, type FoldStep } from "./fold.ts";
import { labelOf } from "./prompt/messages.ts";
import { NO_SUBAGENTS, type SubagentIndex, stepSubagents } from "./subagent-index.ts";
import type { SubagentInfo } from "./subagent-info.ts";
import { type Verification, verificationOf } from "./verification.ts";

/** Its cost is that of `usage`. */
export interface RunResult extends Cost {
  type: "result";
  session_id: string;
  status: "answered" | "failed" | "limit" | "cancelled" | "waiting";
  /** With "waiting": the calls that need an answer, those of subagents included. */
  approvals?: QuestionJson[];
  /** Unless it answered or waits: a code such as "max_rounds", and the cause and the fix in words. */
  reason?: string;
  message?: string;
  /** The bound that stopped it, with both of its numbers. */
  bound?: Meter;
  /** When the provider said that it would take requests again. */
  retry_at?: string;
  answer: string;
  /** Of the whole turn, resumes included. */
  usage: Usage;
  /** What this turn changed in the session's directory. */
  changed_files: ChangedFile[];
  /** True if the list may be incomplete. */
  changed_files_partial: boolean;
  /** With the `verify` setting: what the latest run of the tests showed. */
  verification?: Verification;
  abandoned_jobs: { job_id: string; label: string; subagent?: true }[];
  /** Those that the turn spawned or heard from, if there are any. Their usage is part of `usage` once they report. */
  children?: SubagentInfo[];
  journal_head: string;
}

const STATUSES = {
  "turn.completed": "answered",
  "turn.failed": "failed",
  "turn.limited": "limit",
  "turn.cancelled": "cancelled",
  "turn.suspended": "waiting",
} as const;

function whyOf(end: EarlyEnd): Pick<RunResult, "reason" | "message" | "retry_at" | "bound"> {
  const { reason, meter } = end.data;
  const retryAt = retryAtOf(end);
  return {
    reason,
    message: explainEnd(end),
    ...(meter && { bound: meterInUnits(meter) }),
    ...(retryAt && { retry_at: retryAt }),
  };
}

function verifyCommandIn({ settings }: { settings: string }): unknown {
  return (JSON.parse(settings) as { verify?: unknown } | null)?.verify ?? null;
}

type TurnEnd = CommittedEventOf<keyof typeof STATUSES>;

export function isTurnEnd(event: CommittedEvent): event is TurnEnd {
  return event.type in STATUSES;
}

export interface LatestTurn {
  /** Of the latest turn that has ended or been suspended. */
  readonly end: TurnEnd | null;
  readonly changes: TurnChanges;
  readonly verifyCommand: unknown;
  readonly pricedBySetting: readonly string[];
  readonly priceSources: readonly PriceSource[];
  /** What its subagents have reported. */
  readonly subagentSpend: Spend;
  readonly testRun: CommittedEventOf<"verify.completed">["data"] | null;
  readonly repairs: number;
  readonly subagents: SubagentIndex;
  /** The subagents that this turn has spawned or heard from. */
  readonly subagentIds: ReadonlySet<string>;
}

export const NO_TURN: LatestTurn = {
  end: null,
  changes: noChanges(),
  verifyCommand: null,
  pricedBySetting: [],
  priceSources: [],
  subagentSpend: NO_SPEND,
  testRun: null,
  repairs: 0,
  subagents: NO_SUBAGENTS,
  subagentIds: new Set(),
};

function notePriceOf(turn: Parameters<FoldStep<LatestTurn>>[0], model: string | undefined): void {
  if (model === undefined) return;
  const sources = withPriceSource(turn.priceSources, model, turn.pricedBySetting);
  if (sources !== turn.priceSources) turn.priceSources = [...sources];
}

export const stepLatestTurn: FoldStep<LatestTurn> = (turn, event) => {
  switch (event.type) {
    case "turn.started":
      turn.changes = noChanges();
      turn.testRun = null;
      turn.repairs = 0;
      turn.priceSources = [];
      turn.subagentSpend = NO_SPEND;
      turn.subagentIds = new Set();
      break;
    case "child.spawned":
    case "child.reassigned":
    case "child.reported":
      turn.subagentIds.add(event.data.child_id);
      if (event.type === "child.reported") {
        turn.subagentSpend = addSpend(turn.subagentSpend, event.data.spend ?? NO_SPEND);
        notePriceOf(turn, turn.subagents.byId.get(event.data.child_id)?.info.model);
      }
      break;
    case "output.message.completed":
    case "context.summarized":
      notePriceOf(turn, event.data.model);
      break;
    case "verify.completed":
      turn.testRun = event.data;
      break;
    case "session.created":
    case "session.configured": {
      const command = verifyCommandIn(event.data);
      // The rules also forget a test run once its command has changed.
      if (turn.verifyCommand !== command) turn.testRun = null;
      turn.verifyCommand = command;
      turn.pricedBySetting = modelsPricedIn(event.data.settings);
      break;
    }
    case "input.findings":
      turn.repairs += 1;
      break;
  }
  if (isTurnEnd(event)) turn.end = event;
  stepChanges(turn.changes, event);
  stepSubagents(turn.subagents, event);
};

export const foldLatestTurn = defineFold(stepLatestTurn);

/** Null before any turn has ended. */
export function turnResult(turn: LatestTurn, sessionId: string, journalHead: string): RunResult | null {
  const { end, changes, testRun, repairs } = turn;
  if (end === null) return null;
  const isWaiting = end.type === "turn.suspended";
  const children = [...turn.subagentIds].flatMap((id) => turn.subagents.byId.get(id)?.info ?? []);
  return {
    type: "result",
    session_id: sessionId,
    status: STATUSES[end.type],
    ...(isWaiting
      ? { approvals: end.data.approvals.map(questionJson) }
      : end.type !== "turn.completed" && whyOf(end)),
    answer: isWaiting ? "" : end.data.answer.join(""),
    usage: end.data.usage,
    ...costFrom(
      end.data.spend,
      addSpend(turn.subagentSpend, end.data.unreported_spend ?? NO_SPEND),
      turn.priceSources,
    ),
    changed_files: listChangedFiles(changes),
    // The directory is read again only when the turn ends.
    changed_files_partial: changes.isPartial || (isWaiting && changes.baseline !== null),
    ...(testRun && { verification: verificationOf(testRun, repairs) }),
    abandoned_jobs: (isWaiting ? [] : end.data.abandoned_jobs).map((job) => ({
      job_id: job.job_id,
      label: labelOf(job),
      ...(job.tool_name === "spawn_agent" && { subagent: true as const }),
    })),
    ...(children.length > 0 && { children }),
    journal_head: journalHead,
  };
}

/** For a turn whose end could not be recorded, because the loop halted. */
export function haltedResult(
  turn: LatestTurn,
  sessionId: string,
  journalHead: string,
  usage: Usage,
  error: LawfulError,
): RunResult {
  return {
    type: "result",
    session_id: sessionId,
    status: "failed",
    reason: error.code,
    message: error.message,
    answer: "",
    usage,
    ...UNKNOWN_COST,
    changed_files: listChangedFiles(turn.changes),
    changed_files_partial: true,
    abandoned_jobs: [],
    journal_head: journalHead,
  };
}

export function isComplete({ abandoned_jobs: jobs }: RunResult): boolean {
  const subagents = jobs.filter(({ subagent }) => subagent).length;
  return answerIsComplete({ subagents, commands: jobs.length - subagents });
}
