// Monitors of the engine's own errands: that each reports, when the tree is read, and what the tests allow.

import { configOf, traitsOf } from "../../model/session/lookup.ts";
import { callMayWrite } from "../../model/session/routes/refusals.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { OpenCall, SessionState } from "../../model/session/schema/state.ts";
import type { InternalTask } from "../../model/session/schema/tasks.ts";
import type { SuiteReport } from "../../model/session/schema/verify.ts";
import { BROKEN, endsTurn, type Monitor } from "./monitor.ts";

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

/** Remembers the errand that is under way. */
export const tasksReportOnce: Monitor<Kind | null> = {
  start: null,
  see(open, event) {
    const begun = BEGINNINGS.get(event.type);
    if (begun !== undefined) return open === null ? begun : BROKEN;
    const ended = taskEndedBy(event);
    if (ended !== undefined) return ended === open ? null : BROKEN;
    // A fork leaves its source's errand to the source.
    if (open === null || event.type === "session.forked") return null;
    return event.type === "output.message.started" || endsTurn(event) ? BROKEN : open;
  },
  rest(open, { input, events }) {
    if (input.type === "open") return open === null ? open : BROKEN;
    return REPORTS.has(input.type) && !events.some(taskEndedBy) ? BROKEN : open;
  },
};

function canWrite(state: SessionState, call: OpenCall | undefined): boolean {
  const traits = call && traitsOf(configOf(state), call.name);
  return traits !== undefined && call !== undefined && callMayWrite(traits, call);
}

/** Remembers whether the turn has its first reading. */
export const readsBeforeWriting: Monitor<boolean> = {
  start: false,
  see(isRead, { type, data, next }, before) {
    switch (type) {
      case "turn.started":
        return false;
      case "session.rewound":
      case "session.forked":
        return Boolean(next.tree);
      case "tree.reading":
        return isRead || Object.values(before.calls).some((call) => canWrite(before, call)) ? isRead : BROKEN;
      case "tree.read":
        return isRead === (data.stage === "after") ? true : BROKEN;
      case "tool.started":
        if (isRead || !configOf(before).readsTree) return isRead;
        return canWrite(before, before.calls[data.tool_call.id]) ? BROKEN : isRead;
      default:
        return isRead;
    }
  },
};

/** Remembers whether the turn has a first reading, and whether anything can have written since the latest began. */
export const readsAfterWriting: Monitor<"no_reading" | "read" | "written"> = {
  start: "no_reading",
  see(tree, event, before, input) {
    const { type, data, next } = event;
    if (type === "turn.started") return "no_reading";
    if (type === "session.rewound" || type === "session.forked") return next.tree ? "written" : "no_reading";
    if (tree === "no_reading") return type === "tree.read" ? "read" : tree;
    if (type === "tree.reading") return "read";
    if (type === "job.ended" || type === "turn.resumed") return "written";
    if (type === "tool.started" && canWrite(before, before.calls[data.tool_call.id])) return "written";
    // A new owner starts nothing, so it ends a stopping turn without a reading.
    return tree === "written" && endsTurn(event) && input.type !== "open" ? BROKEN : tree;
  },
};

/** From what was seen, and not from the verdict. */
function isAcceptable({ exit_code, findings }: SuiteReport): boolean {
  if (exit_code === 0) return findings.every(({ kind }) => kind === "already_red" || kind === "vanished");
  return exit_code !== null && findings.length > 0 && findings.every(({ kind }) => kind === "already_red");
}

/** Remembers whether the tests of this run accept the tree as it was last read. */
export const answersNeedTests: Monitor<boolean> = {
  start: false,
  see(accepted, { type, data }, before) {
    switch (type) {
      case "turn.started":
      case "turn.resumed":
        return false;
      case "verify.completed":
        return isAcceptable(data);
      case "tree.read":
        return (
          accepted && (data.stage === "before" || (!data.partial && data.digest === before.tree?.latest))
        );
      case "turn.completed":
        return accepted || configOf(before).verify === undefined ? accepted : BROKEN;
      default:
        return accepted;
    }
  },
};

/** From what was seen, and not from the verdict. */
function isGreen({ exit_code, findings }: SuiteReport, allowRed: boolean): boolean {
  if (findings.length === 0) return exit_code === 0;
  return allowRed && exit_code !== null && findings.every(({ kind }) => kind === "already_red");
}

/** Remembers whether anything can have written since the tests last started, and what they found. */
export const testsSeeFinalTree: Monitor<{ written: boolean; strict: boolean; lenient: boolean }> = {
  start: { written: true, strict: false, lenient: false },
  see(tests, { type, data }, before) {
    const allowRed = before.config?.verify?.allowRed;
    const modelHasJobs = (): boolean => Object.values(before.jobs).some(({ owner }) => owner === "model");
    switch (type) {
      case "turn.started":
      case "turn.resumed":
        return { ...tests, written: true };
      case "job.ended":
        return before.verifying || data.mailed ? { ...tests, written: true } : tests;
      case "tool.started":
        return !tests.written && canWrite(before, before.calls[data.tool_call.id])
          ? { ...tests, written: true }
          : tests;
      case "verify.started": {
        const isQuiet = data.stops_processes === true && !modelHasJobs();
        return allowRed === undefined || data.stage === "before" || isQuiet
          ? { ...tests, written: false }
          : BROKEN;
      }
      case "verify.completed":
        return { ...tests, strict: isGreen(data, false), lenient: isGreen(data, true) };
      case "turn.completed":
        if (allowRed === undefined) return tests;
        return (allowRed ? tests.lenient : tests.strict) && !tests.written && !modelHasJobs()
          ? tests
          : BROKEN;
      default:
        return tests;
    }
  },
};
