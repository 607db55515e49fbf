import * as z from "zod";
import { Cap, isRunning, Job, JobEvent, jobStep, NEW_JOB } from "../../model/calls/job.ts";
import { Wait } from "../../model/calls/wait.ts";
import { Count, MAX_COUNT, Millis } from "../../model/common/count.ts";
import { isOrphan, PlacedJob, phaseAfterRewind, rewindAnswers, rewindJob } from "../../model/turn/rewind.ts";
import { isOpen, Phase, turnStep } from "../../model/turn/turn.ts";
import { invariant, law, machine, same } from "../law.ts";

const anyTable = { cap: Cap, target: Count, jobs: z.array(PlacedJob), now: Millis };

export const rewind_stops_orphans = law({
  says: "after a rewind, every job that still runs had started by the time that the target was committed",
  forAll: anyTable,
  holds: ({ cap, target, jobs, now }) =>
    jobs.every(
      (placed) => !isRunning(rewindJob(cap, target, placed, now).state) || placed.sequence <= target,
    ),
});

export const rewind_keeps_target_jobs = law({
  says: "a job that had started by then is untouched",
  restates: true,
  forAll: anyTable,
  holds: ({ cap, target, jobs, now }) =>
    jobs.every(
      (placed) =>
        placed.sequence > target ||
        same(rewindJob(cap, target, placed, now), { state: placed.job, signal: null, ended: null }),
    ),
});

export const job_rewind_exact = law({
  says: "a rewind signals exactly the running jobs that started after the target, with TERM, and ends none by itself",
  restates: true,
  forAll: { cap: Cap, target: Count, placed: PlacedJob, now: Millis },
  holds: ({ cap, target, placed, now }) => {
    const { signal, ended, state } = rewindJob(cap, target, placed, now);
    const isDue = isRunning(placed.job) && target < placed.sequence;
    return signal === (isDue ? "TERM" : null) && ended === null && same(state.end, placed.job.end);
  },
});

/** A journal that grows by commits of one or more events, some of which start a job. */
const journal = machine({
  setting: z.null(),
  state: z.strictObject({ events: Count, target: Count.nullable(), started: Count.nullable() }),
  event: z.strictObject({
    earlier: z.int().min(0).max(1000),
    later: z.int().min(0).max(1000),
    startsJob: z.boolean(),
    holdsTarget: z.boolean(),
  }),
  initial: () => ({ events: 0, target: null, started: null }),
  step: (_, state, { earlier, later, startsJob, holdsTarget }) => {
    const events = state.events + earlier + 1 + later;
    const started = state.started ?? (startsJob ? events - later : null);
    return { state: { events, started, target: state.target ?? (holdsTarget ? events : null) } };
  },
});

export const job_rewind_refines = invariant(journal, {
  says: "comparing sequences picks the same jobs as asking whether the target's commit already held them",
  ghost: z.strictObject({ heldAtTarget: z.boolean() }),
  start: () => ({ heldAtTarget: false }),
  given: ({ state }) => state.events < MAX_COUNT - 2001,
  track: ({ state, ghost, step }) =>
    state.target === null ? { heldAtTarget: step.state.started !== null } : ghost,
  holds: ({ state: { target, started }, ghost }) =>
    target === null ||
    started === null ||
    isOrphan(target, { sequence: started, job: NEW_JOB }) === !ghost.heldAtTarget,
});

/** A job's whole life after a rewind. */
const afterwards = machine({
  setting: z.strictObject({ cap: Cap, target: Count, sequence: Count, now: Millis }),
  state: Job,
  event: JobEvent,
  initial: ({ cap, target, sequence, now }) => rewindJob(cap, target, { sequence, job: NEW_JOB }, now).state,
  step: ({ cap }, job, event) => jobStep(cap, job, event),
});

export const job_rewind_stops_orphans = invariant(afterwards, {
  says: "an orphan never runs again, is sent KILL once a grace has passed since the rewind, and ends exactly when its owner reports",
  ghost: z.strictObject({ overdue: z.boolean(), killed: z.boolean(), reported: z.boolean() }),
  start: () => ({ overdue: false, killed: false, reported: false }),
  track: ({ setting, ghost, event, step }) => ({
    overdue:
      ghost.overdue || (!ghost.reported && event.kind === "tick" && event.now - setting.now >= event.graceMs),
    killed: ghost.killed || step.signal === "KILL",
    reported: ghost.reported || event.kind === "exit" || event.kind === "kill" || event.kind === "lost",
  }),
  holds: ({ setting, state, ghost }) =>
    setting.sequence <= setting.target ||
    (!isRunning(state) && ghost.killed === ghost.overdue && ghost.reported === (state.end !== null)),
});

export const job_rewind_keeps_target_jobs = invariant(afterwards, {
  says: "a job that is kept lives and ends exactly as it would have without the rewind",
  ghost: Job,
  start: () => NEW_JOB,
  track: ({ setting, ghost: undisturbed, event }) => jobStep(setting.cap, undisturbed, event).state,
  holds: ({ setting, state, ghost: undisturbed }) =>
    setting.sequence > setting.target || same(state, undisturbed),
});

export const rewind_waits_at_most_the_budget = law({
  says: "a rewind answers exactly when no orphan is left or its budget has passed",
  restates: true,
  forAll: { wait: Wait, now: Millis, orphansLeft: Count },
  holds: ({ wait, now, orphansLeft }) =>
    rewindAnswers(wait, now, orphansLeft) ===
    (orphansLeft < 1 || now - wait.since >= wait.budgetMs || now === MAX_COUNT),
});

export const rewound_turn_can_go_on = law({
  says: "after a rewind nothing is in flight: a turn that had ended stays as it ended, and any other can be resumed",
  forAll: { atTarget: Phase },
  holds: ({ atTarget }) => {
    const phase = phaseAfterRewind(atTarget);
    const hadEnded = turnStep(atTarget, "START") !== null;
    return !isOpen(phase) && (hadEnded ? phase === atTarget : phase === "interrupted");
  },
});
