// Questions for a person, their answers, and the turn that waits for them.
import type { Event } from "../../model/session/schema/events.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { same } from "../law.ts";
import { eventually, type SessionRecord, sessionLaw } from "../session-law.ts";
import { endsTurn, restoredBy, settingsOf, without } from "./reading.ts";

/** By the id of its call. `shown` is the tool's name and the hash of the arguments. */
type Questions = Readonly<
  Record<string, { id: string; shown: [string, string]; stage: "open" | "approved" | "refused" }>
>;

function questionsAfter(questions: Questions, event: Event): Questions {
  const { type, data } = event;
  switch (type) {
    case "approval.requested": {
      const { id, name, arguments: input } = data.tool_call;
      return { ...questions, [id]: { id: data.id, shown: [name, input.$text], stage: "open" } };
    }
    case "approval.decided": {
      const asked = questions[data.tool_call_id];
      return asked
        ? { ...questions, [data.tool_call_id]: { ...asked, stage: data.approved ? "approved" : "refused" } }
        : questions;
    }
    case "tool.started":
      return without(questions, data.tool_call.id);
    case "approval.withdrawn":
    case "writes.applying":
    case "tool.completed":
      return without(questions, data.tool_call_id);
    default:
      return restoredBy(event) === null ? questions : {};
  }
}

export const approval_starts_only_the_call_shown = sessionLaw<Questions>({
  says: "an approval starts at most one call, the one that was shown; a call that was asked about starts in no other way, and a rewind or a fork keeps no approval",
  reads: "records",
  start: {},
  track: questionsAfter,
  holds(questions, { type, data }) {
    if (type === "writes.applying") {
      const asked = questions[data.tool_call_id];
      return asked?.stage === "approved" && asked.id === data.approval_id;
    }
    if (type !== "tool.started") return true;
    const { id, name, arguments: input } = data.tool_call;
    const asked = questions[id];
    if (asked === undefined) return data.approval_id === undefined;
    return (
      asked.stage === "approved" && data.approval_id === asked.id && same(asked.shown, [name, input.$text])
    );
  },
});

/** Remembers the call about which the policies have just said "ask". */
export const asked_call_needs_an_approval = sessionLaw<string | null>({
  says: "a call about which a policy asks starts only on an approval",
  reads: "records",
  start: null,
  holds: (asked, { type, data }) =>
    type !== "tool.started" || data.tool_call.id !== asked || data.approval_id !== undefined,
  track: (_, { type, data }) =>
    type === "policy.judged" && data.verdict === "ask" ? data.tool_call_id : null,
});

export const question_is_answered_once = sessionLaw<Questions>({
  says: "a question is decided at most once, by an answer that names it and its arguments or by its expiry, and the journal says who answered and why",
  reads: "records",
  start: {},
  track: questionsAfter,
  holds(questions, { type, data }, before, input) {
    if (type === "approval.requested") return questions[data.tool_call.id] === undefined;
    if (type !== "approval.decided") return true;
    const asked = questions[data.tool_call_id];
    if (input.type !== "approval" || asked?.stage !== "open") return false;
    if (data.id !== asked.id || input.id !== asked.id || input.arguments !== asked.shown[1]) return false;
    const isLate = input.waitedMs >= (before.calls[data.tool_call_id]?.approval?.timeoutMs ?? 0);
    const { approved, by, reason } = data;
    return isLate
      ? data.expired === true && !approved
      : !data.expired && same({ approved, by, reason }, input.answer);
  },
});

export const refusal_names_its_denial = sessionLaw<Questions>({
  says: "no call settles while its question is open, and one that was not approved is refused with the denial, unless its turn is stopped first",
  reads: "records",
  start: {},
  track: questionsAfter,
  holds(questions, { type, data }) {
    if (type !== "tool.completed") return true;
    const asked = questions[data.tool_call_id];
    if (asked?.stage !== "refused") return asked?.stage !== "open" && data.denial === undefined;
    return (
      data.status === "cancelled" ||
      (data.status === "refused" && data.success === false && data.denial?.id === asked.id)
    );
  },
});

export const every_question_ends = eventually({
  says: "every question ends: it is answered, it expires, or it is withdrawn",
  whenever: ({ type, data }) => type === "approval.requested" && data.id,
  follows: ({ type, data }, id) =>
    type === "session.rewound" ||
    ((type === "approval.decided" || type === "approval.withdrawn") && data.id === id),
});

