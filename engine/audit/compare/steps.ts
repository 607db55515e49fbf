// A run as a list of steps that two runs can share: no ids, no times, and the results of a reply in the order of its calls.
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { isTurnEnd } from "../../views/result.ts";

export type StepKind = "message" | "reply" | "call" | "result" | "output" | "changes" | "end";

export interface RunStep {
  kind: StepKind;
  sequence: number;
  text: string;
  /** For changes: the digests of the trees before and after. */
  trees?: { from: string; to: string };
}

const IDS = /\b(session|turn|message|call|job)_[0-9a-f]{32}\b/g;

function sortedKeys(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
}

function canonical(json: string): string {
  try {
    return JSON.stringify(JSON.parse(json), sortedKeys);
  } catch {
    return json;
  }
}

function outcomeOf(data: CommittedEventOf<"tool.completed" | "job.ended">["data"]): string {
  const cause = "cause" in data && data.cause ? ` (${("law" in data && data.law) || data.cause})` : "";
  const code = typeof data.exit_code === "number" ? `, exit code ${data.exit_code}` : "";
  return `${data.tool_name} ${data.status === "finished" && !data.success ? "failed" : data.status}${cause}${code}`;
}

/** Takes the events of one conversation, in order. */
export class StepReader {
  #cwd = "";
  /** What has come since the last reply, by call. Whatever belongs to none of its calls comes last. */
  #pending = new Map<string, RunStep[]>();

  #step(kind: StepKind, sequence: number, text: string): RunStep {
    const local = this.#cwd.length > 1 ? text.replaceAll(this.#cwd, ".") : text;
    return { kind, sequence, text: local.replace(IDS, "$1_…") };
  }

  #hold(id: string | undefined, ...steps: RunStep[]): void {
    const key = id !== undefined && this.#pending.has(id) ? id : "";
    if (!this.#pending.has(key)) this.#pending.set(key, []);
    this.#pending.get(key)?.push(...steps);
  }

  flush(): RunStep[] {
    const steps = [...this.#pending.values()].flat();
    this.#pending = new Map();
    return steps;
  }

  #reply({ data, sequence }: CommittedEventOf<"output.message.completed">): RunStep[] {
    const steps = this.flush();
    for (const part of data.message.content) {
      if (part.type === "text" && part.text.trim() !== "")
        steps.push(this.#step("reply", sequence, part.text));
      if (part.type !== "tool_call") continue;
      steps.push(this.#step("call", sequence, `${part.name} ${canonical(part.arguments)}`));
      this.#pending.set(part.id, []);
    }
    return steps;
  }

  /** The steps that are complete with this event. */
  read(event: CommittedEvent): RunStep[] {
    const { type, data, sequence } = event;
    if (type === "session.created" || type === "session.configured") this.#cwd = data.cwd;
    if (type === "output.message.completed") return this.#reply(event);
    if (type === "input.message") {
      const text = data.message.content.map((part) => (part.type === "text" ? part.text : `[${part.type}]`));
      this.#hold(undefined, this.#step("message", sequence, text.join("")));
    }
    if (type === "tool.completed" || type === "job.ended") {
      const output = [data.text, data.error].filter(Boolean).join("\n");
      const id = type === "tool.completed" ? (data.parent_call_id ?? data.tool_call_id) : undefined;
      this.#hold(id, this.#step("result", sequence, outcomeOf(data)), this.#step("output", sequence, output));
    }
    if (type === "files.changed" && data.by !== "outside" && data.by !== "tests") {
      const text = data.changes.map(({ change, path }) => `${change} ${path}`).join(", ");
      const trees = { from: data.from, to: data.to };
      this.#hold(data.tool_call_id, { ...this.#step("changes", sequence, text), trees });
    }
    // How long an approval took is no part of what the run did.
    if (!isTurnEnd(event) || type === "turn.suspended") return [];
    const reason = "reason" in event.data ? ` (${event.data.reason})` : "";
    return [...this.flush(), this.#step("end", sequence, type.replace("turn.", "") + reason)];
  }
}
