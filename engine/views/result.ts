// The result of the latest turn, folded from events.
import type { Usage } from "../../model/usage.ts";
import type { LawfulError } from "../errors.ts";
import type { Happening, HappeningOf } from "../journal/record.ts";
import type { FileChange } from "../tools/files.ts";
import { type EarlyEnd, explainEnd, retryAtOf } from "./endings.ts";
import { labelOf } from "./words.ts";

export interface RunResult {
  type: "result";
  session_id: string;
  status: "answered" | "failed" | "limit" | "cancelled";
  /** Unless it answered: a code such as "max_rounds", and the cause and the fix in words. */
  reason?: string;
  message?: string;
  /** When the provider said that it would take requests again. */
  retry_at?: string;
  answer: string;
  /** Of the whole turn, resumes included. */
  usage: Usage;
  /** What write_file and edit_file changed in this turn. */
  changed_files: FileChange[];
  /** True if something else ran that may have changed files too. */
  changed_files_partial: boolean;
  abandoned_jobs: { job_id: string; label: string }[];
  journal_head: string;
}

const STATUSES = {
  "turn.completed": "answered",
  "turn.failed": "failed",
  "turn.limited": "limit",
  "turn.cancelled": "cancelled",
} as const;

const FILE_WRITERS = ["write_file", "edit_file"];
const ACCOUNTED_FOR = [
  ...FILE_WRITERS,
  "read_file",
  "grep_files",
  "glob_files",
  "list_directory",
  "web_fetch",
  "jobs",
];

function whyOf(end: EarlyEnd): Pick<RunResult, "reason" | "message" | "retry_at"> {
  const retryAt = retryAtOf(end);
  return { reason: end.data.reason, message: explainEnd(end), ...(retryAt && { retry_at: retryAt }) };
}

export class LatestTurn {
  #end: HappeningOf<keyof typeof STATUSES> | null = null;
  readonly #changes = new Map<string, FileChange>();
  #partial = false;

  /** Whether it ended the turn. */
  see(happening: Happening): boolean {
    const { type, data } = happening;
    switch (type) {
      case "turn.started":
        this.#changes.clear();
        this.#partial = false;
        break;
      case "tool.started":
        this.#partial ||= !ACCOUNTED_FOR.includes(data.tool_call.name);
        break;
      case "session.rewound":
      case "session.forked":
      case "job.ended":
        this.#partial = true;
        break;
      case "tool.completed":
        this.#partial ||= data.status === "interrupted";
        if (FILE_WRITERS.includes(data.tool_name) && data.details !== undefined)
          this.#note(JSON.parse(data.details));
        break;
      case "turn.completed":
      case "turn.failed":
      case "turn.limited":
      case "turn.cancelled":
        this.#end = happening;
        return true;
    }
    return false;
  }

  /** A file that was added stays added, however often it is then edited. */
  #note({ path, change }: FileChange): void {
    if (!this.#changes.has(path)) this.#changes.set(path, { path, change });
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
      changed_files: [...this.#changes.values()],
      changed_files_partial: true,
      abandoned_jobs: [],
      journal_head: journalHead,
    };
  }

  /** Null before any turn has ended. */
  result(sessionId: string, journalHead: string): RunResult | null {
    const end = this.#end;
    if (end === null) return null;
    return {
      type: "result",
      session_id: sessionId,
      status: STATUSES[end.type],
      ...(end.type !== "turn.completed" && whyOf(end)),
      answer: end.data.answer.join(""),
      usage: end.data.usage,
      changed_files: [...this.#changes.values()],
      changed_files_partial: this.#partial,
      abandoned_jobs: end.data.abandoned_jobs.map((job) => ({ job_id: job.job_id, label: labelOf(job) })),
      journal_head: journalHead,
    };
  }
}
