// A counterexample: the inputs of a run, and the events that they gave, in words and as JSON.
import type { CallClass } from "../../laws/session/worlds/state.ts";
import { MOVES, type Step } from "../../laws/session/worlds/steps.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { ORIGIN } from "./renaming.ts";

export interface StoryEvent {
  sequence: number;
  type: Event["type"];
  /** Its tool, status and reason, and which call or job it is about. */
  about: string;
  /** On the event that breaks the law, or that nothing follows. */
  marked?: true;
}

export interface StoryStep {
  /** Null for something that the session does not see. */
  input: Input["type"] | null;
  says: string;
  at_ms: number;
  events: StoryEvent[];
}

export interface Story {
  world: string;
  steps: StoryStep[];
  /** For an `eventually`: the steps that then repeat forever. If there are none, nothing more happens. */
  loop?: StoryStep[];
}

const TOLD = [
  "law",
  "tool_name",
  "stage",
  "kind",
  "status",
  "cause",
  "reason",
  "verdict",
  "strategy_used",
  "part",
];

/** Of the first call that an input brings. */
function factsIn(input: Input): unknown {
  const call = input.type === "reply" ? input.parts.find((part) => part.type === "tool_call") : input;
  return call && "intent" in call && "facts" in call.intent ? call.intent.facts : undefined;
}

/** Numbers the calls, jobs and subagents in their order, where a job keeps the number of its call. */
export class Narrator {
  readonly #numbers = new Map<string, number>();

  #nameOf(id: string): string {
    const [prefix, digits = ""] = id.split("_");
    if (!this.#numbers.has(digits)) this.#numbers.set(digits, this.#numbers.size + 1);
    return `${prefix === "session" ? "subagent" : prefix} ${this.#numbers.get(digits)}`;
  }

  #about({ type, data }: Event): string {
    if (type === "tool.started")
      return `${this.#nameOf(data.tool_call.id)}, ${data.tool_call.name}${data.rerun ? ", again" : ""}`;
    if (type === "output.message.started") return data.attempt > 1 ? `attempt ${data.attempt}` : "";
    if (type === "session.rewound" || type === "session.forked")
      return `to event ${data.to - ORIGIN.sequence}`;
    const fields = data as Record<string, unknown>;
    const id = fields.tool_call_id ?? fields.child_id ?? fields.job_id;
    const words = [typeof id === "string" && this.#nameOf(id), ...TOLD.map((key) => fields[key])];
    return words.filter((word) => typeof word === "string").join(", ");
  }

  /** `marked` is the index of an event. */
  tell({ move, record, state }: Step, marked = -1, calls: readonly CallClass[] = []): StoryStep {
    const events = (record?.events ?? []).map((event, index) => ({
      sequence: (record?.before.sequence ?? 0) - ORIGIN.sequence + index + 1,
      type: event.type,
      about: this.#about(event),
      ...(index === marked && ({ marked: true } as const)),
    }));
    const facts = record && factsIn(record.input);
    const words = calls.find((call) => call.facts === facts)?.words;
    const says =
      move === "create" ? "The session is created" : MOVES[move].says + (words ? ` that ${words}` : "");
    return { input: record?.input.type ?? null, says, at_ms: state.now - ORIGIN.now, events };
  }
}
