// Nested calls: the commands and requests that code in the kernel makes. Each is admitted, started and settled
// as the model's call of the same tool is, but belongs to no batch, and the model is never shown it.
import { settleStatus } from "../../calls/tool-call.ts";
import { NO_OWN_TRUNCATION } from "../../output/truncation.ts";
import type { Decision } from "../decision.ts";
import { limitsOf, workOf } from "../lookup.ts";
import type { NestedTool, ToolTraits } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Rule } from "../schema/rules.ts";
import type { OpenNestedCall } from "../schema/state.ts";
import { judgeCall, recordStart, refusalBy } from "./policies.ts";
import { policyRefusalOf, refusalCauseOf } from "./refusals.ts";
import type { Settled } from "./repeats.ts";
import { type EndedWork, NO_RESULT, resultOf, succeeded } from "./results.ts";

const READERS: readonly string[] = ["read_file", "grep_files", "glob_files"] satisfies NestedTool[];

/** They do not come from the session's list of tools, which may lack the tool or give its name to a user's. */
export function nestedTraits(name: string): ToolTraits {
  const readOnly = READERS.includes(name);
  return { name, readOnly, replay: "unsafe", detaches: false, truncation: NO_OWN_TRUNCATION };
}

function settle(decision: Decision, id: string, call: OpenNestedCall, rule: Rule, settled: Settled): void {
  const identity = { tool_call_id: id, tool_name: call.name, parent_call_id: call.parent };
  decision.emit({
    type: "tool.completed",
    rule,
    data: { ...identity, duration_ms: decision.now - call.startedAt, ...settled },
    next: decision.state.nestedCalls?.[id] ? { nestedCalls: { [id]: null } } : {},
  });
}

/** The parent need not be running, since a thread can outlive the cell that started it. */
export function startNestedCall(decision: Decision, input: InputOf<"nested_call">): void {
  const { id, parent, name, intent } = input;
  const call = { name, arguments: input.arguments, intent, parent, startedAt: decision.now };
  const refusal = policyRefusalOf(decision.config, nestedTraits(name), call);
  if (refusal !== null) {
    // No reply holds this call, so its refusal has to say what was asked.
    settle(decision, id, call, "admission", { ...refusal, arguments: call.arguments });
    return;
  }
  const verdict = judgeCall(decision, id, intent);
  if (verdict.outcome !== "allow") {
    const refused = refusalBy(decision, id, intent, verdict);
    settle(decision, id, call, "verdict", { ...refused, arguments: call.arguments });
    return;
  }
  const watched = recordStart(decision, id, intent, verdict);
  decision.emit({
    type: "tool.started",
    rule: "tool-call",
    data: { tool_call: { id, name, arguments: call.arguments }, rerun: false, parent_call_id: parent },
    next: { nestedCalls: { [id]: call }, ...watched },
  });
}

export function endNestedCall(
  decision: Decision,
  id: string,
  call: OpenNestedCall,
  { report, end }: EndedWork,
): void {
  const { phase, jobs } = decision.state;
  const result = resultOf(limitsOf(decision.config, call), report, end);
  const refusal = end.kind === "threw" ? end.barrier : undefined;
  const cause = refusal && refusalCauseOf(refusal);
  if (refusal && cause) {
    settle(decision, id, call, refusal.rule, { success: false, status: "refused", cause, ...result });
    return;
  }
  const parentStop = jobs[workOf(call.parent)]?.job.stop.phase ?? "running";
  const status = settleStatus(end.kind === "threw", phase === "stopping" || parentStop !== "running");
  settle(decision, id, call, "tool-call", { success: succeeded(end), status, ...result });
}

/** The kernel died with the engine, so none runs again. */
export function interruptNestedCalls(decision: Decision): void {
  for (const [id, call] of Object.entries(decision.state.nestedCalls ?? {}))
    settle(decision, id, call, "tool-call", { ...NO_RESULT, success: false, status: "interrupted" });
}
