// The timeline's lanes. To add one, say which events open and close its spans.
import type { Moment } from "../explain/moments.ts";
import type { Lane, Span, Tone } from "./data.ts";
import type { Phrases } from "./shelves.ts";

type Mark = { opens: string; label: string } | { closes: string; tone: Tone } | null;

const LANES: Record<string, (moment: Moment) => Mark> = {
  "Model calls"({ event: { type, data }, state }) {
    if (type === "output.message.started") {
      return {
        opens: "request",
        label: data.attempt === 1 ? `round ${state.rounds + 1}` : `attempt ${data.attempt}`,
      };
    }
    if (type === "output.message.completed") return { closes: "request", tone: "plain" };
    return type === "output.message.discarded" ? { closes: "request", tone: "bad" } : null;
  },

  "Tool calls"({ event: { type, data }, label }) {
    if (type === "tool.started") return { opens: data.tool_call.id, label: label(data.tool_call.id) };
    if (type !== "tool.completed") return null;
    if (data.status === "detached") return { closes: data.tool_call_id, tone: "warning" };
    return { closes: data.tool_call_id, tone: data.success ? "good" : "bad" };
  },

  Jobs({ event: { type, data }, label }) {
    if (type === "job.started") return { opens: data.job_id, label: label(data.job_id) };
    return type === "job.ended" ? { closes: data.job_id, tone: data.success ? "good" : "bad" } : null;
  },
};

export class Lanes {
  readonly #phrases: Phrases;
  readonly #lanes = Object.entries(LANES).map(([name, markOf]) => ({
    name,
    markOf,
    spans: [] as Span[],
    open: new Map<string, Span>(),
  }));

  constructor(phrases: Phrases) {
    this.#phrases = phrases;
  }

  see(moment: Moment, at: number): void {
    const { sequence, event } = moment;
    for (const { markOf, spans, open } of this.#lanes) {
      // Whatever is open lasts at least until now, also if the journal never says how it ended.
      for (const span of open.values()) span.to = at;
      // What was in flight at a fork belongs to its source.
      if (event.type === "session.forked") open.clear();

      const mark = markOf(moment);
      if (mark === null) continue;
      if ("opens" in mark) {
        const span: Span = {
          from: at,
          to: at,
          tone: "quiet",
          label: this.#phrases.put(mark.label),
          sequence,
        };
        spans.push(span);
        open.set(mark.opens, span);
      } else {
        Object.assign(open.get(mark.closes) ?? {}, { tone: mark.tone, sequence });
        open.delete(mark.closes);
      }
    }
  }

  all(): Lane[] {
    return this.#lanes.map(({ name, spans }) => ({ name, spans }));
  }
}
