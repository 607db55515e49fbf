// Decisions in plain words, to follow "would have" or "has".
import type { Event } from "../../../model/session/schema/events.ts";

export function describeAction({ type, rule, data }: Event): string {
  switch (type) {
    case "output.message.started":
      return data.attempt === 1 ? "sent another request" : `started attempt ${data.attempt} at the request`;
    case "provider.retrying":
      return `tried the request again after ${data.wait_ms} ms`;
    case "turn.completed":
      return data.abandoned_jobs.length > 0 ? "answered without waiting longer for its jobs" : "answered";
    case "turn.waiting":
      return "waited for its jobs";
    case "turn.stopping":
      return data.reason === "timeout" ? "stopped the turn for its time limit" : "stopped the turn";
    case "turn.limited":
    case "turn.failed":
      if (data.reason === "max_rounds") return `stopped at its limit of rounds (${data.bound})`;
      if (data.reason === "timeout") return "ended the turn for its time limit";
      return `${rule === "retry" ? "given up on the request" : "ended the turn"} (${data.reason})`;
    case "turn.killing":
      return "killed the calls that had not stopped";
    case "tool.wait_expired":
      return `ended the wait of ${data.tool_name} after ${data.limit_ms} ms`;
    case "verify.stopping":
      return `stopped the tests after ${data.limit_ms} ms`;
    case "job.killing":
      return `killed ${data.job_id}`;
    case "job.detached":
      return `left ${data.job_id} running in the background`;
    case "job.ended":
      return `taken the end of ${data.job_id}`;
    case "tool.started":
      return `started the call of ${data.tool_call.name}`;
    case "tool.completed":
      if (data.status === "refused") return `refused the call of ${data.tool_name} (${data.cause})`;
      if (data.status !== "detached") return `settled the call of ${data.tool_name} as ${data.status}`;
      return data.tool_name === "jobs"
        ? "stopped waiting for a job"
        : `detached the call of ${data.tool_name} as a job`;
    case "rewind.completed":
      return "finished waiting for the jobs that were stopped";
    case "provider.fallback":
      return `handed the run over to ${data.to}`;
    case "context.omitted":
      return `left out the ${data.part}`;
    case "input.advice":
      return data.kind === "wrap_up"
        ? "told the model to wrap up"
        : "warned the model that it is repeating itself";
    case "context.measuring":
      return "measured the context for another request";
    case "context.measured":
      return "taken the size of the context";
    case "context.overflowed":
      return `narrowed the window of ${data.model}`;
    case "context.summarizing":
      return "asked for a summary";
    case "context.summarized":
      return "taken the summariser's reply";
    case "context.compacted":
      return "compacted the context";
    case "tree.reading":
      return data.against === null ? "read the directory for a call that can write" : "begun to end the turn";
    case "tree.read":
      return "taken a snapshot of the directory";
    case "verify.started":
      return data.stage === "before"
        ? "run the tests before the work"
        : "continued to hold its answer against the tests";
    case "verify.completed":
      return "taken the tests' verdict";
    case "input.findings":
      return "sent the tests' findings back to the model";
    case "errand.abandoned":
      return `given up its own work (${data.kind})`;
    case "child.spawned":
      return `started the subagent ${data.child_id}`;
    case "child.reassigned":
      return `set the subagent ${data.child_id} to work again`;
    case "child.refused":
      return `refused to start a subagent (${data.cause})`;
    case "child.merged":
    case "child.reported":
      return `taken the report of the subagent ${data.child_id}`;
    default:
      return `decided ${type}`;
  }
}
