// Watches from the effects' side, where the journal's own account cannot vouch for itself.
import type Database from "better-sqlite3";
import type { JournalRecord } from "../../engine/core/record.ts";
import { callOf } from "../../model/session/lookup.ts";
import type { Event } from "../../model/session/schema/events.ts";
import { CHILD, type Effect } from "../rig/actions.ts";

const LAST_RECORD = `
  SELECT body FROM records WHERE session = (SELECT number FROM sessions WHERE id = ?)
  ORDER BY sequence DESC LIMIT 1`;

/** A summary that waits before it asks may have other records come after its own. */
const LAST_OF_TASKS = LAST_RECORD.replace("ORDER BY", `AND body LIKE '%"errand":%' ORDER BY`);

function waitsToAsk({ type, data }: Event): boolean {
  return type === "context.summarizing" && data.wait_ms > 0;
}

/** The only tool of the rig that may run twice, and a subagent, which continues from its own journal. */
const HARMLESS = ["search", CHILD];

function callsFor({ type, data, next }: Event, effect: Effect): boolean {
  switch (effect.kind) {
    case "request":
      return type === "output.message.started" || type === "context.summarizing";
    case "tree":
      return type === "tree.reading" || type === "processes.stopped";
    case "tests":
      return type === "verify.started" || type === "processes.stopped";
    case "TERM tests":
      return type === "verify.stopping" || type === "turn.stopping";
    case "KILL tests":
      return type === "verify.killing" || type === "turn.killing";
    case "TERM processes":
      return type === "processes.stopping";
    case "KILL processes":
      return type === "processes.killing" || type === "turn.killing";
    case "stop_waiting":
      return type === "tool.wait_expired" && data.tool_call_id === callOf(effect.work);
    case "abort":
      return type === "turn.stopping";
    case "run":
      if (type === "child.resumed" || type === "job.restarted") return data.job_id === effect.work;
      if (type === "tool.started") return data.tool_call.id === callOf(effect.work) && !data.queued;
      if (type === "job.ended") return next.calls?.[callOf(effect.work)]?.queued === false;
      return type === "job.started" && data.job_id === effect.work;
    case "TERM":
      if (type === "turn.stopping") return data.calls.includes(callOf(effect.work));
      return type === "job.stopping" && data.job_id === effect.work;
    case "KILL":
      if (type === "turn.killing") return data.calls.includes(callOf(effect.work));
      return type === "job.killing" && data.job_id === effect.work;
  }
}

interface WireMessage {
  tool_calls?: { id: string }[];
  tool_call_id?: string;
}

/** Whether each call in a request is followed at once by its result. */
function isPaired(body: string): boolean {
  const owed: string[] = [];
  for (const message of (JSON.parse(body) as { messages: WireMessage[] }).messages) {
    if (message.tool_call_id !== owed.shift()) return false;
    owed.push(...(message.tool_calls ?? []).map(({ id }) => id));
  }
  return owed.length === 0;
}

export class Witness {
  readonly faults: string[] = [];
  /** The work that a person has approved, and that has not started since. */
  readonly approved = new Set<string>();
  readonly #askedTools: readonly string[];
  readonly #ran = new Set<string>();
  readonly #eventsOf: (query: string) => Event[];

  /** `reader` is a connection of its own, which sees only what has been committed. */
  constructor(reader: Database.Database, sessionId: string, askedTools: readonly string[]) {
    this.#askedTools = askedTools;
    this.#eventsOf = (query) => {
      const body = reader.prepare<[string], string>(query).pluck().get(sessionId);
      return body === undefined ? [] : (JSON.parse(body) as JournalRecord).events;
    };
  }

  see(effect: Effect): void {
    const isCommitted =
      this.#eventsOf(LAST_RECORD).some((event) => callsFor(event, effect)) ||
      (["tree", "tests"].includes(effect.kind) &&
        this.#eventsOf(LAST_OF_TASKS).some((event) => callsFor(event, effect))) ||
      (effect.kind === "request" && this.#eventsOf(LAST_OF_TASKS).some(waitsToAsk));
    if (!isCommitted) {
      this.faults.push(`an effect (${effect.kind}) started before its commit`);
    }
    if (effect.kind === "request" && !isPaired(effect.body ?? "")) {
      this.faults.push("a request held a call without its result");
    }
    if (effect.kind === "run" && this.#askedTools.includes(effect.tool) && !this.approved.delete(effect.work))
      this.faults.push(`a call (${effect.tool}) ran without an approval of its own`);
    if (effect.kind !== "run" || HARMLESS.includes(effect.tool)) return;
    if (this.#ran.has(effect.work)) this.faults.push(`an unsafe call (${effect.tool}) ran twice`);
    this.#ran.add(effect.work);
  }
}
