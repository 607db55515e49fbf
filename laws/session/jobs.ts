// Jobs, and stopping.
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { sessionLaw } from "../session-law.ts";
import { isRerunStopped } from "./policy-monitor.ts";
import { deliveredBy, endsHandedOver, endsTurn, restoredBy, settingsOf, toolOf, without } from "./reading.ts";

function holdsChild({ jobs }: SessionState, job: string): boolean {
  return jobs[job]?.child !== undefined;
}

export const job_ends_exactly_once = sessionLaw<string[]>({
  says: "a job ends when its work does or, unless it holds a child or is to run again, when the engine dies, and nothing happens to it afterwards",
  reads: "records",
  start: [],
  holds(open, { type, data }) {
    switch (type) {
      case "job.started":
        return !open.includes(data.job_id);
      case "job.detached":
      case "job.stopping":
      case "job.killing":
      case "job.interrupted":
      case "job.restarted":
      case "job.ended":
        return open.includes(data.job_id);
      default:
        return true;
    }
  },
  track(open, { type, data }) {
    if (type === "job.started") return [...open, data.job_id];
    if (type === "job.ended") return open.filter((id) => id !== data.job_id);
    return type === "session.forked" ? [] : open;
  },
  holdsAfter(open, { before, input, events }) {
    if (input.type === "end" || input.type === "report") return !open.includes(input.work);
    // A child is a durable session, and an interrupted job runs again. No other job outlives the engine.
    const survives = (id: string) =>
      holdsChild(before, id) ||
      before.jobs[id]?.interrupted ||
      events.some(({ type, data }) => type === "job.interrupted" && data.job_id === id);
    return input.type !== "open" || open.every(survives);
  },
});

export const safe_job_survives_a_crash = sessionLaw({
  says: "a crash does not give up on a wanted job that is safe to repeat, unless a policy may refuse it, and no other job ever runs again",
  reads: "records",
  types: ["job.ended", "job.restarted"],
  holds(_, { type, data }, before, input, record) {
    if (type !== "job.ended" && type !== "job.restarted") return true;
    const open = before.jobs[data.job_id];
    const isSafe = data.owner === "model" && toolOf(before, data.tool_name)?.replay === "safe";
    const isWanted = open !== undefined && !open.dismissed && open.job.stop.phase === "running";
    if (type === "job.restarted") return isSafe && isWanted && open.interrupted === true;
    if (!(input.type === "open" && input.rerunsJobs && isSafe && isWanted && !open.child)) return true;
    // The lists of allowed tools may have changed since the job started.
    const hasLayers = (settingsOf(before).rules.policy?.length ?? 0) > 0;
    return hasLayers || isRerunStopped(data.job_id, before, record);
  },
});

export const open_turn_leaves_no_job_interrupted = sessionLaw({
  says: "once a turn continues, each job that a crash interrupted has started again or ended",
  reads: "records",
  modelOnly: true,
  holdsInState: ({ phase, jobs }) => !isOpen(phase) || Object.values(jobs).every((job) => !job.interrupted),
});

function keeping<Value>(table: Record<string, Value>, kept: (value: Value) => boolean) {
  if (Object.values(table).every(kept)) return table;
  return Object.fromEntries(Object.entries(table).filter(([, value]) => kept(value)));
}

