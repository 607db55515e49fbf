// Fails a call whose writes were not allowed, or holds it until a person has answered for them.
import { questionIdOf } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import { NOT_JUDGED } from "../judged-calls.ts";
import { callOf } from "../lookup.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next, OpenCall, SessionState } from "../schema/state.ts";
import type { FailingCall } from "../schema/written.ts";
import { askAbout } from "./approvals.ts";
import { markDirty } from "./snapshots.ts";
import { deniedWritesOf } from "./written.ts";

function withCall(state: SessionState, id: string, failing: FailingCall): Next {
  const denied = deniedWritesOf(state);
  return { deniedWrites: { ...denied, calls: { ...denied.calls, [id]: failing } } };
}

/** How the work ended once its writes are counted in, or null if its call now waits for a person. */
export function endAfterWrites<Ended extends Pick<InputOf<"end">, "work" | "end" | "report">>(
  decision: Decision,
  ended: Ended,
): Ended | null {
  const { state } = decision;
  const id = callOf(ended.work);
  const failing = state.deniedWrites?.calls[id];
  if (failing === undefined) return ended;
  const { law, says, note, question } = failing;
  const isApplied = question?.ended && state.judgedCalls?.[id]?.approved.includes(law);
  if (isApplied) return ended.end.kind === "threw" ? ended : { ...ended, ...question.ended };
  const call = state.calls[id];
  if (call === undefined || question?.shown === undefined || question.ended || state.phase === "stopping")
    return { ...ended, end: { kind: "threw", error: note ?? says } };
  const held = { ...question, ended: { end: ended.end, report: ended.report } };
  askAbout(
    decision,
    id,
    call,
    { name: law, says },
    question.shown,
    withCall(state, id, { ...failing, question: held }),
  );
  return null;
}

/** Whether the call's question was about its writes, and was approved. Those are then made again. */
export function appliesWrites(decision: Decision, id: string, { approval, ...call }: OpenCall): boolean {
  const { state } = decision;
  const question = state.deniedWrites?.calls[id]?.question;
  if (approval?.writes === undefined || !approval.answer?.approved || question === undefined) return false;
  const judged = state.judgedCalls?.[id] ?? NOT_JUDGED;
  const approved = [...judged.approved, ...question.laws];
  decision.emit({
    type: "writes.applying",
    rule: "written",
    data: { tool_call_id: id, approval_id: questionIdOf(id, approval), changes: question.changes },
    next: {
      calls: { [id]: { ...call, startedAt: decision.now, approved: true } },
      judgedCalls: { ...state.judgedCalls, [id]: { ...judged, approved } },
      ...markDirty(state),
    },
  });
  return true;
}
