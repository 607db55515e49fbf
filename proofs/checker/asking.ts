// Runs the code of a law that reads events, which may throw, change its memory, or read what the model does not know.
import { Broken } from "../../laws/session/follow.ts";
import type { EventLaw, Eventually } from "../../laws/session-law.ts";
import type { TraceEvent } from "../../laws/trace-law.ts";
import { takeUnreadable } from "./labels.ts";
import { Undecidable } from "./memories.ts";

/** Whatever `work` gives or throws counts only if it has read nothing that the model leaves open. */
export function withoutOpenParts<Result>(work: () => Result): Result {
  let outcome: { result: Result } | { error: unknown };
  try {
    outcome = { result: work() };
  } catch (error) {
    outcome = { error };
  }
  const path = takeUnreadable();
  if (path !== null)
    throw new Undecidable(
      `it reads ${path}, and the model knows no texts, times, sequences or amounts. Read only types, ids, names and statuses, or check it against real runs with "lawful replay --laws"`,
    );
  if ("error" in outcome) throw outcome.error;
  return outcome.result;
}

/** The law's memory after the events, or a Broken. */
export function followEvents(law: EventLaw, from: unknown, events: readonly TraceEvent[]): unknown {
  let memory = typeof from === "object" ? structuredClone(from) : from;
  for (const [index, event] of events.entries()) {
    try {
      const answer = law.holds(memory, event);
      if (answer !== true) return Broken.byAnswer(index, answer);
      if (law.track) memory = law.track(memory, event);
    } catch (error) {
      return Broken.byError(index, error);
    }
  }
  return memory;
}

/** What `whenever` gave for an event that calls for a later one. */
export type Cause = string | true;

function asked<Answer>(part: string, kinds: string[], question: () => Answer): Answer {
  return withoutOpenParts(() => {
    let answer: Answer;
    try {
      answer = question();
    } catch (error) {
      throw new Undecidable(`its ${part} throws: ${error instanceof Error ? error.message : error}`);
    }
    if (kinds.includes(typeof answer)) return answer;
    throw new Undecidable(`its ${part} gives ${String(answer)}; give true or false`);
  });
}

export function isFollowed(law: Eventually, cause: Cause, events: readonly TraceEvent[]): boolean {
  return events.some((event) => asked("follows", ["boolean"], () => law.follows(event, cause)));
}

/** The events that call for a later one, and whether these same events bring it. */
export function causesIn(
  law: Eventually,
  events: readonly TraceEvent[],
): { index: number; cause: Cause; isMet: boolean }[] {
  return events.flatMap((event, index) => {
    const cause = asked("whenever", ["boolean", "string"], () => law.whenever(event));
    return cause ? [{ index, cause, isMet: isFollowed(law, cause, events.slice(index + 1)) }] : [];
  });
}
