// The timeline's lanes. To add one, say which events open and close its spans.
import type { Event } from "../../../model/session/schema/events.ts";
import { many } from "../explain/amounts.ts";
import { type EventContext, isSubagentJob } from "../explain/event-context.ts";
import { STATUS_TONES } from "../explain/subagents.ts";
import type { EntryNumber, Lane, Span, Tone } from "./data.ts";
import type { PhraseTable } from "./string-tables.ts";

type Mark = { opens: string; label: string } | { closes: string; tone: Tone } | null;

const CUTS_A_PASS_SHORT: Event["type"][] = [
  "turn.failed",
  "turn.limited",
  "turn.cancelled",
  "turn.interrupted",
];

const LANES: Record<string, (context: EventContext) => Mark> = {
  "Model calls"({ event: { type, data }, state }) {
    if (type === "output.message.started") {
      return {
        opens: "request",
        label: data.attempt === 1 ? `round ${state.rounds + 1}` : `attempt ${data.attempt}`,
      };
    }
    if (type === "context.summarizing") return { opens: "summary", label: "summary" };
    if (type === "context.summarized") return { closes: "summary", tone: data.success ? "plain" : "bad" };
    if (type === "errand.abandoned") return { closes: data.kind, tone: "bad" };
    if (type === "output.message.completed") return { closes: "request", tone: "plain" };
    return type === "output.message.discarded" ? { closes: "request", tone: "bad" } : null;
  },

  "Tool calls"({ event: { type, data }, label }) {
    if (type === "tool.started") return { opens: data.tool_call.id, label: label(data.tool_call.id) };
    if (type !== "tool.completed") return null;
    if (data.status === "detached") return { closes: data.tool_call_id, tone: "warning" };
    return { closes: data.tool_call_id, tone: data.success ? "good" : "bad" };
  },

  Jobs({ event, label }) {
    const { type, data } = event;
    if (type === "job.started" && !isSubagentJob(event))
      return { opens: data.job_id, label: label(data.job_id) };
    return type === "job.ended" ? { closes: data.job_id, tone: data.success ? "good" : "bad" } : null;
  },

  Subagents({ event: { type, data }, label }) {
    if (type === "child.spawned" || type === "child.reassigned")
      return { opens: data.job_id, label: label(data.job_id) };
    return type === "child.reported" ? { closes: data.job_id, tone: STATUS_TONES[data.status] } : null;
  },

  Compaction({ event: { type, data } }) {
    if (type === "context.measured" && data.tokens > data.trigger)
      return { opens: "pass", label: `from ${many(data.tokens, "token")}` };
    if (type === "context.compacted") return { closes: "pass", tone: "good" };
    return CUTS_A_PASS_SHORT.includes(type) ? { closes: "pass", tone: "bad" } : null;
  },

  Tests({ event: { type, data } }) {
    if (type === "verify.started") return { opens: "verify", label: `${data.stage} the work` };
    if (type === "errand.abandoned") return { closes: data.kind, tone: "bad" };
    return type === "verify.completed"
      ? { closes: "verify", tone: data.verdict === "passes" ? "good" : "bad" }
      : null;
  },
};

/** Most runs have none, so these are drawn only if they have a span. */
const OCCASIONAL_LANES = ["Subagents", "Compaction", "Tests"];

export class Lanes {
  readonly #phrases: PhraseTable;
  readonly #lanes = Object.entries(LANES).map(([name, markOf]) => ({
    name,
    markOf,
    spans: [] as Span[],
    open: new Map<string, Span>(),
  }));

  constructor(phrases: PhraseTable) {
    this.#phrases = phrases;
  }

  see(context: EventContext, at: number, place: EntryNumber): void {
    const { event } = context;
    for (const { markOf, spans, open } of this.#lanes) {
      // Whatever is open lasts at least until now, also if the journal never says how it ended.
      for (const span of open.values()) span.to = at;
      // What was in flight at a fork belongs to its source.
      if (event.type === "session.forked") open.clear();

      const mark = markOf(context);
      if (mark === null) continue;
      if ("opens" in mark) {
        const span: Span = {
          from: at,
          to: at,
          tone: "quiet",
          label: this.#phrases.put(mark.label),
          place,
        };
        spans.push(span);
        open.set(mark.opens, span);
      } else {
        Object.assign(open.get(mark.closes) ?? {}, { tone: mark.tone, place });
        open.delete(mark.closes);
      }
    }
  }

  /** A subagent's records may continue after its parent's last, and what the parent had open lasts as long. */
  extendTo(at: number): void {
    for (const { open } of this.#lanes) for (const span of open.values()) span.to = at;
  }

  all(): Lane[] {
    return this.#lanes
      .filter(({ name, spans }) => spans.length > 0 || !OCCASIONAL_LANES.includes(name))
      .map(({ name, spans }) => ({ name, spans }));
  }
}
