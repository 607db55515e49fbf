// Promises that span rules, checked on `decide` over every trace up to a bound. Each law that forbids
// something is followed by one that demands something, so that rules which did nothing would fail.
import * as z from "zod";
import { Count } from "../model/common/count.ts";
import { decide } from "../model/session/decide.ts";
import { configOf } from "../model/session/lookup.ts";
import { isOpen } from "../model/turn/turn.ts";
import { invariant } from "./law.ts";
import {
  neverInsideBatch,
  policyIsObeyed,
  safeCallSurvives,
  settlesOnce,
  unsafeStartsOnce,
} from "./session/call-monitors.ts";
import {
  endsOnce,
  killFollowsGrace,
  killWaitsForGrace,
  toldAtMostOnce,
  toldUnlessCancelled,
} from "./session/job-monitors.ts";
import { deliveredBy } from "./session/monitor.ts";
import { monitoredFrom } from "./session/monitored.ts";
import { awaitsReport, clockAt, nextAlarm } from "./session/moves.ts";
import { mailIsDelivered, roundsAreUsedUp, roundsStayInBound, startsRound } from "./session/turn-monitors.ts";
import { openingOf, REPORTS_IN_A_ROUND, unattended, world } from "./session/world.ts";

const monitored = monitoredFrom(openingOf);

export const no_request_with_unanswered_call = invariant(
  world,
  monitored(
    "no request is sent while a call has no result",
    neverInsideBatch(({ type }) => type === "output.message.started"),
  ),
);

export const open_turn_awaits_something = invariant(world, {
  says: "an open turn always has a request, a piece of work, an errand or an alarm that will move it on",
  holds: ({ state: { session } }) => !isOpen(session.phase) || awaitsReport(session),
});

export const every_run_ends = invariant(unattended, {
  says: "provided that effects report, a run ends whatever the model replies: its rounds are few, and each is short",
  ghost: z.strictObject({ rounds: Count, reports: Count }),
  start: () => ({ rounds: 0, reports: 0 }),
  given: ({ state }) => isOpen(state.session.phase),
  track: ({ state, ghost, step }) => {
    // The move was not possible, so nothing has reported.
    if (step.state === state) return ghost;
    const { rounds, reports } = ghost;
    return step.decided?.events.some(startsRound)
      ? { rounds: rounds + 1, reports: 0 }
      : { rounds, reports: reports + 1 };
  },
  holds: ({ state: { session }, ghost: { rounds, reports } }) =>
    !isOpen(session.phase) ||
    (awaitsReport(session) && rounds <= configOf(session).rules.maxRounds && reports < REPORTS_IN_A_ROUND),
});

export const no_unsafe_call_starts_twice = invariant(
  world,
  monitored("a call that is not safe to repeat starts at most once, across any crashes", unsafeStartsOnce),
);

export const safe_call_survives_a_crash = invariant(
  world,
  monitored("a crash does not give up on a safe call, unless its turn was stopping", safeCallSurvives),
);

export const refused_call_never_starts = invariant(
  world,
  monitored(
    "only a call that the policy admits starts, and one that it refuses settles with the reason",
    policyIsObeyed,
  ),
);

export const call_settles_exactly_once = invariant(
  world,
  monitored(
    "a call starts at most once an attempt, and settles exactly once: by its work's end, and before its turn's",
    settlesOnce,
  ),
);

export const job_ends_exactly_once = invariant(
  world,
  monitored(
    "a job ends when its work does or, unless it holds a child or is to run again, when the engine dies, and nothing happens to it afterwards",
    endsOnce,
  ),
);

export const job_end_is_told_at_most_once = invariant(
  world,
  monitored("the model never hears of a job's end twice, by mail or in a call's result", toldAtMostOnce),
);

export const job_end_is_told = invariant(
  world,
  monitored(
    "the end of the model's job is mailed or handed over, unless a rewind removed it, or the model cancelled it and it holds no child",
    toldUnlessCancelled,
  ),
);

export const mail_stays_out_of_batches = invariant(
  world,
  monitored(
    "mail never comes between a call and its result",
    neverInsideBatch((event) => (deliveredBy(event)?.length ?? 0) > 0),
  ),
);

export const mail_is_never_lost = invariant(
  world,
  monitored(
    "each round delivers all waiting mail, in order and once, and no turn is answered while mail waits",
    mailIsDelivered,
  ),
);

export const nothing_is_due_before_the_alarm = invariant(world, {
  says: "until the next alarm, the passing of time decides nothing, so one timer is enough",
  holds: ({ state: { session, now } }) => {
    const justBefore = Math.min(nextAlarm(session) - 1, now + 1_000_000);
    return justBefore < now || decide(session, clockAt(session, justBefore)).length === 0;
  },
});

export const due_alarm_decides_something = invariant(world, {
  says: "an alarm that falls due always decides something, so the loop never spins",
  holds: ({ state: { session, now } }) => {
    const at = Math.max(now, nextAlarm(session));
    return at === Infinity || decide(session, clockAt(session, at)).length > 0;
  },
});

export const kill_never_cuts_the_grace_short = invariant(
  world,
  monitored("work is forced only once, and only a whole grace after it was asked to stop", killWaitsForGrace),
);

export const stop_kills_after_the_grace = invariant(
  world,
  monitored(
    "a job or a turn that is still stopping when its grace has passed is sent KILL",
    killFollowsGrace,
  ),
);

export const rounds_never_pass_the_limit = invariant(
  world,
  monitored("a run starts at most maxRounds rounds", roundsStayInBound),
);

export const run_gets_all_its_rounds = invariant(
  world,
  monitored("a run is cut off for its rounds only when it has had them all", roundsAreUsedUp),
);
