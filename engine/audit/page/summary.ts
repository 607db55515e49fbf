// The page's header: what was asked, and how it came out.

import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import type { Phase } from "../../../model/turn/turn.ts";
import { ENDINGS } from "../explain/causes.ts";
import { type EventContext, isSubagentJob } from "../explain/event-context.ts";
import type { ReportSummary } from "./data.ts";
import type { TextTable } from "./string-tables.ts";

const OUTCOMES: Partial<Record<Phase, ReportSummary["outcome"]>> = {
  idle: { tone: "quiet", text: "No turn has started" },
  answered: { tone: "good", text: "Answered" },
  failed: { tone: "bad", text: "Failed" },
  limit: { tone: "warning", text: "Stopped at a limit" },
  cancelled: { tone: "warning", text: "Cancelled" },
};

export class SummaryBuilder {
  readonly #texts: TextTable;
  readonly #messages: { sequence: number; text: number }[] = [];
  readonly #earlyEnds: { sequence: number; why: string }[] = [];
  readonly #models = new Set<string>();
  readonly #counts = { replies: 0, calls: 0, jobs: 0 };
  #cwd: string | null = null;
  #last: EventContext | null = null;

  constructor(texts: TextTable) {
    this.#texts = texts;
  }

  see(context: EventContext): void {
    const { sequence, event } = context;
    const { type, data } = event;
    this.#last = context;
    if (type === "session.created" || type === "session.configured") {
      this.#models.add(data.model);
      this.#cwd = data.cwd;
    }
    if (type === "provider.fallback") this.#models.add(data.to);
    if (type === "input.message") {
      for (const { text } of data.message.content)
        this.#messages.push({ sequence, text: this.#indexOf(text) });
    }
    if (type === "turn.failed" || type === "turn.limited" || type === "turn.cancelled") {
      this.#earlyEnds.push({ sequence, why: ENDINGS[data.reason] });
    }
    if (type === "output.message.completed") this.#counts.replies += 1;
    if (type === "tool.started") this.#counts.calls += 1;
    if (type === "job.started" && !isSubagentJob(event)) this.#counts.jobs += 1;
  }

  /** A text of an earlier record is in the table already. */
  #indexOf(ref: TextRef): number {
    return this.#texts.put(ref, this.#last?.text(ref) ?? null);
  }

  /** As the conversation stands at the end, so without what a rewind has cut off. */
  summary(isKept: (sequence: number) => boolean): ReportSummary {
    const { phase, answer } = this.#last === null ? NEW_SESSION : evolve(this.#last.state, this.#last.event);
    const { tone, text } = OUTCOMES[phase] ?? { tone: "warning", text: "Unfinished" };
    const endedEarly = phase === "failed" || phase === "limit" || phase === "cancelled";
    const end = endedEarly ? this.#earlyEnds.findLast(({ sequence }) => isKept(sequence)) : undefined;
    const task = this.#messages.find(({ sequence }) => isKept(sequence)) ?? this.#messages[0];
    return {
      task: task?.text ?? null,
      answer: phase === "answered" ? answer.map((ref) => this.#indexOf(ref)) : [],
      outcome: { tone, text: end === undefined ? text : `${text}: ${end.why}` },
      models: [...this.#models],
      cwd: this.#cwd,
      ...this.#counts,
    };
  }
}
