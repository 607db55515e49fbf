// Holds a recorded journal to every session law that has a monitor.
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { SessionState } from "../../model/session/state.ts";
import * as laws from "../session.ts";
import { type Decided, follow, type Monitor } from "./monitor.ts";

export interface Break {
  law: string;
  sequence: number;
}

export interface Trace {
  state: SessionState;
  /** A law that has broken is not followed further, since its memory no longer means anything. */
  following: { law: string; monitor: Monitor; memory: unknown }[];
  breaks: Break[];
}

export const NEW_TRACE: Trace = {
  state: NEW_SESSION,
  following: Object.entries(laws).flatMap(([law, statement]) => {
    if (!("monitor" in statement)) return [];
    const monitor = statement.monitor as Monitor;
    return [{ law, monitor, memory: monitor.start }];
  }),
  breaks: [],
};

/** Folded over a journal's records, from NEW_TRACE. */
export function checkRecord(trace: Trace, { input, events }: Omit<Decided, "before">): Trace {
  const next: Trace = { state: events.reduce(evolve, trace.state), following: [], breaks: [...trace.breaks] };
  for (const { law, monitor, memory } of trace.following) {
    const followed = follow(monitor, memory, { before: trace.state, input, events });
    if ("memory" in followed) next.following.push({ law, monitor, memory: followed.memory });
    else next.breaks.push({ law, sequence: followed.brokenAt });
  }
  return next;
}
