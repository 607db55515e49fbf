// Folds one session's events into spans, by OpenTelemetry's GenAI conventions. Ids and times come from the journal,
// so a live run and an export give the same spans.
import { hash } from "node:crypto";
import type { Usage } from "../../../model/common/usage.ts";
import { clip } from "../../base/text.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { type Content, MAX_PARTS, type Message, type Part } from "./content.ts";

/** Spelled out, since OpenTelemetry is bundled and its types are not installed with the package. */
type Attributes = Record<string, string | number | boolean | string[] | undefined>;

export interface SpanIds {
  traceId: string;
  spanId: string;
  /** It is another process's. */
  isRemote?: boolean;
}

export interface Span extends SpanIds {
  parent: SpanIds | undefined;
  name: string;
  /** In milliseconds since 1970. */
  start: number;
  end: number;
  attributes: Attributes;
  events: { name: string; time: number; attributes: Attributes }[];
}

export interface SpanSource {
  sessionId: string;
  /** Null unless the user has asked for prompts and outputs. */
  content: Content | null;
  /** What a run that starts now is nested in. */
  parent(): SpanIds | undefined;
  agentName: string;
}

type RunEnd = CommittedEventOf<`turn.${"completed" | "failed" | "limited" | "cancelled" | "suspended"}`>;

const MAX_SPAN_EVENTS = 128;
const NANODOLLARS = 1e9;

/** The events that are marked on a run's span, each with the fields that can hold no prompt and no output. */
const MARKED: Partial<Record<CommittedEvent["type"], readonly string[]>> = {
  "approval.requested": ["id", "law"],
  "approval.decided": ["id", "approved", "expired"],
  "provider.retrying": ["cause", "attempt", "wait_ms"],
  "provider.fallback": ["from", "to", "cause"],
  "context.compacted": ["strategy_used", "tokens_before", "tokens_after"],
  "budget.warning": ["budget_id"],
  "budget.paused": ["budget_id"],
  "budget.exhausted": ["budget_id"],
};

/** Where the conventions' name for a provider is not the model's prefix. */
const PROVIDERS = new Map([
  ["azure", "azure.ai.openai"],
  ["bedrock", "aws.bedrock"],
  ["gemini", "gcp.gemini"],
  ["vertex", "gcp.vertex_ai"],
]);

const FINISH_REASONS = {
  stop: "stop",
  length: "length",
  refusal: "content_filter",
  bad_call: "error",
  unknown: "unknown",
};

/** The tools through which a subagent gets a task. */
const ASSIGNING_TOOLS = ["spawn_agent", "agents", "python"];

/** A call and the job that it becomes differ only in their prefix. */
const workKey = (id: string): string => id.slice(id.indexOf("_"));

function modelAttributes(model: string): Attributes {
  const prefix = model.slice(0, model.indexOf("/"));
  return {
    "gen_ai.provider.name": PROVIDERS.get(prefix) ?? prefix,
    "gen_ai.request.model": model.slice(prefix.length + 1),
  };
}

/** The conventions count cached tokens as input too. */
function usageAttributes(usage: Usage | undefined, before?: Usage): Attributes {
  if (usage === undefined) return {};
  const count = (key: keyof Usage): number => usage[key] - (before?.[key] ?? 0);
  const [read, created] = [count("cache_read_tokens"), count("cache_creation_tokens")];
  return {
    "gen_ai.usage.input_tokens": count("input_tokens") + read + created,
    "gen_ai.usage.output_tokens": count("output_tokens"),
    "gen_ai.usage.cache_read.input_tokens": read,
    "gen_ai.usage.cache_creation.input_tokens": created,
  };
}

function replyParts({ message }: CommittedEventOf<"output.message.completed">["data"]): Part[] {
  return message.content.map((part) =>
    part.type === "tool_call"
      ? { type: part.type, id: part.id, name: part.name, arguments: part.arguments }
      : { type: part.type === "text" ? "text" : "reasoning", content: part.text },
  );
}

