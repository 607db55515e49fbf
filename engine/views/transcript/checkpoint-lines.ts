// What `show` says of checkpoints.
import type { DataOf } from "../../../model/session/schema/events.ts";

type Attribution = Pick<DataOf<"files.changed">, "by" | "tool_call_id" | "job_id" | "candidates">;

export function authorText(
  { by, tool_call_id, job_id, candidates = [] }: Attribution,
  label = (id: string) => id,
): string {
  if (by === "outside") return "from outside the session";
  if (by === "undo") return "by the undo";
  if (by === "tests") return "by the tests";
  if (by === "overlap")
    return `while work overlapped (cannot tell which: ${candidates.map(label).join(", ")})`;
  return `by ${label(tool_call_id ?? job_id ?? "")}`;
}
