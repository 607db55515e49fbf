import * as z from "zod";
import {
  Cap,
  isRunning,
  Job,
  JobEnd,
  JobEvent,
  jobStart,
  jobStatus,
  jobStep,
  NEW_JOB,
} from "../../model/calls/job.ts";
import { Stop } from "../../model/calls/stop.ts";
import { Count, MAX_COUNT, Millis, plus } from "../../model/common/count.ts";
import { invariant, law, machine, same } from "../law.ts";

const job = machine({ setting: Cap, state: Job, event: JobEvent, initial: () => NEW_JOB, step: jobStep });

const endsIt = (event: JobEvent): boolean =>
  event.kind === "exit" || event.kind === "kill" || event.kind === "lost";

/** Every byte that was written before the first report of an end. */
const Written = z.strictObject({ bytes: Count, over: z.boolean() });
type Written = z.infer<typeof Written>;
const nothingWritten = (): Written => ({ bytes: 0, over: false });
const trackWritten = ({ ghost, event }: { ghost: Written; event: JobEvent }): Written => ({
  bytes: event.kind === "output" && !ghost.over ? plus(ghost.bytes, event.bytes) : ghost.bytes,
  over: ghost.over || endsIt(event),
});

export const job_output_bounded = invariant(job, {
  says: "a job never keeps more than its cap",
  holds: ({ setting: cap, state }) => cap === null || state.kept <= cap,
});

export const job_no_silent_loss = invariant(job, {
  says: "the bytes that a job keeps, and those that it reports as dropped, add up to all that it wrote before its end",
  ghost: Written,
  start: nothingWritten,
  track: trackWritten,
  holds: ({ state, ghost }) => state.kept === ghost.bytes - state.dropped,
});

export const job_optout_keeps_all = invariant(job, {
  says: "without a cap, every byte is kept",
  ghost: Written,
  start: nothingWritten,
  track: trackWritten,
  holds: ({ setting: cap, state, ghost }) =>
    cap !== null || (state.dropped === 0 && state.kept === ghost.bytes),
});

export const job_cap_drops_only_excess = invariant(job, {
  says: "only what is beyond the cap is dropped, so output that fits loses nothing",
  ghost: Written,
  start: nothingWritten,
  track: trackWritten,
  holds: ({ setting: cap, state, ghost }) => cap === null || state.dropped === Math.max(0, ghost.bytes - cap),
});

export const job_ends_once = invariant(job, {
  says: "a job announces exactly one end once its owner has reported, and none before",
  ghost: z.strictObject({ reported: z.boolean(), ends: Count }),
  start: () => ({ reported: false, ends: 0 }),
  track: ({ ghost, event, step }) => ({
    reported: ghost.reported || endsIt(event),
    ends: ghost.ends + (step.ended === null ? 0 : 1),
  }),
  holds: ({ state, ghost }) =>
    ghost.ends === (ghost.reported ? 1 : 0) && ghost.reported === (state.end !== null),
});

export const job_end_is_final = law({
  says: "an ended job ignores every event",
  restates: true,
  forAll: { cap: Cap, job: Job, event: JobEvent },
  given: ({ job }) => job.end !== null,
  holds: ({ cap, job, event }) => same(jobStep(cap, job, event), { state: job, signal: null, ended: null }),
});

export const job_kill_ends_now = law({
  says: "the owner's report ends a live job at once, as reported, with its output kept",
  restates: true,
  forAll: { cap: Cap, job: Job, report: JobEnd },
  given: ({ job }) => job.end === null,
  holds: ({ cap, job, report }) =>
    same(jobStep(cap, job, report), { state: { ...job, end: report }, signal: null, ended: report }),
});

export const job_stop_ends_nothing = law({
  says: "a running job that is asked to stop gets TERM and no longer counts as running, but has not ended",
  forAll: { cap: Cap, job: Job, now: Millis },
  given: ({ job }) => job.end === null && job.stop.phase === "running",
  holds: ({ cap, job, now }) => {
    const { state, signal, ended } = jobStep(cap, job, { kind: "stop", now });
    return isRunning(job) && signal === "TERM" && !isRunning(state) && state.end === null && ended === null;
  },
});

export const job_runs_until_stopped_or_ended = invariant(job, {
  says: "a job counts as running exactly until it is asked to stop or ends",
  ghost: z.boolean(),
  start: () => false,
  track: ({ ghost: halted, event }) => halted || event.kind === "stop" || endsIt(event),
  holds: ({ state, ghost: halted }) => isRunning(state) === !halted,
});

