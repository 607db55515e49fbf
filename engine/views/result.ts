// The result of the latest turn, folded from events.

import type { Usage } from "../../model/common/usage.ts";
import type { Meter } from "../../model/session/schema/reasons.ts";
import { answerIsComplete } from "../../model/turn/next-move.ts";
import { costInUnits, meterInUnits } from "../base/amounts.ts";
import type { LawfulError } from "../base/errors.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import type { ChangesSoFar, FileChange } from "./changed-files.ts";
import { type ChangedFile, ChangedFiles } from "./changed-files.ts";
import { type EarlyEnd, explainEnd, retryAtOf } from "./end-reasons.ts";
import { labelOf } from "./prompt/messages.ts";
import { SubagentIndex } from "./subagent-index.ts";
import type { SubagentInfo } from "./subagent-info.ts";
import { type Verification, verificationOf } from "./verification.ts";

export interface RunResult {
  type: "result";
  session_id: string;
  status: "answered" | "failed" | "limit" | "cancelled";
  /** Unless it answered: a code such as "max_rounds", and the cause and the fix in words. */
  reason?: string;
  message?: string;
  /** The bound that stopped it, with both of its numbers. */
  bound?: Meter;
  /** When the provider said that it would take requests again. */
  retry_at?: string;
  answer: string;
  /** Of the whole turn, resumes included. */
  usage: Usage;
  /** What `usage` cost, as an estimate. Null if a request went to a model that has no price. */
  cost_usd: number | null;
  /** What this turn changed in the session's directory. */
  changed_files: ChangedFile[];
  /** True if the list may not be whole. */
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

function verifyIn({ settings }: { settings: string }): unknown {
  return (JSON.parse(settings) as { verify?: unknown } | null)?.verify ?? null;
}

export class LatestTurn {
  #end: CommittedEventOf<keyof typeof STATUSES> | null = null;
  #changes = new ChangedFiles();
  #suite: CommittedEventOf<"verify.completed">["data"] | null = null;
  #repairs = 0;
  #command: unknown = null;
  readonly #roster = new SubagentIndex();
  readonly #children = new Set<string>();

  get written(): FileChange[] {
    return this.#changes.written;
  }

  get changesSoFar(): ChangesSoFar | null {
    return this.#changes.soFar;
  }

  /** Whether it ended the turn. */
  see(event: CommittedEvent): boolean {
    switch (event.type) {
      case "turn.started":
        [this.#changes, this.#suite, this.#repairs] = [new ChangedFiles(), null, 0];
        this.#children.clear();
        break;
      case "child.spawned":
      case "child.reassigned":
      case "child.reported":
        this.#children.add(event.data.child_id);
        break;
      case "verify.completed":
        this.#suite = event.data;
        break;
      case "session.configured":
        // As the rules do, it forgets a run of tests that the session no longer has.
        if (this.#command !== verifyIn(event.data)) this.#suite = null;
        this.#command = verifyIn(event.data);
        break;
      case "session.created":
        this.#command = verifyIn(event.data);
        break;
      case "input.findings":
        this.#repairs += 1;
        break;
      case "turn.completed":
      case "turn.failed":
      case "turn.limited":
      case "turn.cancelled":
        this.#end = event;
        break;
    }
    this.#changes.see(event);
    this.#roster.see(event);
    return this.#end === event;
  }

  /** For a turn whose end could not be recorded. */
  resultOfBreak(sessionId: string, journalHead: string, usage: Usage, error: LawfulError): RunResult {
    return {
      type: "result",
      session_id: sessionId,
      status: "failed",
      reason: error.code,
      message: error.message,
      answer: "",
      usage,
      cost_usd: null,
      changed_files: this.#changes.list(),
      changed_files_partial: true,
      abandoned_jobs: [],
      journal_head: journalHead,
    };
  }

  /** Null before any turn has ended. */
  result(sessionId: string, journalHead: string): RunResult | null {
    const end = this.#end;
    if (end === null) return null;
    const children = [...this.#children].flatMap((id) => this.#roster.get(id)?.info ?? []);
    return {
      type: "result",
      session_id: sessionId,
      status: STATUSES[end.type],
      ...(end.type !== "turn.completed" && whyOf(end)),
      answer: end.data.answer.join(""),
      usage: end.data.usage,
      cost_usd: costInUnits(end.data.spend),
      changed_files: this.#changes.list(),
      changed_files_partial: this.#changes.isPartial,
      ...(this.#suite && { verification: verificationOf(this.#suite, this.#repairs) }),
      abandoned_jobs: end.data.abandoned_jobs.map((job) => ({
        job_id: job.job_id,
        label: labelOf(job),
        ...(job.tool_name === "spawn_agent" && { subagent: true as const }),
      })),
      ...(children.length > 0 && { children }),
      journal_head: journalHead,
    };
  }
}

export function isComplete({ abandoned_jobs: jobs }: RunResult): boolean {
  const subagents = jobs.filter(({ subagent }) => subagent).length;
  return answerIsComplete({ subagents, commands: jobs.length - subagents });
}
