import * as z from "zod";
import { Cap, Job, JobEnd, JobEvent, jobStep, NEW_JOB } from "../../model/calls/job.ts";
import { deadlineOf, ToolWait, ToolWaitLimits, toolWaitOf, Wait, waitPoll } from "../../model/calls/wait.ts";
import { MAX_COUNT, Millis, plus } from "../../model/common/count.ts";
import { invariant, law, machine, same } from "../law.ts";

/** A caller that is blocked on a job and polls at each of its events. bridge/ holds the engine to this. */
const Blocked = z.strictObject({
  now: Millis,
  job: Job,
  poll: z.enum(["wait", "settle", "detach"]),
  result: JobEnd.nullable(),
});

const blocked = machine({
  setting: z.strictObject({ cap: Cap, wait: Wait }),
  state: Blocked,
  event: z.strictObject({ afterMs: Millis, happens: JobEvent }),
  initial: ({ wait }) => ({
    now: wait.since,
    job: NEW_JOB,
    poll: waitPoll(wait, wait.since, false),
    result: null,
  }),
  step: ({ cap, wait }, state, { afterMs, happens }) => {
    const now = plus(state.now, afterMs);
    const { state: job, ended } = jobStep(cap, state.job, happens);
    if (state.poll !== "wait") return { state: { ...state, now, job } };
    const poll = waitPoll(wait, now, ended !== null);
    return { state: { now, job, poll, result: poll === "settle" ? ended : null } };
  },
});

/** The clock stops at the largest count, where every deadline has passed. */
const isSpent = (wait: Wait, now: number): boolean => now - wait.since >= wait.budgetMs || now === MAX_COUNT;

export const job_wait_poll_exact = law({
  says: "a spent budget detaches even when the end is ready; before that, a ready end settles and otherwise it waits",
  restates: true,
  forAll: { wait: Wait, now: Millis, ready: z.boolean() },
  holds: ({ wait, now, ready }) => {
    const poll = waitPoll(wait, now, ready);
    return isSpent(wait, now) ? poll === "detach" : poll === (ready ? "settle" : "wait");
  },
});

export const call_blocks_at_most_budget = invariant(blocked, {
  says: "a tool call never blocks the model for longer than its time budget",
  holds: ({ setting, state }) => !(state.poll === "wait" && isSpent(setting.wait, state.now)),
});

export const call_settles_with_job = invariant(blocked, {
  says: "a call that settles has its job's own end, and any other has no result",
  holds: ({ state }) =>
    state.poll === "settle"
      ? state.result !== null && same(state.result, state.job.end)
      : state.result === null,
});

export const job_wait_polls_each_event = invariant(blocked, {
  says: "whichever comes first decides: the job's end settles, and the deadline detaches",
  ghost: z.strictObject({ endedAt: Millis.nullable() }),
  start: () => ({ endedAt: null }),
  track: ({ ghost, step: { state } }) => ({
    endedAt: ghost.endedAt ?? (state.job.end === null ? null : state.now),
  }),
  holds: ({ setting: { wait }, state, ghost: { endedAt } }) => {
    if (endedAt !== null && !isSpent(wait, endedAt)) return state.poll === "settle";
    return state.poll === (isSpent(wait, state.now) ? "detach" : "wait");
  },
});

export const job_wait_polls_at_rest = law({
  says: "when nothing happens, one timer at the deadline is enough: the poll waits before it and detaches from it on",
  restates: true,
  forAll: { wait: Wait, now: Millis },
  holds: ({ wait, now }) => waitPoll(wait, now, false) === (now < deadlineOf(wait) ? "wait" : "detach"),
});
export const tool_wait_expires_at_its_limit = law({
  says: "a wait inside a tool lasts its whole limit and no longer: clientWaitMs for a client, else the blocking budget",
  restates: true,
  forAll: { limits: ToolWaitLimits, waitsFor: ToolWait, since: Millis, now: Millis },
  holds: ({ limits, waitsFor, since, now }) => {
    const budgetMs = waitsFor === "client" ? limits.clientWaitMs : limits.blockingBudgetMs;
    return (
      (waitPoll(toolWaitOf(limits, waitsFor, since), now, false) === "detach") ===
      isSpent({ since, budgetMs }, now)
    );
  },
});
