// Holds a recorded journal to every session law that has a monitor.
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import * as clientLaws from "../client.ts";
import * as longRunLaws from "../long-run.ts";
import * as nestedLaws from "../nested.ts";
import * as parentLaws from "../parent.ts";
import * as sessionLaws from "../session.ts";
import { BROKEN, type Decided, type Monitor } from "./monitor.ts";

const LAWS = { ...sessionLaws, ...longRunLaws, ...parentLaws, ...clientLaws, ...nestedLaws };

export interface Break {
  law: string;
  says: string;
  sequence: number;
}

interface Followed {
  law: string;
  says: string;
  monitor: Monitor;
  memory: unknown;
}

/** As `follow`, over states that were folded once for all the monitors. Null if the promise is kept. */
function brokenAt(followed: Followed, decided: Decided, states: readonly SessionState[]): number | null {
  const { monitor } = followed;
  let { sequence } = decided.before;
  try {
    for (const event of decided.events) {
      const before = states[sequence++ - decided.before.sequence] as SessionState;
      followed.memory = monitor.see(followed.memory, event, before, decided.input);
      if (followed.memory === BROKEN) return sequence;
    }
    if (monitor.rest) followed.memory = monitor.rest(followed.memory, decided);
    return followed.memory === BROKEN ? sequence : null;
  } catch {
    // A journal can hold states that no rule leads to, such as a request before the session's creation.
    return sequence;
  }
}

export class Trace {
  state: SessionState = NEW_SESSION;
  #following: Followed[] = Object.entries(LAWS).flatMap(([law, statement]) => {
    if (!("monitor" in statement)) return [];
    const monitor = statement.monitor as Monitor;
    return [{ law, says: statement.says, monitor, memory: monitor.start }];
  });

  /** Takes the journal's next record, and gives the laws that it breaks. */
  see({ input, events }: Omit<Decided, "before">): Break[] {
    const decided = { before: this.state, input, events };
    const states: SessionState[] = [];
    for (const event of events) {
      states.push(this.state);
      this.state = evolve(this.state, event);
    }

    const breaks: Break[] = [];
    for (const followed of this.#following) {
      const sequence = brokenAt(followed, decided, states);
      if (sequence === null) continue;
      breaks.push({ law: followed.law, says: followed.says, sequence });
      // Its memory no longer means anything.
      this.#following = this.#following.filter((other) => other !== followed);
    }
    return breaks;
  }
}
