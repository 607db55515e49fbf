// Questions and their answers, in a transcript.
import { clip, counted, oneLine } from "../../base/text.ts";
import type { JournaledEvent } from "../events.ts";
import { labelOf } from "../prompt/messages.ts";
import type { TranscriptLine } from "./line.ts";

export function approvalLine({ type, data }: JournaledEvent): TranscriptLine | null {
  switch (type) {
    case "approval.requested": {
      const { name, arguments: input } = data.tool_call;
      const label = labelOf({ tool_name: name, arguments: JSON.stringify(input) });
      return { tone: "warning", text: `? ${label}  (${data.law} asks for approval: ${data.id})` };
    }
    case "approval.decided": {
      if (data.expired) return { tone: "warning", text: `! nobody answered ${data.id} in time` };
      const reason = data.reason === null ? "" : `: ${clip(oneLine(data.reason), 300)}`;
      const text = `${data.approved ? "approved" : "denied"} by ${oneLine(data.by ?? "")}${reason}`;
      return { tone: data.approved ? "good" : "warning", text };
    }
    case "approval.withdrawn":
      return { tone: "quiet", text: `${data.id} is withdrawn` };
    case "turn.suspended":
      return { tone: "quiet", text: `waiting for ${counted(data.approvals.length, "approval")}` };
    default:
      return null;
  }
}