function openQuestionIds({ calls, jobs }: SessionState): string[] {
  const own = Object.keys(calls).filter((id) => calls[id]?.approval && !calls[id].approval.answer);
  const ofSubagents = Object.values(jobs).flatMap(
    ({ child, job }) => (job.stop.phase === "running" && child?.asking?.approvals) || [],
  );
  return [...own, ...ofSubagents.map(({ tool_call }) => tool_call.id)];
}

const mayEndQuestions = ({ input, events }: SessionRecord): boolean =>
  [
    "approval",
    "subagent_questions",
    "report",
    "cancel",
    "halt",
    "rewind",
    "fork",
    "leave",
    "dismiss",
    "stop_job",
  ].includes(input.type) ||
  (input.type === "open" && input.hasForeignApprovals === true) ||
  events.some(
    ({ type, data }) => type === "job.stopping" && data.reason !== "close" && data.reason !== "stalled",
  ) ||
  events.some(({ type, data }) => type === "turn.stopping" && data.reason === "timeout");

export const question_outlives_its_process = sessionLaw({
  says: "neither a crash nor a close ends a question, a subagent's included, and a suspension lists every open one",
  reads: "records",
  holds: (_, { type, data }, before) =>
    type !== "turn.suspended" ||
    (data.approvals.length > 0 &&
      same(
        data.approvals.map(({ tool_call }) => tool_call.id),
        openQuestionIds(before),
      )),
  holdsAfter(_, record) {
    const open = openQuestionIds(record.before);
    return (
      open.length === 0 ||
      mayEndQuestions(record) ||
      open.every((id) => openQuestionIds(record.after).includes(id))
    );
  },
});

export const stopped_turn_keeps_no_approval = sessionLaw<Questions>({
  says: "a turn ends with no question open and no approval unused, and an import keeps neither",
  reads: "records",
  start: {},
  track: questionsAfter,
  holds: (questions, event) => !endsTurn(event) || Object.keys(questions).length === 0,
  holdsAfter: (questions, { input }) =>
    !(input.type === "cancel" || (input.type === "open" && input.hasForeignApprovals)) ||
    Object.values(questions).every(({ stage }) => stage === "refused"),
});

/** Remembers how much of its time limit a run had used when it began to wait. */
export const waiting_uses_no_time = sessionLaw<number | null>({
  says: "while a turn waits for an answer it does not time out, and it continues with the time that it had left; a subagent with a question neither stalls nor is given up on",
  reads: "records",
  start: null,
  holds(usedMs, { type, data, next }, before, { now }) {
    if (type === "turn.unblocked") return usedMs !== null && next.runStartedAt === now - usedMs;
    if (type === "turn.stopping") return usedMs === null || data.reason !== "timeout";
    if (type === "child.stalled") return before.jobs[data.job_id]?.child?.asking === undefined;
    if (type !== "turn.completed") return true;
    return data.abandoned_jobs.every(
      ({ job_id, stopping }) => stopping || !before.jobs[job_id]?.child?.asking,
    );
  },
  track(usedMs, event, before, { now }) {
    if (event.type === "turn.unblocked" || restoredBy(event) !== null) return null;
    if (event.type !== "turn.blocked" && event.type !== "turn.suspended") return usedMs;
    return usedMs ?? Math.min(now - before.runStartedAt, settingsOf(before).rules.timeoutMs ?? 0);
  },
});

/** Remembers when the turn was blocked. */
export const suspension_waits_for_jobs = sessionLaw<number | null>({
  says: "a blocked turn is suspended as soon as its jobs and its other subagents have ended or had their wait, and no sooner unless it is closed",
  reads: "records",
  start: null,
  holds(since, { type }, before, { now }) {
    if (type !== "turn.suspended" || before.stopping?.reason === "close") return true;
    return since !== null && jobsHadTheirWait(before, since, now);
  },
  track(since, event, _, { now }) {
    if (event.type === "turn.blocked") return now;
    return event.type === "turn.unblocked" || event.type === "turn.suspended" || restoredBy(event)
      ? null
      : since;
  },
  holdsAfter: (since, { input, after }) => since === null || !jobsHadTheirWait(after, since, input.now),
});

function jobsHadTheirWait(state: SessionState, since: number, now: number): boolean {
  const isWorking = Object.values(state.jobs).some(
    ({ owner, dismissed, child }) => owner === "model" && !dismissed && !child?.asking?.suspended,
  );
  return !isWorking || now >= since + settingsOf(state).rules.jobWaitMs;
}
