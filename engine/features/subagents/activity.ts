// What a subagent's event shows of its work, for the rule on progress.
import type { Activity } from "../../../model/subagents/child.ts";
import type { SessionEvent } from "../../views/events.ts";

const WAITING_TOOLS = ["jobs", "agents"];

export function signIn({ type, data }: SessionEvent): Activity {
  switch (type) {
    case "child.event":
      return signIn(data.event);
    case "tool.progress":
      return { kind: data.output === "" || WAITING_TOOLS.includes(data.tool_name) ? "other" : "output" };
    case "tool.completed": {
      const ran = data.status === "finished" || data.status === "failed";
      return { kind: "result", ran, onlyWaits: WAITING_TOOLS.includes(data.tool_name) };
    }
    case "job.ended":
      return { kind: "job_end" };
    case "turn.waiting":
    case "turn.completed":
      return { kind: "answer" };
    default:
      return { kind: "other" };
  }
}