export class SessionSpans {
  readonly #source: SpanSource;
  /** By "run", "request", "summary", "verify", or a call's `workKey`. */
  readonly #open = new Map<string, Span>();
  readonly #jobs = new Set<string>();
  /** For each subagent, its name, and the call of this run that gave it its task. */
  readonly #subagents = new Map<string, { name: string; call: SpanIds | undefined }>();
  readonly #ended: Span[] = [];
  #setup = { model: "", system: "", tools: new Set<string>() };
  #latestRun: SpanIds | undefined;
  /** Of the current turn. Its later runs, such as the one after an approval, stay in that trace. */
  #firstRun: SpanIds | undefined;
  /** A turn's totals include its earlier runs. */
  #earlierEnd: RunEnd["data"] | undefined;
  /** What the model has yet to answer. */
  #input: Message[] = [];
  /** How many of those the open request carries. */
  #sentInputs = 0;
  #sequence = 0;
  #now = 0;
  /** Work that a crash cut is known to have lasted until the last record before the recovery. */
  #lastSignOfLife = 0;

  constructor(source: SpanSource) {
    this.#source = source;
  }

  /** For one of this session's subagents. */
  sourceOf(sessionId: string): SpanSource {
    const subagent = () => this.#subagents.get(sessionId);
    const parent = () => subagent()?.call ?? this.#latestRun;
    return { sessionId, content: this.#source.content, parent, agentName: subagent()?.name ?? "subagent" };
  }

  #start(key: string, name: string, attributes: Attributes, parent: SpanIds | undefined): Span {
    this.#cut(key);
    const { sessionId } = this.#source;
    const digits = hash("sha256", `span ${sessionId} ${this.#sequence}`);
    const span = {
      traceId: parent?.traceId ?? digits.slice(16, 48),
      spanId: digits.slice(0, 16),
      parent: parent && { traceId: parent.traceId, spanId: parent.spanId, isRemote: parent.isRemote },
      name,
      start: this.#now,
      end: this.#now,
      attributes: { "gen_ai.conversation.id": sessionId, "lawful.sequence": this.#sequence, ...attributes },
      events: [],
    };
    this.#open.set(key, span);
    return span;
  }

  #end(key: string, attributes: Attributes, time = this.#now): void {
    const span = this.#open.get(key);
    if (span === undefined) return;
    this.#open.delete(key);
    this.#jobs.delete(key);
    this.#ended.push({
      ...span,
      end: Math.max(span.start, time),
      attributes: { ...span.attributes, ...attributes },
    });
  }

  #cut(key: string): void {
    this.#end(key, { "error.type": "interrupted" }, this.#lastSignOfLife);
  }

  #startRun(turnId: string): void {
    const { content, parent, agentName } = this.#source;
    for (const subagent of this.#subagents.values()) subagent.call = undefined;
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": agentName,
      ...modelAttributes(this.#setup.model),
      "lawful.turn.id": turnId,
      "gen_ai.system_instructions": content?.instructions(this.#setup.system),
      "gen_ai.input.messages": content?.messages(this.#input.filter(({ role }) => role === "user")),
    };
    this.#latestRun = this.#start("run", `invoke_agent ${agentName}`, attributes, parent() ?? this.#firstRun);
    this.#firstRun ??= this.#latestRun;
  }

  /** Only jobs outlast a run. */
  #inFlight(): string[] {
    return [...this.#open.keys()].filter((key) => key !== "run" && !this.#jobs.has(key));
  }

  #endRun({ type, data }: RunEnd): void {
    const before = this.#earlierEnd?.turn_id === data.turn_id ? this.#earlierEnd : undefined;
    this.#earlierEnd = data;
    for (const key of this.#inFlight()) this.#end(key, { "lawful.unfinished": true });
    const { spend } = data;
    const isPriced = spend !== undefined && spend.unpriced === (before?.spend?.unpriced ?? 0);
    const answer = type === "turn.completed" ? data.answer.join("") : null;
    this.#end("run", {
      ...usageAttributes(data.usage, before?.usage),
      "lawful.status": type.slice("turn.".length),
      "lawful.cost_usd": isPriced ? (spend.usd - (before?.spend?.usd ?? 0)) / NANODOLLARS : undefined,
      "error.type": "reason" in data ? data.reason : undefined,
      "gen_ai.output.messages":
        answer === null
          ? undefined
          : this.#source.content?.messages([
              { role: "assistant", parts: [{ type: "text", content: answer }], finish_reason: "stop" },
            ]),
    });
  }

  #startRequest(key: string, model: string, attributes: Attributes): void {
    const ofModel = modelAttributes(model);
    const name = `chat ${ofModel["gen_ai.request.model"]}`;
    this.#start(key, name, { "gen_ai.operation.name": "chat", ...ofModel, ...attributes }, this.#latestRun);
  }

  #startCall(id: string, tool: string, input: string | undefined, parentCall?: string): void {
    // A name that the model made up is its output.
    const name = this.#setup.tools.has(tool) || parentCall !== undefined ? clip(tool, 128) : "unknown";
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": id,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.arguments": input && this.#source.content?.text(input),
    };
    const parent = this.#open.get(workKey(parentCall ?? "_")) ?? this.#open.get("run");
    this.#start(workKey(id), `execute_tool ${name}`, attributes, parent ?? this.#source.parent());
  }

  #endCall(id: string, data: CommittedEventOf<"tool.completed" | "job.ended">["data"]): void {
    const { status, success, exit_code, text, error } = data;
    const failure = status === "finished" ? "tool_error" : status;
    const attributes = {
      "lawful.status": status,
      "lawful.cause": "cause" in data ? data.cause : undefined,
      "lawful.law": "law" in data ? data.law : undefined,
      "process.exit.code": exit_code,
      "error.type": success ? undefined : failure,
      "gen_ai.tool.call.result": this.#source.content?.text([text, error].filter(Boolean).join("\n")),
    };
    this.#end(
      workKey(id),
      attributes,
      status === "interrupted" || status === "lost" ? this.#lastSignOfLife : this.#now,
    );
  }

  #addInput(role: Message["role"], parts: Part[]): void {
    if (this.#source.content !== null) this.#input = [...this.#input, { role, parts }].slice(-MAX_PARTS);
  }

  #settleCall({ data }: CommittedEventOf<"tool.completed">): void {
    const { tool_call_id: id, status, parent_call_id: parent } = data;
    if (parent === undefined)
      this.#addInput("tool", [
        { type: "tool_call_response", id, response: data.text || data.error || status },
      ]);
    // A refused call has no start. One that a crash cut has ended with its run.
    if (!this.#open.has(workKey(id)) && status !== "interrupted")
      this.#startCall(id, data.tool_name, data.arguments, parent);
    if (status === "detached") this.#jobs.add(workKey(id));
    else this.#endCall(id, data);
  }

  #endRequest({ data }: CommittedEventOf<"output.message.completed">): void {
    const parts = replyParts(data);
    const hasCalls = parts.some(({ type }) => type === "tool_call");
    const finish_reason = hasCalls && data.finish === "stop" ? "tool_call" : FINISH_REASONS[data.finish];
    this.#input = this.#input.slice(this.#sentInputs);
    this.#end("request", {
      ...usageAttributes(data.usage),
      "gen_ai.response.finish_reasons": [finish_reason],
      "gen_ai.output.messages": this.#source.content?.messages([{ role: "assistant", parts, finish_reason }]),
    });
  }

  #assign(id: string, blueprint: string | undefined): void {
    const call = [...this.#open.values()].findLast(({ attributes }) =>
      ASSIGNING_TOOLS.includes(String(attributes["gen_ai.tool.name"])),
    );
    this.#subagents.set(id, { name: blueprint ?? this.#subagents.get(id)?.name ?? "subagent", call });
  }

  #mark({ type, data }: CommittedEvent): void {
    const [fields, events] = [MARKED[type], this.#open.get("run")?.events];
    if (fields === undefined || events === undefined || events.length >= MAX_SPAN_EVENTS) return;
    const attributes = Object.fromEntries(Object.entries(data).filter(([name]) => fields.includes(name)));
    events.push({ name: `lawful.${type}`, time: this.#now, attributes: attributes as Attributes });
  }

  #step(event: CommittedEvent): void {
    const { type, data } = event;
    switch (type) {
      case "session.created":
      case "session.configured": {
        const names = (JSON.parse(data.tools) as { name: string }[]).map(({ name }) => name);
        this.#setup = { model: data.model, system: data.system, tools: new Set(names) };
        return;
      }
      case "input.message":
        this.#addInput(
          "user",
          data.message.content.map(({ text }) => ({ type: "text", content: text })),
        );
        return;
      case "turn.started":
        this.#firstRun = undefined;
        this.#startRun(data.turn_id);
        return;
      case "turn.resumed":
        this.#startRun(data.turn_id);
        return;
      case "turn.unblocked":
        if (!this.#open.has("run")) this.#startRun(data.turn_id);
        return;
      case "turn.completed":
      case "turn.failed":
      case "turn.limited":
      case "turn.cancelled":
      case "turn.suspended":
        this.#endRun(event);
        return;
      case "turn.interrupted":
        for (const key of [...this.#inFlight(), "run"]) this.#cut(key);
        return;
      case "session.forked":
        // What a fork finds open is its source's.
        this.#open.clear();
        this.#firstRun = undefined;
        return;
      case "turn.blocked":
        for (const id of data.calls) this.#end(workKey(id), { "lawful.unfinished": true });
        return;
      case "output.message.started":
        this.#sentInputs = this.#input.length;
        this.#startRequest("request", data.model ?? this.#setup.model, {
          "lawful.attempt": data.attempt,
          "gen_ai.input.messages": this.#source.content?.messages(this.#input),
        });
        return;
      case "output.message.completed":
        this.#endRequest(event);
        return;
      case "output.message.discarded":
        this.#end("request", {
          ...usageAttributes(data.usage),
          "error.type": data.cause,
          "http.response.status_code": data.status,
        });
        return;
      case "context.summarizing":
        this.#startRequest("summary", data.model, { "lawful.purpose": "compaction" });
        return;
      case "context.summarized":
        this.#end("summary", {
          ...usageAttributes(data.usage),
          "error.type": data.success ? undefined : "_OTHER",
        });
        return;
      case "verify.started":
        this.#start("verify", "verify", { "lawful.stage": data.stage }, this.#latestRun);
        return;
      case "verify.completed":
        this.#end("verify", {
          "lawful.verdict": data.verdict,
          "process.exit.code": data.exit_code ?? undefined,
        });
        return;
      case "tool.started":
        this.#startCall(
          data.tool_call.id,
          data.tool_call.name,
          data.tool_call.arguments,
          data.parent_call_id,
        );
        return;
      case "tool.completed":
        this.#settleCall(event);
        return;
      case "job.started":
      case "job.restarted":
        // A subagent's job is shown by the subagent's own spans.
        if (data.tool_name === "spawn_agent") return;
        if (!this.#open.has(workKey(data.job_id)))
          this.#startCall(data.job_id, data.tool_name, data.arguments);
        this.#jobs.add(workKey(data.job_id));
        return;
      case "job.interrupted":
        this.#cut(workKey(data.job_id));
        return;
      case "job.ended":
        this.#endCall(data.job_id, data);
        return;
      case "child.spawned":
        this.#assign(data.child_id, data.blueprint);
        return;
      case "child.reassigned":
        this.#assign(data.child_id, undefined);
        return;
      default:
        this.#mark(event);
    }
  }

  /** The spans that end with these events, which must be whole records. */
  see(events: readonly CommittedEvent[]): Span[] {
    for (const event of events) {
      const time = Date.parse(event.ts);
      if (time !== this.#now) [this.#lastSignOfLife, this.#now] = [this.#now, time];
      this.#sequence = event.sequence;
      this.#step(event);
    }
    return this.#ended.splice(0);
  }

  /** Ends what is still open where the journal ends. */
  finish(): Span[] {
    for (const key of [...this.#open.keys()].reverse()) this.#end(key, { "lawful.unfinished": true });
    return this.#ended.splice(0);
  }
}
