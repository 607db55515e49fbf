// The calls that were refused, or put to a person.
import { sanitizeForTerminal } from "../../views/terminal.ts";
import { excerpt } from "../explain/explainer.ts";
import type { Intervention } from "./data.ts";
import type { SeenEvent } from "./seen-event.ts";

export class InterventionList {
  readonly all: Intervention[] = [];

  see({ context, entry, place, title }: SeenEvent): void {
    const { type, data, rule } = context.event;
    const [call] = entry.calls ?? [];
    const refuse = (why: string): void => {
      const grounds = sanitizeForTerminal(`${why} (the rule ${rule})`);
      this.all.push({ kind: "refusal", tone: "bad", text: "Refused", place, call, grounds });
    };
    if (type === "child.refused") refuse(title);
    if (type === "tool.completed" && data.status === "refused") {
      // The title starts with the call, which is shown whole.
      const why = title.replace(`${context.label(data.tool_call_id)}: `, "").replace(/^refused, /, "");
      refuse(data.denied_by ? `${why}, which matches ${excerpt(context, data.denied_by)}` : why);
    }
  }
}
