// The calls that were refused, or put to a person.
import type { DataOf } from "../../../model/session/schema/events.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import { many } from "../explain/amounts.ts";
import type { EventContext } from "../explain/event-context.ts";
import { excerpt } from "../explain/explainer.ts";
import type { Intervention, Status } from "./data.ts";
import type { SeenEvent } from "./seen-event.ts";

const REASON_LENGTH = 400;

function refusalGrounds({ context, title }: SeenEvent, data: DataOf<"tool.completed">): string {
  // The title starts with the call, which is shown beside this.
  const why = title.replace(`${context.label(data.tool_call_id)}: `, "").replace(/^refused(, |: | by )/, "");
  if (data.law !== undefined) return why;
  const pattern = data.denied_by === undefined ? "" : `, as it matches "${excerpt(context, data.denied_by)}"`;
  return `${why}${pattern} (rule: ${context.event.rule})`;
}

function answerOf(
  context: EventContext,
  data: DataOf<"approval.decided">,
): Omit<Status, "place"> & { more: string } {
  if (data.expired) return { tone: "bad", text: "Expired", more: "Nobody answered in time." };
  const text = data.approved ? "Approved" : "Denied";
  const reason = data.reason === null ? "." : `: ${excerpt(context, data.reason, REASON_LENGTH)}`;
  return {
    tone: data.approved ? "good" : "bad",
    text,
    more: `${text} by ${excerpt(context, data.by ?? undefined)}${reason}`,
  };
}

export class InterventionList {
  readonly all: Intervention[] = [];
  /** By the approval's id, and by its call's. */
  readonly #approvals = new Map<string, Intervention>();

  /** Refused writes that the engine has yet to deal with. Each session takes its own in order. */
  readonly #unhandled: { child: number | undefined; refusal: Intervention }[] = [];

  #add({ entry, place }: SeenEvent, kind: Intervention["kind"], grounds: string): Intervention {
    const status =
      kind === "refusal"
        ? ({ tone: "bad", text: "Refused" } as const)
        : ({ tone: "warning", text: "Waiting" } as const);
    const added = { kind, ...status, place, call: entry.calls?.[0], grounds: sanitizeForTerminal(grounds) };
    this.all.push(added);
    return added;
  }

  #settle(id: string, { place }: SeenEvent, { more, ...status }: ReturnType<typeof answerOf>): void {
    const approval = this.#approvals.get(id);
    if (approval !== undefined)
      Object.assign(approval, status, { place, grounds: `${approval.grounds} ${sanitizeForTerminal(more)}` });
  }

  #seeHandled(seen: SeenEvent, { step, failures }: DataOf<"writes.handled">): void {
    const except = failures > 0 ? `, but for ${many(failures, "path")} that could not be` : "";
    const grounds = sanitizeForTerminal(seen.title + except);
    // Writes that were put back for a question are listed with that question, which a failure prevents.
    if (step === "ask") {
      if (failures > 0) this.#add(seen, "refusal", grounds);
      return;
    }
    const index = this.#unhandled.findIndex(({ child }) => child === seen.entry.child);
    const [judged] = index < 0 ? [] : this.#unhandled.splice(index, 1);
    Object.assign(judged?.refusal ?? this.#add(seen, "refusal", grounds), { grounds, place: seen.place });
  }

  see(seen: SeenEvent): void {
    const { context, title } = seen;
    const { type, data } = context.event;
    switch (type) {
      case "child.refused":
        this.#add(seen, "refusal", title);
        break;
      case "program.judged":
        if (data.step === "refuse") this.#add(seen, "refusal", `${title}: ${excerpt(context, data.argv)}`);
        break;
      case "writes.judged":
        if (data.step === "put_back" || data.step === "fail")
          this.#unhandled.push({ child: seen.entry.child, refusal: this.#add(seen, "refusal", title) });
        break;
      case "writes.handled":
        this.#seeHandled(seen, data);
        break;
      case "tool.completed": {
        // A denial is listed already, with who gave it.
        const wasDenied = this.#approvals.get(data.tool_call_id)?.tone === "bad";
        if (data.status === "refused" && !wasDenied) this.#add(seen, "refusal", refusalGrounds(seen, data));
        break;
      }
      case "approval.requested": {
        const says = excerpt(context, data.says, REASON_LENGTH).replace(/\.$/, "");
        const approval = this.#add(seen, "approval", `the policy ${data.law} asked: ${says}.`);
        approval.id = data.id;
        this.#approvals.set(data.id, approval).set(data.tool_call.id, approval);
        break;
      }
      case "approval.decided":
        this.#settle(data.id, seen, answerOf(context, data));
        break;
      case "approval.withdrawn":
        this.#settle(data.id, seen, {
          tone: "quiet",
          text: "Withdrawn",
          more: "The question was withdrawn.",
        });
        break;
    }
  }
}
