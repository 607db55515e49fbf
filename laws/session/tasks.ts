// The engine's own tasks: that each reports, when the tree is read, and what the tests allow.
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { OpenCall, SessionState } from "../../model/session/schema/state.ts";
import type { InternalTask } from "../../model/session/schema/tasks.ts";
import type { SuiteReport } from "../../model/session/schema/verify.ts";
import { sessionLaw } from "../session-law.ts";
import { mayWrite } from "./policy.ts";
import {
  awaitsVerdictOnFiles,
  endsTurn,
  neverInsideBatch,
  settingsOf,
  startsRun,
  toolOf,
} from "./reading.ts";

type Kind = InternalTask["kind"];

const BEGINNINGS = new Map<Event["type"], Kind>([
  ["context.measuring", "measure"],
  ["context.summarizing", "summary"],
  ["tree.reading", "tree"],
  ["verify.started", "verify"],
]);
const ENDS = new Map<Event["type"], Kind>([
  ["context.measured", "measure"],
  ["context.summarized", "summary"],
  ["tree.read", "tree"],
  ["verify.completed", "verify"],
]);
const REPORTS = new Set<Input["type"]>(["outline", "summary", "tree", "suite"]);

function taskEndedBy({ type, data }: Event): Kind | undefined {
  return type === "errand.abandoned" ? data.kind : ENDS.get(type);
}

/** Remembers the task that is under way. */
export const errand_reports_once = sessionLaw<Kind | null>({
  says: "one errand runs at a time, and it reports or is abandoned exactly once, before the next request and the turn's end",
  reads: "records",
  start: null,
  holds(open, event) {
    const ended = taskEndedBy(event);
    if (ended !== undefined) return ended === open;
    return (
      open === null ||
      !(BEGINNINGS.has(event.type) || event.type === "output.message.started" || endsTurn(event))
    );
  },
  track(open, event) {
    // A fork leaves its source's task to the source.
    if (taskEndedBy(event) !== undefined || event.type === "session.forked") return null;
    return BEGINNINGS.get(event.type) ?? open;
  },
  holdsAfter: (open, { input, events }) =>
    input.type === "open" ? open === null : !REPORTS.has(input.type) || events.some(taskEndedBy),
});

export const compaction_stays_out_of_batches = sessionLaw({
  says: "the context is not measured, summarised or compacted while a call has no result",
  ...neverInsideBatch(({ type }) => type.startsWith("context.")),
});

function canWrite(state: SessionState, call: OpenCall | undefined): boolean {
  const traits = call && toolOf(state, call.name);
  return traits !== undefined && call !== undefined && mayWrite(traits, call.intent);
}

function startsWriting({ type, data }: Event, before: SessionState): boolean {
  return type === "tool.started" && canWrite(before, before.calls[data.tool_call.id]);
}

/** Remembers whether the turn has its first reading. */
export const tree_is_read_before_the_first_write = sessionLaw({
  says: "a turn's first reading of the tree is taken once, only when a call that can write is waiting, and before it starts",
  reads: "records",
  start: false,
  holds(isRead, event, before) {
    if (event.type === "tree.read") return isRead === (event.data.stage === "after");
    if (isRead) return true;
    if (event.type === "tree.reading")
      return (
        awaitsVerdictOnFiles(before) || Object.values(before.calls).some((call) => canWrite(before, call))
      );
    return !before.config?.readsTree || !startsWriting(event, before);
  },
  track(isRead, { type, next }) {
    if (type === "session.rewound" || type === "session.forked") return Boolean(next.tree);
    return type !== "turn.started" && (isRead || type === "tree.read");
  },
});

/** Remembers whether the turn has a first reading, and whether anything can have written since the latest began. */
export const tree_is_read_after_the_last_write = sessionLaw<"no_reading" | "read" | "written">({
  says: "a turn that has read the tree ends only after a reading that began after its last writing call and the last end of a job",
  reads: "records",
  start: "no_reading",
  // A new owner starts nothing, so it ends a stopping turn without a reading.
  holds: (tree, event, _, input) => tree !== "written" || !endsTurn(event) || input.type === "open",
  track(tree, event, before) {
    const { type, next } = event;
    if (type === "turn.started") return "no_reading";
    if (type === "session.rewound" || type === "session.forked") return next.tree ? "written" : "no_reading";
    if (tree === "no_reading") return type === "tree.read" ? "read" : tree;
    if (type === "tree.reading") return "read";
    return type === "job.ended" || type === "turn.resumed" || startsWriting(event, before) ? "written" : tree;
  },
});

/** From what was seen, and not from the verdict. */
function isAcceptable({ exit_code, findings }: SuiteReport): boolean {
  if (exit_code === 0) return findings.every(({ kind }) => kind === "already_red" || kind === "vanished");
  return exit_code !== null && findings.length > 0 && findings.every(({ kind }) => kind === "already_red");
}

/** Remembers whether the tests of this run accept the tree as it was last read. */
export const answered_only_with_accepted_tests = sessionLaw({
  says: "under verification a turn is answered only if its tests, run since the tree was last seen to change, passed or were red already",
  reads: "records",
  start: false,
  holds: (accepted, { type }, before) =>
    type !== "turn.completed" || accepted || settingsOf(before).verify === undefined,
  track(accepted, event, before) {
    const { type, data } = event;
    if (type === "verify.completed") return isAcceptable(data);
    if (type !== "tree.read") return accepted && !startsRun(event);
    return accepted && (data.stage === "before" || (!data.partial && data.digest === before.tree?.latest));
  },
});

/** From what was seen, and not from the verdict. */
function isGreen({ exit_code, findings }: SuiteReport, allowRed: boolean): boolean {
  if (findings.length === 0) return exit_code === 0;
  return allowRed && exit_code !== null && findings.every(({ kind }) => kind === "already_red");
}

const modelHasJobs = ({ jobs }: SessionState): boolean =>
  Object.values(jobs).some(({ owner }) => owner === "model");

/** Remembers whether anything can have written since the tests last started, and what they found. */
export const nothing_writes_after_the_last_verification = sessionLaw({
  says: "under verification a turn is answered only if no job or subagent is left, and the tests accepted the tree after the last call or job that could write",
  reads: "records",
  start: { written: true, strict: false, lenient: false },
  holds(tests, { type, data }, before) {
    const allowRed = before.config?.verify?.allowRed;
    if (allowRed === undefined) return true;
    if (type === "verify.started")
      return data.stage === "before" || (data.stops_processes === true && !modelHasJobs(before));
    if (type !== "turn.completed") return true;
    return (allowRed ? tests.lenient : tests.strict) && !tests.written && !modelHasJobs(before);
  },
  track(tests, event, before) {
    const { type, data } = event;
    if (type === "verify.started") return { ...tests, written: false };
    if (type === "verify.completed")
      return { ...tests, strict: isGreen(data, false), lenient: isGreen(data, true) };
    if (tests.written) return tests;
    const endsJob = type === "job.ended" && (Boolean(before.verifying) || data.mailed);
    return endsJob || startsRun(event) || startsWriting(event, before) ? { ...tests, written: true } : tests;
  },
});
