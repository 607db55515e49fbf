// Starting subagents, watching them, and taking their reports.
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import type { EventOf } from "../../../model/session/schema/events.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { OpenJob, SessionState } from "../../../model/session/schema/state.ts";
import { finalStateOf } from "../../../model/session/subagent-lookup.ts";
import { subagentStatus } from "../../../model/subagents/child.ts";
import { same } from "../../law.ts";
import { settingsOf } from "../reading.ts";
import { eventOf, has, isAskedToStop, isAtWork, isUnderWay, jobIds, shows, slotsInUse } from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

function obstacleTo(state: SessionState, { running }: InputOf<"assign">): string | undefined {
  const { children, origin } = settingsOf(state);
  if (children === undefined || (origin?.depth ?? 0) >= children.maxDepth) return "too_deep";
  if (running >= children.maxAtOnce) return "too_many_children";
  if (slotsInUse(state) >= MAX_JOBS) return "too_many_jobs";
  return isAtWork(state) ? undefined : "no_turn";
}

export const subagent_is_refused_only_for_a_reason = routeLaw({
  says: "a subagent starts unless it is at work already, too deep, one too many or outside a turn, and a refusal says which",
  after: {
    assign(record) {
      const { before, input, after } = record;
      const cause = eventOf(record, "child.refused")?.data.cause;
      const starts = input.job_id in after.jobs;
      if (jobIds(before, ({ child }) => child?.id === input.child_id).length > 0) return !starts && !cause;
      if (cause !== obstacleTo(before, input)) return false;
      return cause ? !starts : starts && has(record, input.birth ? "child.spawned" : "child.reassigned");
    },
  },
});

function isWatched(
  { type, data, next }: EventOf<"child.stalled" | "child.progressed">,
  context: Context,
): boolean {
  const { before, config, input, now } = context;
  const { child } = before.jobs[data.job_id] as OpenJob;
  const reported = input.type === "clock" ? input.reports[data.job_id]?.quietMs : undefined;
  const quiet = Math.min(now - (child?.quietSince ?? 0), reported ?? Infinity);
  const stalled = quiet >= (config.children?.stallMs ?? 0);
  return (
    stalled === (type === "child.stalled") &&
    data.quiet_ms === quiet &&
    shows(next.jobs?.[data.job_id]?.child, { stalled, quietSince: now - quiet })
  );
}

export const only_a_quiet_subagent_stalls = routeLaw({
  says: "a subagent has stalled exactly when it has made no progress for its whole limit, and time lost to a crash does not count",
  on: {
    "child.stalled": isWatched,
    "child.progressed": isWatched,
    "child.resumed": ({ data, next }, { before, input, now }) =>
      input.type !== "open" &&
      (isUnderWay(before) || input.type === "resume" || input.type === "cancel") &&
      shows(next.jobs?.[data.job_id]?.child, { asleep: false, quietSince: now }),
    "child.interrupted"({ data, next }, { before }) {
      const { child, job } = before.jobs[data.job_id] as OpenJob;
      const wasInGrace = job.stop.phase === "stopping";
      const stop = wasInGrace ? { phase: "killing" } : job.stop;
      return (wasInGrace || !child?.asleep) && same(next.jobs?.[data.job_id]?.job.stop, stop);
    },
  },
  after: { open: ({ after }) => jobIds(after, ({ job }) => job.stop.phase === "stopping").length === 0 },
});

const AT_REST = ["idle", "answered", "failed", "limit", "cancelled"];

export const report_says_how_the_subagent_ended = routeLaw({
  says: "a subagent's report follows from how its own turn ended, whether it has unread messages, and why it was stopped",
  on: {
    "child.reported"({ data }, { before, input }) {
      const job = before.jobs[data.job_id] as OpenJob;
      const cause = job.child?.stalled ? "stalled" : "cancelled";
      const stop = isAskedToStop(job) ? cause : "none";
      return input.type === "report" && data.status === subagentStatus(input.child.standing, stop);
    },
  },
  inState: (state) =>
    shows(finalStateOf(state), {
      turn: AT_REST.includes(state.phase) ? state.phase : "interrupted",
      unread: Object.values(state.mail).some(({ kind }) => kind === "message"),
    }),
});
