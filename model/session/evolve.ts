// Events carry their next state, so this only assigns. A journal therefore opens under any later rules.
import { NO_USAGE } from "../common/usage.ts";
import type { Next, SessionState } from "./schema/state.ts";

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
  const after: Record<string, Value> = {};
  for (const key in table) if (changes[key] !== null) after[key] = table[key] as Value;
  for (const key in changes) if (changes[key] !== null) after[key] = changes[key] as Value;
  return after;
}

export function evolve(state: SessionState, { next }: { next: Next }): SessionState {
  // A lone spread is a block copy, and a second one in the same literal is slower.
  const after: SessionState = { ...state };
  Object.assign(after, next);
  after.sequence = state.sequence + 1;
  after.calls = assigned(state.calls, next.calls);
  if (next.nestedCalls) after.nestedCalls = assigned(state.nestedCalls ?? {}, next.nestedCalls);
  after.jobs = assigned(state.jobs, next.jobs);
  after.mail = assigned(state.mail, next.mail);
  return after;
}
