// Each call with its arguments and its result, however many events they are spread over.
import { callOf } from "../../../model/session/lookup.ts";
import type { DataOf } from "../../../model/session/schema/events.ts";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import { idFor } from "../../base/ids.ts";
import { clip, oneLine } from "../../base/text.ts";
import { parseArguments } from "../../core/tool.ts";
import { jobEndText, resultText } from "../../views/prompt/messages.ts";
import { isSubagentJob } from "../explain/event-context.ts";
import type { Call, CallId, NamedText, Tone } from "./data.ts";
import { countLines, PATCH_ARGUMENTS, patchAskedBy } from "./patches.ts";
import { type SeenEvent, unlessMalformed } from "./seen-event.ts";
import type { Tables } from "./string-tables.ts";

const SUBJECT_LENGTH = 200;
/** In the order in which they best say what a call is about. */
const SUBJECT_ARGUMENTS = ["command", "pattern", "path", "url", "name", "action", "code", "prompt"];
const MAX_FIELDS = 50;
const SUBAGENT_TOOLS = ["spawn_agent", "agents"];

/** Each argument as plain text, so that it reads and is found as it was written, and hides nothing. */
export function fieldsOf(
  text: string,
  { phrases, texts }: Tables,
  leftOut: readonly string[] = [],
): NamedText[] {
  const input = parseArguments(text);
  const fields = unlessMalformed(() =>
    Object.entries(input ?? {})
      .filter(([name]) => !leftOut.includes(name))
      .map(
        ([name, value]) =>
          [name, typeof value === "string" ? value : JSON.stringify(value, null, 2)] as const,
      ),
  );
  const isReadable = input !== null && fields !== null && fields.length <= MAX_FIELDS;
  return (isReadable ? fields : [["arguments", text] as const]).map(([name, value]) => [
    phrases.put(clip(name, SUBJECT_LENGTH)),
    texts.putCode(value),
  ]);
}

function subjectOf(input: Record<string, unknown>): string {
  const values = [...SUBJECT_ARGUMENTS.map((name) => input[name]), ...Object.values(input)];
  const subject = values.find((value) => typeof value === "string") ?? "";
  return clip(oneLine(subject.slice(0, 4 * SUBJECT_LENGTH)), SUBJECT_LENGTH);
}

function statusOf({ status, success, exit_code }: DataOf<"tool.completed" | "job.ended">): [Tone, string] {
  if (status === "detached") return ["warning", "continues as a job"];
  if (exit_code) return ["bad", `exit ${exit_code}`];
  if (success) return ["good", "done"];
  return [status === "cancelled" ? "warning" : "bad", status === "finished" ? "failed" : status];
}

export class CallTable {
  readonly calls: Call[] = [];
  readonly #tables: Tables;
  readonly #ids = new Map<string, CallId>();
  readonly #patchSizes = new Map<CallId, ReturnType<typeof countLines>>();

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  /** Takes the id of a call or of its job. */
  find(workId: string | null | undefined): CallId | undefined {
    return workId ? this.#ids.get(callOf(workId)) : undefined;
  }

  patchSizeOf(id: CallId): ReturnType<typeof countLines> {
    return this.#patchSizes.get(id) ?? { added: 0, removed: 0 };
  }

  #add({ context, place }: SeenEvent, workId: string, name: string, ref: TextRef, parentId?: string): CallId {
    const { phrases, texts } = this.#tables;
    const text = context.text(ref);
    const input = (text === null ? null : parseArguments(text)) ?? {};
    const patch = patchAskedBy(name, input);
    const parent = this.calls[this.find(parentId) ?? -1];
    const id = this.calls.length;
    this.calls.push({
      name: phrases.put(name),
      subject: phrases.put(subjectOf(input)),
      place,
      message: parent?.message ?? place,
      fields:
        text === null
          ? [[phrases.put("arguments"), texts.put(ref, null)]]
          : fieldsOf(text, this.#tables, patch === null ? [] : PATCH_ARGUMENTS),
      ...(patch !== null && { patch: texts.putPatch(patch) }),
      status: { tone: "quiet", text: phrases.put("no result yet"), place },
    });
    if (patch !== null) this.#patchSizes.set(id, countLines(patch));
    if (parent !== undefined) {
      parent.nested ??= [];
      parent.nested.push(id);
    }
    this.#ids.set(callOf(workId), id);
    return id;
  }

