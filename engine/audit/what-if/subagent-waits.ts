// Another blocking budget for a call that waits for subagents. Under rules 3 the tool ended that wait itself, so no
// alarm shows it.
import type { Config } from "../../../model/session/schema/config.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { ChainLink } from "../../core/chain.ts";
import { sequenceAt } from "../decisions.ts";
import type { Divergence } from "./divergence.ts";

export function subagentWaitDivergence(
  link: ChainLink,
  before: SessionState,
  tried: Config,
): Divergence | null {
  const [recorded = 0, budget] = [
    before.config?.rules.toolBlockingBudgetMs,
    tried.rules.toolBlockingBudgetMs,
  ];
  if (recorded === budget) return null;
  for (const [index, { type, data }] of link.record.events.entries()) {
    if (type !== "tool.completed" || data.tool_name !== "agents") continue;
    const intent = before.calls[data.tool_call_id]?.intent;
    if (intent?.kind !== "run" || intent.children === undefined) continue;
    if (data.duration_ms < Math.min(recorded, budget)) continue;

    const certain = intent.children === "awaits";
    const change = budget < recorded ? "stopped waiting for subagents sooner" : "waited longer for subagents";
    const message = `the call of agents, which took ${data.duration_ms} ms, ${certain ? "would" : "may"} have ${change}`;
    return { certain, sequence: sequenceAt(link, index), rule: "wait", message };
  }
  return null;
}