/** Remembers the ends not yet told, each with the sequence of its mail if it has any. */
export const job_end_is_told_at_most_once = sessionLaw<Record<string, number | null>>({
  says: "the model never hears of a job's end twice, by mail or in a call's result",
  reads: "records",
  start: {},
  holds(untold, event, before) {
    if (event.type === "job.recalled") return !(event.data.job_id in untold);
    const delivered = deliveredBy(event);
    if (delivered === null)
      return endsHandedOver(event).every((job, at, jobs) => job in untold && jobs.indexOf(job) === at);
    return delivered.every((sequence) => {
      const letter = before.mail[sequence];
      return letter?.kind !== "job" || Boolean(untold[letter.id]);
    });
  },
  track(untold, event, before) {
    const { type, data } = event;
    const restored = restoredBy(event)?.mail.flatMap(([sequence, letter]) =>
      letter.kind === "job" ? [[letter.id, sequence]] : [],
    );
    if (restored !== undefined) return Object.fromEntries(restored);
    if (type === "job.recalled") return { ...untold, [data.job_id]: before.sequence + 1 };
    if (type === "job.ended") return { ...untold, [data.job_id]: data.mailed ? before.sequence + 1 : null };
    const delivered = deliveredBy(event);
    if (delivered !== null) return keeping(untold, (mail) => mail === null || !delivered.includes(mail));
    return endsHandedOver(event).reduce(without, untold);
  },
  // An end without mail can be handed over only by the decision that saw it.
  trackAfter: (untold) => keeping(untold, (mail) => mail !== null),
});

export const job_end_is_told = sessionLaw<Record<string, "cancelled" | "owed">>({
  says: "the end of the model's job is mailed or handed over, unless a rewind removed it, or the model cancelled it and it holds no child",
  reads: "records",
  start: {},
  track(jobs, event, before, input) {
    const { type, data } = event;
    if (type === "session.forked") return {};
    if (type === "session.rewound" && input.type === "rewind") {
      const unknown = Object.keys(event.next.jobs ?? {}).filter((id) => !input.past.knownJobs.includes(id));
      return Object.fromEntries(unknown.map((id) => [id, "cancelled"]));
    }
    // A child that the model cancels still owes it a report.
    if (type === "job.stopping" && data.reason === "model" && !holdsChild(before, data.job_id))
      return { ...jobs, [data.job_id]: "cancelled" };
    if (type === "job.ended") {
      const isOwed = data.owner === "model" && !data.mailed && jobs[data.job_id] !== "cancelled";
      return isOwed ? { ...jobs, [data.job_id]: "owed" } : without(jobs, data.job_id);
    }
    return endsHandedOver(event).reduce(without, jobs);
  },
  holdsAfter: (jobs) => !Object.values(jobs).includes("owed"),
});

/** For each job, and for the turn, that has been asked to stop and not yet forced: when its grace ends. */
type Graces = Record<string, number>;

const TURN = "turn";

function askedToStop({ type, data }: Event): string | undefined {
  if (type === "turn.stopping") return TURN;
  return type === "job.stopping" ? data.job_id : undefined;
}

function forcedBy({ type, data }: Event): string | undefined {
  if (type === "turn.killing") return TURN;
  return type === "job.killing" ? data.job_id : undefined;
}

function gracesAfter(graces: Graces, event: Event, before: SessionState, { now }: Input): Graces {
  const { type, data } = event;
  if (type === "session.forked") return {};
  const asked = askedToStop(event);
  if (asked !== undefined) return { ...graces, [asked]: now + settingsOf(before).rules.killGraceMs };
  // The crash that interrupts a child has killed whatever it ran.
  if (type === "job.ended" || type === "child.interrupted") return without(graces, data.job_id);
  const over = endsTurn(event) || type === "turn.suspended" ? TURN : forcedBy(event);
  return over === undefined ? graces : without(graces, over);
}

export const kill_never_cuts_the_grace_short = sessionLaw<Graces>({
  says: "work is forced only once, and only a whole grace after it was asked to stop",
  reads: "records",
  start: {},
  holds(graces, event, _, { now }) {
    const forced = forcedBy(event);
    return forced === undefined || now >= (graces[forced] ?? Infinity);
  },
  track: gracesAfter,
});

export const stop_kills_after_the_grace = sessionLaw<Graces>({
  says: "a job or a turn that is still stopping when its grace has passed is sent KILL",
  reads: "records",
  start: {},
  track: gracesAfter,
  // Even with no grace, the decision that asks does not also force.
  holdsAfter: (graces, { input, events }) =>
    Object.entries(graces).every(
      ([work, until]) => input.now < until || events.some((event) => askedToStop(event) === work),
    ),
});
