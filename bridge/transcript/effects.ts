// What an event asks of the world, whether or not it has been done already.

import { workOf } from "../../model/session/lookup.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { CHILD, type Effect } from "../rig/actions.ts";

/** Those of snapshots and of the tests are in tasks.ts. `before` is the state before the event's record. */
export function effectsOf({ type, data, next }: Event, before: SessionState): Effect[] {
  const requestIsOut = typeof before.request?.sentAt === "number" || before.errand?.kind === "summary";
  const signals = (kind: "TERM" | "KILL", ids: string[]) => ids.map((id) => ({ kind, work: workOf(id) }));
  switch (type) {
    case "output.message.started":
    case "context.summarizing":
      return [{ kind: "request" }];
    case "tool.wait_expired":
      return [{ kind: "stop_waiting", work: workOf(data.tool_call_id) }];
    case "tool.started": {
      const { id, name } = data.tool_call;
      return name === "jobs" || data.queued ? [] : [{ kind: "run", work: workOf(id), tool: name }];
    }
    case "job.ended":
      return Object.entries(next.calls ?? {}).map(([id, call]) => ({
        kind: "run",
        work: workOf(id),
        tool: call?.name ?? "",
      }));
    case "job.started":
      return data.owner === "user" ? [{ kind: "run", work: data.job_id, tool: data.tool_name }] : [];
    case "job.restarted":
      return [{ kind: "run", work: data.job_id, tool: data.tool_name }];
    case "turn.stopping":
      return [...(requestIsOut ? [{ kind: "abort" } as const] : []), ...signals("TERM", data.calls)];
    case "turn.killing":
      return signals("KILL", data.calls);
    case "job.stopping":
      if (before.jobs[data.job_id]?.interrupted) return [];
      return before.jobs[data.job_id]?.child?.asleep ? [] : signals("TERM", [data.job_id]);
    case "job.killing":
      // A subagent has its own grace periods, and its merge is never cut short.
      return before.jobs[data.job_id]?.child ? [] : signals("KILL", [data.job_id]);
    case "child.spawned":
    case "child.reassigned":
    case "child.resumed":
      return [{ kind: "run", work: data.job_id, tool: CHILD }];
    default:
      return [];
  }
}
