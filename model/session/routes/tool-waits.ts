// Routes the waits inside tools through the wait rule: for a client's result, a @remote function or subagents.
// At the deadline the tool is told to stop waiting. It then ends by itself, as only it can say what it has so far.
import { type ToolWait, toolWaitOf, type Wait, waitPoll } from "../../calls/wait.ts";
import type { Decision } from "../decision.ts";
import { traitsOf } from "../lookup.ts";
import type { Config } from "../schema/config.ts";
import type { Next, OpenCall, OpenNestedCall, SessionState } from "../schema/state.ts";

interface WaitingCall {
  id: string;
  name: string;
  waitsFor: ToolWait;
  wait: Wait;
}

function waitKindOf(config: Config, call: OpenCall | OpenNestedCall): ToolWait | null {
  const { name, intent } = call;
  if (intent.kind !== "run") return null;
  if (intent.bounded) return "remote_function";
  if (name === "agents" && intent.children !== undefined) return "subagents";
  // Code in the kernel always gets the built-in tool, even if a client's tool has its name.
  return !("parent" in call) && traitsOf(config, name)?.byClient ? "client" : null;
}

/** A stopping turn has aborted its own calls. A nested call can outlive the turn, so it counts in every phase. */
export function waitingCalls({ config, phase, calls, nestedCalls }: SessionState): WaitingCall[] {
  if (config?.deadlines === undefined) return [];
  const limits = { ...config.deadlines, blockingBudgetMs: config.rules.toolBlockingBudgetMs };
  const open = { ...(phase === "running_tools" && calls), ...nestedCalls };
  return Object.entries(open).flatMap(([id, call]) => {
    const waitsFor = waitKindOf(config, call);
    if (waitsFor === null || call.startedAt === null || call.waitExpired) return [];
    return [{ id, name: call.name, waitsFor, wait: toolWaitOf(limits, waitsFor, call.startedAt) }];
  });
}

function markExpired({ calls, nestedCalls }: SessionState, id: string): Next {
  const [call, nested] = [calls[id], nestedCalls?.[id]];
  return {
    ...(call && { calls: { [id]: { ...call, waitExpired: true } } }),
    ...(nested && { nestedCalls: { [id]: { ...nested, waitExpired: true } } }),
  };
}

export function expireToolWaits(decision: Decision): void {
  for (const { id, name, waitsFor, wait } of waitingCalls(decision.state)) {
    if (waitPoll(wait, decision.now, false) === "wait") continue;
    decision.emit({
      type: "tool.wait_expired",
      rule: "wait",
      data: { tool_call_id: id, tool_name: name, waited_for: waitsFor, limit_ms: wait.budgetMs },
      next: markExpired(decision.state, id),
    });
  }
}
