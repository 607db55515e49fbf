// Decisions in plain words, to follow "would have" or "has".
import type { Event } from "../../../model/session/events.ts";

export function deedOf({ type, data }: Event): string {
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
      return data.reason === "timeout"
        ? "ended the turn for its time limit"
        : `given up on the request (${data.reason})`;
    case "turn.killing":
      return "killed the calls that had not stopped";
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
    default:
      return `decided ${type}`;
  }
}
