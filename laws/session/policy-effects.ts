// What policies promise of a call once it has started: of the programs that it starts, and the files that it writes.
import { callOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { same } from "../law.ts";
import { sessionLaw } from "../session-law.ts";

export const call_fails_for_its_denied_write = sessionLaw<string[]>({
  says: "a call or job that may have made a write which the policies do not allow never succeeds, unless a person approves that write",
  reads: "records",
  start: [],
  holds(failing, { type, data }) {
    if (type === "job.ended") return !data.success || !failing.includes(callOf(data.job_id));
    return type !== "tool.completed" || data.success !== true || !failing.includes(data.tool_call_id);
  },
  track(failing, { type, data }) {
    if (type === "writes.judged") return [...new Set([...failing, ...data.calls])];
    if (type === "job.ended") return failing.filter((id) => id !== callOf(data.job_id));
    const isOver = type === "writes.applying" || (type === "tool.completed" && data.status !== "detached");
    return isOver ? failing.filter((id) => id !== data.tool_call_id) : failing;
  },
});

export const verdict_on_writes_is_kept_until_handled = sessionLaw<string[]>({
  says: "each verdict against a write stays pending through any crash, rewind or end of a turn, until the engine has carried it out, in order",
  reads: "records",
  start: [],
  holds: (pending, { type, data }) => type !== "writes.handled" || pending[0] === data.step,
  track(pending, { type, data }) {
    if (type === "writes.handled") return pending.slice(1);
    return type === "writes.judged" && data.step !== "keep" ? [...pending, data.step] : pending;
  },
  holdsAfter: (pending, { after }) =>
    same(pending, after.deniedWrites?.pending.map(({ step }) => step) ?? []),
});

/** What an `unless` can rely on. */
function certainIn(past: SessionState["policyPast"]) {
  const sure = Object.entries(past?.memory.tallies ?? {}).filter(([, tally]) => tally.sure > 0);
  return [sure.map(([id, tally]) => [id, tally.sure]), past?.memory.passes ?? {}];
}

export const claimed_program_start_widens_nothing = sessionLaw({
  says: "a command's report that a program starts makes nothing certain, passes no test and approves nothing",
  reads: "records",
  types: ["program.judged"],
  holds(_, { type, next }, before, input) {
    if (type !== "program.judged") return true;
    const past = input.policyPast ?? before.policyPast;
    const approvals = (calls: SessionState["judgedCalls"] = {}) =>
      Object.entries(calls).map(([id, { approved }]) => [id, approved]);
    return (
      next.calls === undefined &&
      same(certainIn(next.policyPast ?? past), certainIn(past)) &&
      same(approvals(next.judgedCalls ?? before.judgedCalls), approvals(before.judgedCalls))
    );
  },
});
