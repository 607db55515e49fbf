// What `eventually` assumes of the world around a session. A run that keeps to this is fair.

import { openQuestions, ownQuestions } from "../../../model/session/approval-lookup.ts";
import {
  configOf,
  hasRunningWork,
  jobsWhere,
  mayDetach,
  startedCalls,
  workOf,
} from "../../../model/session/lookup.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { subagentJobs } from "../../../model/session/subagent-lookup.ts";
import type { SessionRecord } from "../../session-law.ts";
import { nextAlarm, requestIsOut } from "./state.ts";

/** A kind of input that comes at last, if the session waits for it without a break. */
export interface Duty {
  says: string;
  /** False if the session is not waiting for it. For work, the oldest piece that has to end. */
  awaited(state: SessionState): boolean | string | undefined;
  inputs: Input["type"][];
}

export const DUTIES: readonly Duty[] = [
  { says: "a request gets its reply or fails", awaited: requestIsOut, inputs: ["reply", "failure"] },
  {
    says: "a task of the engine's own reports",
    awaited: ({ errand }) => Boolean(errand),
    inputs: ["outline", "summary", "tree", "suite"],
  },
  { says: "the clock advances", awaited: (state) => nextAlarm(state) < Infinity, inputs: ["clock"] },
  {
    says: "an interrupted turn or subagent is resumed",
    awaited: (state) =>
      state.phase === "interrupted" ||
      (state.phase === "waiting" && openQuestions(state).length === 0) ||
      subagentJobs(state).some(({ child }) => child.asleep),
    inputs: ["resume"],
  },
  {
    says: "a question is answered, or its time runs out",
    awaited: (state) => ownQuestions(state).length > 0,
    inputs: ["approval"],
  },
  {
    says: "a subagent's question ends",
    awaited: (state) => subagentJobs(state).find(({ child }) => child.asking && !child.asleep)?.id,
    inputs: ["subagent_questions", "report"],
  },
  {
    says: "a call ends if it is killed, or if it cannot become a job",
    awaited(state) {
      const isKilled = state.stopping?.stop.phase === "killing";
      const call = startedCalls(state).find(
        (it) => hasRunningWork(it) && (isKilled || !mayDetach(configOf(state), it)),
      );
      return call && workOf(call.id);
    },
    inputs: ["end"],
  },
  {
    says: "a nested call ends",
    awaited: ({ nestedCalls = {} }) => Object.keys(nestedCalls).map(workOf)[0],
    inputs: ["end"],
  },
  {
    says: "a job that is killed ends",
    awaited: (state) =>
      jobsWhere(state, ({ job, child }) => job.stop.phase === "killing" && !child?.asleep)[0],
    inputs: ["end", "report"],
  },
];

/** `since` is the time of the state that waits. Alarms that keep falling due in the same instant are no advance. */
export function fulfils(input: Input, duty: Duty, awaited: true | string, since: number): boolean {
  if (!duty.inputs.includes(input.type)) return false;
  if (input.type === "clock") return input.now > since;
  if (input.type === "approval") return input.waitedMs === Number.MAX_SAFE_INTEGER;
  return awaited === true || ("work" in input && input.work === awaited);
}

const NEWS: Input["type"][] = ["message", "command", "assign", "protected"];

/**
 * Crashes stop at last. So do closes that set a subagent aside. No subagent makes progress or asks forever, since its own
 * run ends. And news does not keep arriving
 * during every task of the engine's own: it makes a measurement or a reading out of date, so that is taken again.
 */
export function mayRepeatForever({ before, input, events }: SessionRecord): boolean {
  if (input.type === "open" || (before.errand && NEWS.includes(input.type))) return false;
  return !events.some(({ type }) => ["child.progressed", "child.asking", "child.interrupted"].includes(type));
}

/** What a session has begun stays with it when it is forked. An interrupted or suspended turn is resumed, and so not rewound. */
export function abandonsWhatIsOwed({ before, input }: Pick<SessionRecord, "before" | "input">): boolean {
  return (
    input.type === "fork" || (input.type === "rewind" && ["interrupted", "waiting"].includes(before.phase))
  );
}
