// That a session never gets stuck. laws/session/worlds/fairness.ts has what `eventually` assumes.
import { decide } from "../../model/session/decide.ts";
import { Event, isTurnEndType } from "../../model/session/schema/events.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { law } from "../law.ts";
import { eventually, sessionLaw } from "../session-law.ts";
import { settingsOf, startsRound } from "./reading.ts";
import { endsWithin, Habits } from "./worlds/habits.ts";
import { awaitsReport, clockAt, nextAlarm } from "./worlds/state.ts";

export const every_call_ends = eventually({
  says: "a call that starts gets its result",
  whenever: ({ type, data }) => type === "tool.started" && data.tool_call.id,
  follows: ({ type, data }, id) => type === "tool.completed" && data.tool_call_id === id,
});

export const every_turn_ends = eventually({
  says: "a turn that starts or resumes comes to an end, whatever the model and the user do meanwhile",
  whenever: ({ type }) => type === "turn.started" || type === "turn.resumed",
  follows: ({ type }) => isTurnEndType(type),
});

export const every_turn_stop_completes = eventually({
  says: "a turn that is asked to stop ends, even if its work ignores the request until it is killed; only a close may suspend it instead",
  whenever: ({ type, data }) => type === "turn.stopping" && (data.reason === "close" ? "close" : true),
  follows: ({ type }, cause) =>
    type === "turn.cancelled" || type === "turn.limited" || (type === "turn.suspended" && cause === "close"),
});

export const every_job_stop_completes = eventually({
  says: "a job that is asked to stop ends, even if it ignores the request until it is killed",
  whenever: ({ type, data }) => type === "job.stopping" && data.job_id,
  follows: ({ type, data }, id) => type === "job.ended" && data.job_id === id,
});

export const every_subagent_reports = eventually({
  says: "each assignment of a subagent reports, even if the subagent hangs or the engine crashes",
  whenever: ({ type, data }) => (type === "child.spawned" || type === "child.reassigned") && data.job_id,
  follows: ({ type, data }, id) => type === "child.reported" && data.job_id === id,
});

export const every_rewind_completes = eventually({
  says: "a rewind, or the leaving of a fork's source, answers its caller",
  whenever: ({ type }) => type === "session.rewound" || type === "session.left",
  follows: ({ type }) => type === "rewind.completed",
});

export const open_turn_awaits_something = sessionLaw({
  says: "an open turn always has a request, a piece of work, an errand or an alarm that will move it on",
  reads: "records",
  modelOnly: true,
  holdsInState: (state) => !isOpen(state.phase) || awaitsReport(state),
});

export const nothing_is_due_before_the_alarm = sessionLaw({
  says: "until the next alarm, the passing of time decides nothing, so one timer is enough",
  reads: "records",
  modelOnly: true,
  holdsInState(state, now) {
    const justBefore = Math.min(nextAlarm(state) - 1, now + 1_000_000);
    return justBefore < now || decide(state, clockAt(state, justBefore)).length === 0;
  },
});

export const due_alarm_decides_something = sessionLaw({
  says: "an alarm that falls due always decides something, so the loop never spins",
  reads: "records",
  modelOnly: true,
  holdsAfter: (_, { input, events }) => input.type !== "clock" || events.length > 0,
});

/** Validation costs more than deciding, and renamed states give the same events over and over. */
const validEvents = new Set<string>();
const MOST_KEPT = 100_000;

function isValid(event: Event): boolean {
  const stored = JSON.stringify(event);
  if (validEvents.has(stored)) return true;
  if (validEvents.size === MOST_KEPT) validEvents.clear();
  const { success } = Event.safeParse(event);
  if (success) validEvents.add(stored);
  return success;
}

export const every_input_is_decided = sessionLaw({
  says: "no input makes the rules throw or make an event that the journal would refuse, and a new owner leaves no turn open",
  reads: "records",
  modelOnly: true,
  holds: (_, event) => isValid(event),
  holdsAfter: (_, { input, after }) => input.type !== "open" || !isOpen(after.phase),
});

/** More than a round of the unattended worlds can take, with its retry, its batch and its jobs. */
const REPORTS_IN_A_ROUND = 10;

export const every_run_ends = sessionLaw({
  says: "provided that effects report, a run ends whatever the model replies: its rounds are few, and each is short",
  reads: "records",
  modelOnly: true,
  worlds: ["unattended", "unattended_short_of_time"],
  start: { rounds: 0, reports: 0 },
  holdsAfter: ({ rounds, reports }, { events, after }) =>
    !isOpen(after.phase) ||
    (events.some(startsRound)
      ? rounds < settingsOf(after).rules.maxRounds
      : reports + 1 < REPORTS_IN_A_ROUND),
  trackAfter({ rounds, reports }, { events, after }) {
    if (!isOpen(after.phase)) return { rounds: 0, reports: 0 };
    return events.some(startsRound) ? { rounds: rounds + 1, reports: 0 } : { rounds, reports: reports + 1 };
  },
});

export const long_run_ends = law({
  says: "an unattended long run ends within 100 reports, where the provider and each errand keep to any one way of reporting",
  forAll: { habits: Habits },
  holds: ({ habits }) => endsWithin(100, habits),
});
