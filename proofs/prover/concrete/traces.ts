// Runs an invariant's machine for real: along one trace, or along all of them, breadth first.
import type { Invariant, Moment } from "../../../laws/law.ts";
import { contentKeyOf, watch } from "./fingerprint.ts";
import { attempted, copyOf, failed, judged } from "./running.ts";

export interface MachineTrace {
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

/** Null if the event cannot happen. If `isPure`, a step that changes nothing gives the same moment. */
function nextMoment(law: Invariant, moment: Moment, event: unknown, isPure = false): Moment | Broken | null {
  return attempted(() => {
    if (law.given && !law.given({ ...moment, event })) return null;
    const step = law.machine.step(moment.setting, moment.state, event);
    const ghost = law.track ? law.track({ ...moment, event, step }) : moment.ghost;
    if (isPure && Object.is(step.state, moment.state) && Object.is(ghost, moment.ghost)) return moment;
    return inspected(law, { setting: moment.setting, state: step.state, ghost });
  });
}

interface Run {
  /** The events that were taken, up to the one after which it broke. */
  trace: MachineTrace;
  failure: string | null;
}

export function runTrace(law: Invariant, { setting, events }: MachineTrace): Run {
  const trace: MachineTrace = { setting, events: [] };
  let moment = firstMoment(law, copyOf(setting));
  for (const event of events) {
    if (failed(moment)) break;
    const next = nextMoment(law, moment, copyOf(event));
    if (next !== null) trace.events.push(event);
    moment = next ?? moment;
  }
  return { trace, failure: failed(moment) ? moment.failure : null };
}

/** The state after a trace, for showing beside it. */
export function stateAfter({ machine }: Invariant, trace: MachineTrace): unknown {
  const { setting, events } = copyOf(trace);
  const run = (): unknown =>
    events.reduce((state, event) => machine.step(setting, state, event).state, machine.initial(setting));
  const state = attempted(run);
  return failed(state) ? undefined : state;
}

export interface TraceSearch {
  broken: MachineTrace | null;
  steps: number;
  /** Every trace of up to this many events was covered. */
  depth: number;
  /** Whether no new moment was left, so that every trace was. */
  closed: boolean;
  /** Whether one trace gave two results when it was run again, which spoils the search. */
  impure: boolean;
}

interface Visit {
  /** The last event and those before it. Visits share their earlier events, so a long trace is held once. */
  path: Path;
  moment: Moment;
}

type Path = { setting: unknown } | { before: Path; event: unknown };

function traceOf(path: Path): MachineTrace {
  const events: unknown[] = [];
  let rest = path;
  for (; "before" in rest; rest = rest.before) events.push(rest.event);
  return { setting: rest.setting, events: events.reverse() };
}

interface Limits {
  depth: number;
  steps: number;
}

/** Takes each event from one moment. "spoiled" if the moment is no longer what it was. */
type Stepper = (event: unknown) => Moment | Broken | null | "spoiled";

/** Uses the moment for every event, which holds only while no step changes it. */
function reusing(law: Invariant, { moment }: Visit): Stepper {
  const isUnchanged = watch(moment);
  return (event) => {
    if (isUnchanged === null) return "spoiled";
    const next = nextMoment(law, moment, copyOf(event), true);
    return isUnchanged() ? next : "spoiled";
  };
}

/** Runs the trace anew for every event, since an object that may hide content cannot be copied. */
function rerunning(law: Invariant, { path, moment: first }: Visit): Stepper {
  const isUnchanged = watch(first);
  const expected = isUnchanged && contentKeyOf(first, true);
  return (event) => {
    const { setting, events } = copyOf(traceOf(path));
    let moment: Moment | Broken | null = firstMoment(law, setting);
    for (const earlier of events)
      if (moment !== null && !failed(moment)) moment = nextMoment(law, moment, earlier);
    if (moment === null || failed(moment)) return "spoiled";
    if (expected !== null && contentKeyOf(moment, true) !== expected) return "spoiled";
    const next = nextMoment(law, moment, copyOf(event));
    return isUnchanged?.() === false ? "spoiled" : next;
  };
}

function searchBy(
  stepperOf: typeof reusing,
  law: Invariant,
  settings: unknown[],
  events: unknown[],
  limits: Limits,
): TraceSearch {
  const result: TraceSearch = { broken: null, steps: 0, depth: 0, closed: false, impure: false };
  const isExact = law.machine.depth === undefined;
  const seen = new Set<string>();
  let frontier: Visit[] = [];
  /** With the steps that were run again. */
  let effort = 0;
  const reach = (path: Path, moment: Moment): void => {
    const key = contentKeyOf(moment, stepperOf === rerunning);
    if (!seen.has(key)) frontier.push({ path, moment });
    seen.add(key);
  };

  for (const setting of settings) {
    const moment = firstMoment(law, copyOf(setting));
    if (failed(moment)) return { ...result, broken: { setting, events: [] } };
    reach({ setting }, moment);
  }
  for (; frontier.length > 0 && result.depth < limits.depth; result.depth++) {
    const visits = frontier;
    frontier = [];
    for (const visit of visits) {
      if (effort > limits.steps) return result;
      const take = stepperOf(law, visit);
      for (const event of events) {
        const moment = take(event);
        if (moment === "spoiled") return { ...result, impure: true };
        if (moment === null) continue;
        result.steps += 1;
        effort += stepperOf === rerunning ? result.depth + 1 : 1;
        const path = { before: visit.path, event };
        if (failed(moment)) return { ...result, broken: traceOf(path) };
        // A bounded search goes no further from its last moments, so it need not tell them apart.
        const goesOn = isExact || result.depth + 1 < limits.depth;
        if (goesOn && moment !== visit.moment) reach(path, moment);
      }
    }
  }
  return { ...result, closed: isExact && frontier.length === 0 };
}

export function searchTraces(
  law: Invariant,
  settings: unknown[],
  events: unknown[],
  limits: Limits,
): TraceSearch {
  const quick = searchBy(reusing, law, settings, events, limits);
  return quick.impure ? searchBy(rerunning, law, settings, events, limits) : quick;
}
