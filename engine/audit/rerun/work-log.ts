// What became of each call of one session. The recording and the rerun are both read this way.
import type { Outcome } from "../../../model/audit/rerun.ts";
import { workOf } from "../../../model/session/lookup.ts";
import type { RefusalFacts } from "../../../model/session/schema/facts.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { jobs } from "../../features/calls/jobs.ts";

export type FileStep = CommittedEventOf<"files.changed">["data"] & { sequence: number };

export interface Ending extends Outcome {
  sequence: number;
  /** Why it was refused, or the policy that asks. */
  cause: string | undefined;
  durationMs?: number;
  text: string;
  error: string | undefined;
  barrier?: RefusalFacts | undefined;
}

/** A call with the job that it may become, a user's command, or a subagent's task. */
export interface LoggedWork {
  /** In a job's form. */
  id: string;
  name: string;
  arguments: string;
  sequence: number;
  /** For a nested call, the cell. */
  parent: LoggedWork | undefined;
  isJob: boolean;
  isSubagent: boolean;
  /** Its changes, with those of its nested calls. */
  steps: FileStep[];
  /** Other work ran beside it, so which changes are its own is not known. */
  sharesChanges: boolean;
  end?: Ending;
}

type EndEvent = CommittedEventOf<"tool.completed" | "job.ended">;

/** `jobs` only tells of other work, which is compared by itself. What it tells depends on timing. */
function outcomeOf({ data }: EndEvent): Outcome {
  const cause = "cause" in data ? data.cause : undefined;
  const { status } = data;
  if (data.tool_name === jobs.spec.name) {
    const isRefused = status === "refused" && cause !== "no_such_job" && cause !== "job_not_named";
    return { status: isRefused ? "refused" : "finished", exitCode: null };
  }
  const hasResult = status === "finished" || status === "failed" || status === "refused";
  const wasDropped = cause === "not_started" || cause === "rewound";
  return { status: hasResult && !wasDropped ? status : "cut", exitCode: data.exit_code ?? null };
}

export class WorkLog {
  readonly works = new Map<string, LoggedWork>();
  readonly steps: FileStep[] = [];

  #add(given: string, name: string, text: string, sequence: number, parent?: string): LoggedWork {
    const id = workOf(given);
    const work = this.works.get(id) ?? {
      ...{ id, name, arguments: text, sequence, isJob: false, isSubagent: false, sharesChanges: false },
      parent: parent === undefined ? undefined : this.works.get(workOf(parent)),
      steps: [],
    };
    this.works.set(id, work);
    return work;
  }

  /** A rewind may settle a call a second time. The first counts. */
  #end(work: LoggedWork, event: EndEvent): LoggedWork | undefined {
    if (work.end !== undefined) return undefined;
    const { data, sequence } = event;
    const cause = ("law" in data && data.law) || ("cause" in data ? data.cause : undefined);
    work.end = {
      ...outcomeOf(event),
      sequence,
      cause,
      durationMs: data.duration_ms,
      text: data.text ?? "",
      error: data.error,
    };
    return work;
  }

  /** The calls and jobs that may have made these changes, with a cell in place of its nested calls. */
  authorsOf({ tool_call_id, job_id, candidates = [] }: FileStep): LoggedWork[] {
    const works = [tool_call_id, job_id, ...candidates].flatMap(
      (id) => this.works.get(workOf(id ?? "")) ?? [],
    );
    return [...new Set(works.map((work) => work.parent ?? work))];
  }

  #addStep(step: FileStep): void {
    this.steps.push(step);
    const authors = this.authorsOf(step);
    const hasOthers = authors.length > 1 || step.candidates?.some((id) => !this.works.has(workOf(id)));
    for (const author of authors) {
      author.steps.push(step);
      if (hasOthers || step.background || step.late) author.sharesChanges = true;
    }
  }

  /** The work that this event has ended, if any. */
  see(event: CommittedEvent): LoggedWork | undefined {
    const { type, data, sequence } = event;
    switch (type) {
      case "output.message.completed":
        for (const part of data.message.content)
          if (part.type === "tool_call") this.#add(part.id, part.name, part.arguments, sequence);
        break;
      case "tool.started":
        this.#add(
          data.tool_call.id,
          data.tool_call.name,
          data.tool_call.arguments,
          sequence,
          data.parent_call_id,
        );
        break;
      case "job.started":
        this.#add(data.job_id, data.tool_name, data.arguments, sequence).isJob = true;
        break;
      case "child.spawned":
      case "child.reassigned": {
        const task = this.#add(data.job_id, "spawn_agent", "", sequence);
        Object.assign(task, { arguments: data.prompt, isSubagent: true, sharesChanges: true });
        break;
      }
      case "files.changed":
        this.#addStep({ ...data, sequence });
        break;
      case "tool.completed": {
        const work = this.#add(
          data.tool_call_id,
          data.tool_name,
          data.arguments ?? "",
          sequence,
          data.parent_call_id,
        );
        return data.status === "detached" && work.name !== jobs.spec.name
          ? undefined
          : this.#end(work, event);
      }
      case "job.ended":
        return this.#end(this.#add(data.job_id, data.tool_name, data.arguments, sequence), event);
    }
    return undefined;
  }
}

export function wasCut({ end }: LoggedWork): boolean {
  return end === undefined || end.status === "cut";
}
