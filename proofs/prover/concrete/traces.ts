// Runs an invariant's machine for real: along one trace, or along all of them, breadth first.
import type { Invariant, Moment } from "../../../laws/law.ts";
import { defeatsJson, fingerprintOf } from "./fingerprint.ts";
import { attempted, failed, judged } from "./running.ts";

export interface Trace {
  setting: unknown;
  events: unknown[];
}

type Broken = { failure: string };

function inspected(law: Invariant, moment: Moment): Moment | Broken {
  if (!law.machine.state.safeParse(moment.state).success) return { failure: "the state leaves its schema" };
  if (law.ghost?.safeParse(moment.ghost).success === false) return { failure: "the ghost leaves its schema" };
  const trial = judged(law.holds(moment));
  return failed(trial) ? trial : moment;
}

function firstMoment(law: Invariant, setting: unknown): Moment | Broken {
  const ghost = (): unknown => (law.start ? law.start(setting) : null);
  return attempted(() => inspected(law, { setting, state: law.machine.initial(setting), ghost: ghost() }));
}

/** Null if the event cannot happen. */
function nextMoment(law: Invariant, moment: Moment, event: unknown): Moment | Broken | null {
  return attempted(() => {
    if (law.given && !law.given({ ...moment, event })) return null;
    const step = law.machine.step(moment.setting, moment.state, event);
    // A searched machine says that a move is not possible by returning the very same state.
    if (law.machine.depth !== undefined && step.state === moment.state) return null;
    const ghost = law.track ? law.track({ ...moment, event, step }) : moment.ghost;
    return inspected(law, { setting: moment.setting, state: step.state, ghost });
  });
}

interface Run {
  /** The events that were taken, up to the one after which it broke. */
  trace: Trace;
  failure: string | null;
}

export function runTrace(law: Invariant, { setting, events }: Trace): Run {
  const trace: Trace = { setting, events: [] };
  let moment = firstMoment(law, setting);
  for (const event of events) {
    if (failed(moment)) break;
    const next = nextMoment(law, moment, event);
    if (next !== null) trace.events.push(event);
    moment = next ?? moment;
  }
  return { trace, failure: failed(moment) ? moment.failure : null };
}

/** The state after a trace, for showing beside it. */
export function stateAfter({ machine }: Invariant, { setting, events }: Trace): unknown {
  const run = (): unknown =>
    events.reduce((state, event) => machine.step(setting, state, event).state, machine.initial(setting));
  const state = attempted(run);
  return failed(state) ? undefined : state;
}

export interface Search {
  broken: Trace | null;
  steps: number;
  /** Every trace of up to this many events was covered. */
  depth: number;
  /** Whether no new moment was left, so that every trace was. */
  closed: boolean;
  /** Whether a step changed the moment that it was given, which spoils the search from there. */
  changedInPlace: boolean;
}

interface Visit {
  moment: Moment;
  before: { visit: Visit; event: unknown } | null;
}

function traceTo({ moment, before }: Visit): Trace {
  return {
    setting: moment.setting,
    events: before === null ? [] : [...traceTo(before.visit).events, before.event],
  };
}

export function search(
  law: Invariant,
  settings: unknown[],
  events: unknown[],
  limits: { depth: number; steps: number },
): Search {
  const result: Search = { broken: null, steps: 0, depth: 0, closed: false, changedInPlace: false };
  const isExact = law.machine.depth === undefined;
  let suitsJson = !isExact;
  const seen = new Set<string>();
  let frontier: Visit[] = [];
  const reach = (visit: Visit): void => {
    // A bounded search has large states and claims no closure, so plain JSON serves it where it can.
    const key = suitsJson ? JSON.stringify(visit.moment) : fingerprintOf(visit.moment);
    if (!seen.has(key)) frontier.push(visit);
    seen.add(key);
  };

  for (const setting of settings) {
    const moment = firstMoment(law, setting);
    if (failed(moment)) return { ...result, broken: { setting, events: [] } };
    suitsJson &&= !defeatsJson(moment);
    reach({ moment, before: null });
  }
  for (; frontier.length > 0 && result.depth < limits.depth; result.depth++) {
    const visits = frontier;
    frontier = [];
    for (const visit of visits) {
      if (result.steps > limits.steps) return result;
      const before = isExact ? fingerprintOf(visit.moment) : null;
      for (const event of events) {
        const moment = nextMoment(law, visit.moment, event);
        if (isExact && fingerprintOf(visit.moment) !== before) return { ...result, changedInPlace: true };
        if (moment === null) continue;
        result.steps += 1;
        if (failed(moment))
          return { ...result, broken: { ...traceTo(visit), events: [...traceTo(visit).events, event] } };
        // A bounded search goes no further from its last moments, so it need not tell them apart.
        if (isExact || result.depth + 1 < limits.depth) reach({ moment, before: { visit, event } });
      }
    }
  }
  return { ...result, closed: isExact && frontier.length === 0 };
}
