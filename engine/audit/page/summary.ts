// The page's header: what was asked, and how it came out.

import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import type { Phase } from "../../../model/turn/turn.ts";
import { ENDINGS } from "../explain/causes.ts";
import { holdsChild, type Moment } from "../explain/moments.ts";
import type { Summary } from "./data.ts";
import type { Texts } from "./shelves.ts";

const AT_REST: Partial<Record<Phase, Summary["outcome"]>> = {
  idle: { tone: "quiet", text: "No turn has started" },
  answered: { tone: "good", text: "Answered" },
  failed: { tone: "bad", text: "Failed" },
  limit: { tone: "warning", text: "Stopped at a limit" },
  cancelled: { tone: "warning", text: "Cancelled" },
};

export class Summariser {
  readonly #texts: Texts;
  readonly #messages: { sequence: number; text: number }[] = [];
  readonly #earlyEnds: { sequence: number; why: string }[] = [];
  readonly #models = new Set<string>();
  readonly #counts = { replies: 0, calls: 0, jobs: 0 };
  #cwd: string | null = null;
  #last: Moment | null = null;

  constructor(texts: Texts) {
    this.#texts = texts;
  }

  see(moment: Moment): void {
    const { sequence, event } = moment;
    const { type, data } = event;
    this.#last = moment;
    if (type === "session.created" || type === "session.configured") {
      this.#models.add(data.model);
      this.#cwd = data.cwd;
    }
    if (type === "provider.fallback") this.#models.add(data.to);
    if (type === "input.message") {
      for (const { text } of data.message.content)
        this.#messages.push({ sequence, text: this.#placeOf(text) });
    }
    if (type === "turn.failed" || type === "turn.limited" || type === "turn.cancelled") {
      this.#earlyEnds.push({ sequence, why: ENDINGS[data.reason] });
    }
    if (type === "output.message.completed") this.#counts.replies += 1;
    if (type === "tool.started") this.#counts.calls += 1;
    if (type === "job.started" && !holdsChild(event)) this.#counts.jobs += 1;
  }

  /** A text of an earlier record is on the registry already. */
  #placeOf(ref: TextRef): number {
    return this.#texts.put(ref, this.#last?.text(ref) ?? null);
  }

  /** As the conversation stands at the end, so without what a rewind has cut off. */
  summary(isKept: (sequence: number) => boolean): Summary {
    const { phase, answer } = this.#last === null ? NEW_SESSION : evolve(this.#last.state, this.#last.event);
    const { tone, text } = AT_REST[phase] ?? { tone: "warning", text: "Unfinished" };
    const endedEarly = phase === "failed" || phase === "limit" || phase === "cancelled";
    const end = endedEarly ? this.#earlyEnds.findLast(({ sequence }) => isKept(sequence)) : undefined;
    const task = this.#messages.find(({ sequence }) => isKept(sequence)) ?? this.#messages[0];
    return {
      task: task?.text ?? null,
      answer: phase === "answered" ? answer.map((ref) => this.#placeOf(ref)) : [],
      outcome: { tone, text: end === undefined ? text : `${text}: ${end.why}` },
      models: [...this.#models],
      cwd: this.#cwd,
      ...this.#counts,
    };
  }
}