  /** A subagent's job has an id that derives from the model's call. A cell's call is known if no other is open. */
  #linkSubagentJob({ context: { state } }: SeenEvent, jobId: string): void {
    const nested = Object.entries(state.nestedCalls ?? {}).filter(([, { name }]) =>
      SUBAGENT_TOOLS.includes(name),
    );
    const direct = Object.keys(state.calls).find((id) => idFor("job", id) === jobId);
    const id = this.find(direct ?? (nested.length === 1 ? nested[0]?.[0] : null));
    if (id !== undefined) this.#ids.set(callOf(jobId), id);
  }

  /** The calls that the event makes or is about. */
  #named(seen: SeenEvent): (CallId | undefined)[] {
    const { event } = seen.context;
    const { type, data } = event;
    if (type === "child.spawned" || type === "child.reassigned") this.#linkSubagentJob(seen, data.job_id);
    if (type === "output.message.completed") {
      const parts = data.message.content.filter((part) => part.type === "tool_call");
      return parts.map((part) => this.#add(seen, part.id, part.name, part.arguments));
    }
    if ("tool_call" in data) {
      const { id, name, arguments: ref } = data.tool_call;
      const parentId = "parent_call_id" in data ? data.parent_call_id : undefined;
      return [this.find(id) ?? this.#add(seen, id, name, ref, parentId)];
    }
    if (type === "tool.completed" && data.arguments !== undefined) {
      const { tool_call_id: id, tool_name, parent_call_id } = data;
      return [this.find(id) ?? this.#add(seen, id, tool_name, data.arguments, parent_call_id)];
    }
    if (type === "job.started" && !isSubagentJob(event))
      return [this.find(data.job_id) ?? this.#add(seen, data.job_id, data.tool_name, data.arguments)];
    if (type === "tool.call_requested") return data.tool_calls.map(({ id }) => this.find(id));
    return [
      this.find(("tool_call_id" in data && data.tool_call_id) || ("job_id" in data ? data.job_id : null)),
    ];
  }

  #update(call: Call, { context, committed, entry, place }: SeenEvent): void {
    const { phrases, texts } = this.#tables;
    const { type, data } = context.event;
    if (type === "tool.started" || (type !== "output.message.completed" && call.place === call.message))
      call.place = place;
    if (type === "approval.requested")
      call.status = { tone: "warning", text: phrases.put("needs approval"), place };
    if (type === "tool.started" || type === "approval.decided" || type === "approval.withdrawn")
      call.status = { tone: "quiet", text: phrases.put("no result yet"), place };
    if (type === "child.spawned" || type === "child.reassigned") call.childId = data.child_id;
    if (type !== "tool.completed" && type !== "job.ended") return;
    // A subagent's job is not the work of the call that spawned it.
    if (type === "job.ended" && call.childId !== undefined) return;

    const [tone, text] = statusOf(data);
    call.status = { tone, text: phrases.put(text), place };
    call.ms = data.duration_ms;
    if (entry.images !== undefined) call.images = entry.images;
    const field = type === "job.ended" ? "jobResult" : "result";
    if (committed?.type === "tool.completed") call[field] = texts.putString(resultText(committed.data));
    else if (committed?.type === "job.ended") call[field] = texts.putString(jobEndText(committed.data));
    else if (data.text !== undefined) call[field] = texts.put(data.text, null);
  }

  see(seen: SeenEvent): void {
    const ids = this.#named(seen).filter((id) => id !== undefined);
    if (ids.length > 0) seen.entry.calls = ids;
    for (const id of ids) {
      const call = this.calls[id];
      if (call !== undefined) this.#update(call, seen);
    }
  }
}
