// Events carry their next state, so this only assigns. A journal therefore opens under any later rules.
import { NO_USAGE } from "../usage.ts";
import type { Next, SessionState } from "./state.ts";

export const NEW_SESSION: SessionState = {
  sequence: 0,
  config: null,
  usage: NO_USAGE,
  rewinding: null,
  jobs: {},
  phase: "idle",
  turnId: null,
  iterations: 0,
  turnUsage: NO_USAGE,
  answer: [],
  replyOwed: false,
  reminders: 0,
  runStartedAt: 0,
  rounds: 0,
  warnedOfShortfall: false,
  waitingSince: 0,
  request: null,
  stopping: null,
  calls: {},
  mail: {},
};

type Table<Value> = Readonly<Record<string, Value>>;

function assigned<Value>(table: Table<Value>, changes: Table<Value | null> | undefined): Table<Value> {
  if (changes === undefined) return table;
  const entries = Object.entries({ ...table, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, Value] => entry[1] !== null));
}

export function evolve(state: SessionState, { next }: { next: Next }): SessionState {
  return {
    ...state,
    ...next,
    sequence: state.sequence + 1,
    calls: assigned(state.calls, next.calls),
    jobs: assigned(state.jobs, next.jobs),
    mail: assigned(state.mail, next.mail),
  };
}