export const job_killed_within_grace = invariant(job, {
  says: "a job that was asked to stop and has not ended is sent one KILL, at the first tick after its grace period",
  ghost: z.strictObject({
    askedAt: Millis.nullable(),
    overdue: z.boolean(),
    over: z.boolean(),
    kills: Count,
  }),
  start: () => ({ askedAt: null, overdue: false, over: false, kills: 0 }),
  track: ({ ghost, event, step }) => {
    const kills = ghost.kills + (step.signal === "KILL" ? 1 : 0);
    if (ghost.over) return { ...ghost, kills };
    const isLate =
      event.kind === "tick" && ghost.askedAt !== null && event.now - ghost.askedAt >= event.graceMs;
    const askedAt = ghost.askedAt ?? (event.kind === "stop" ? event.now : null);
    return { askedAt, overdue: ghost.overdue || isLate, over: endsIt(event), kills };
  },
  holds: ({ ghost }) => ghost.kills === (ghost.overdue ? 1 : 0),
});

export const job_status_tells_what_happened = law({
  says: "an exit is finished, a lost job is lost, and a death is cancelled only if it was asked for",
  restates: true,
  forAll: { stop: Stop, end: JobEnd },
  holds: ({ stop, end }) => {
    const status = jobStatus(stop, end);
    const died = end.kind === "kill";
    return (
      (status === "finished") === (end.kind === "exit") &&
      (status === "lost") === (end.kind === "lost") &&
      (status === "cancelled") === (died && stop.phase !== "running") &&
      (status === "failed") === (died && stop.phase === "running")
    );
  },
});

export const job_counts_bytes_before_detach = law({
  says: "a job that starts with bytes written is a new job that has been fed them",
  restates: true,
  forAll: { cap: Cap, written: Count },
  holds: ({ cap, written }) =>
    same(jobStart(cap, written), jobStep(cap, NEW_JOB, { kind: "output", bytes: written }).state),
});

// The counters saturate. These laws tie that to counting without any bound, which only bigint can do.
const totalOf = (job: Job): bigint => BigInt(job.kept) + BigInt(job.dropped);
const LARGEST = BigInt(MAX_COUNT);
const feed = (cap: Cap, job: Job, bytes: number): Job => jobStep(cap, job, { kind: "output", bytes }).state;

export const job_feed_fits = law({
  says: "below the largest count, output is counted exactly, and kept while the cap has room",
  restates: true,
  forAll: { cap: Cap, job: Job, bytes: Count },
  given: ({ job, bytes }) => job.end === null && totalOf(job) + BigInt(bytes) <= LARGEST,
  holds: ({ cap, job, bytes }) => {
    const fed = feed(cap, job, bytes);
    const kept = Math.max(job.kept, Math.min(job.kept + bytes, cap ?? MAX_COUNT));
    return totalOf(fed) === totalOf(job) + BigInt(bytes) && fed.kept === kept;
  },
});

export const job_feed_no_output = law({
  says: "an event that is not output changes no count",
  forAll: { cap: Cap, job: Job, event: JobEvent },
  given: ({ event }) => event.kind !== "output",
  holds: ({ cap, job, event }) => {
    const { state } = jobStep(cap, job, event);
    return state.kept === job.kept && state.dropped === job.dropped;
  },
});

export const job_feed_ended = law({
  says: "output after the end is not counted",
  restates: true,
  forAll: { cap: Cap, job: Job, bytes: Count },
  given: ({ job }) => job.end !== null,
  holds: ({ cap, job, bytes }) => same(feed(cap, job, bytes), job),
});

export const job_feed_is_a_step = law({
  says: "any output acts as some part of it that fits would, and touches nothing but the counts",
  forAll: { cap: Cap, job: Job, bytes: Count },
  holds: ({ cap, job, bytes }) => {
    const step = jobStep(cap, job, { kind: "output", bytes });
    const { kept, dropped } = step.state;
    const part = kept - job.kept + (dropped - job.dropped);
    const onlyCounts = same(step, { state: { ...job, kept, dropped }, signal: null, ended: null });
    return (
      onlyCounts &&
      kept >= job.kept &&
      dropped >= job.dropped &&
      part <= bytes &&
      (part === 0 || totalOf(job) + BigInt(part) <= LARGEST) &&
      same(feed(cap, job, part), step.state)
    );
  },
});

export const job_feed_bounded = invariant(job, {
  says: "kept and dropped together never pass the largest count",
  holds: ({ state }) => totalOf(state) <= LARGEST,
});

export const job_feed_fills = law({
  says: "output that would pass the largest count fills it exactly",
  forAll: { cap: Cap, job: Job, bytes: Count },
  given: ({ job, bytes }) =>
    job.end === null && totalOf(job) <= LARGEST && totalOf(job) + BigInt(bytes) > LARGEST,
  holds: ({ cap, job, bytes }) => totalOf(feed(cap, job, bytes)) === LARGEST,
});
