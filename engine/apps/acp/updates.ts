// Turns a session's events into the protocol's updates, whether they are live or stored.
import type { ContentBlock, SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { callOf } from "../../../model/session/lookup.ts";
import { replyIdOf } from "../../base/ids.ts";
import type { JournaledEvent, SessionEvent } from "../../views/events.ts";
import { shortName } from "../../views/transcript/subagent-lines.ts";
import { Transcript } from "../../views/transcript/transcript.ts";
import { type Call, describeCall, fenced, plainContent, resultContent } from "./calls.ts";
import type { Diffs, Step } from "./diffs.ts";

type EventOf<Type> = Extract<SessionEvent, { type: Type }>;

/** How much of a running call's newest output is shown. */
const PROGRESS_LENGTH = 8192;

/** What the engine did by itself, and the user should hear of. */
const NOTED = new Set<string>([
  "output.message.discarded",
  "provider.fallback",
  "provider.warning",
  "context.compacted",
  "verify.completed",
  "budget.warning",
  "protected.restored",
  "writes.handled",
  "child.reported",
]);

const CHUNKS = { text: "agent_message_chunk", thinking: "agent_thought_chunk" } as const;

/** An update replaces a call's whole content, so both parts of it are kept. */
interface ShownCall {
  diffs: ToolCallContent[];
  output: ToolCallContent[];
  progress: string;
  hasEnded: boolean;
}

/** The engine's own words, set apart from the model's. */
export function note(text: string): SessionUpdate {
  return { sessionUpdate: CHUNKS.text, content: { type: "text", text: `\n\n${fenced(text)}\n\n` } };
}

export class Updates {
  readonly #readDiffs: (step: Step) => Promise<Diffs>;
  /** Null for the editor's own session. Of a subagent, only the calls are shown. */
  readonly #subagentName: string | null;
  readonly #subagents = new Map<string, Updates>();
  readonly #calls = new Map<string, ShownCall>();
  readonly #transcript = new Transcript();
  #cwd = "";
  #reply = { id: "", text: 0, thinking: 0 };

  constructor(readDiffs: (step: Step) => Promise<Diffs>, subagentName: string | null = null) {
    this.#readDiffs = readDiffs;
    this.#subagentName = subagentName;
  }

  #subagent(id: string, name: string | null = null): Updates {
    const updates = this.#subagents.get(id) ?? new Updates(this.#readDiffs, shortName(id, name));
    this.#subagents.set(id, updates);
    return updates;
  }

  #titled(title: string): string {
    return this.#subagentName === null ? title : `[${this.#subagentName}] ${title}`;
  }

  #announce(call: Call): SessionUpdate[] {
    if (this.#calls.has(call.id)) return [];
    this.#calls.set(call.id, { diffs: [], output: [], progress: "", hasEnded: false });
    const shown = describeCall(call, this.#cwd);
    return [{ sessionUpdate: "tool_call", ...shown, title: this.#titled(shown.title), status: "pending" }];
  }

  #update(id: string, change: (call: ShownCall) => Omit<ToolCallUpdate, "toolCallId">): SessionUpdate[] {
    const call = this.#calls.get(id);
    if (call === undefined) return [];
    const fields = change(call);
    const content = [...call.diffs, ...call.output];
    return [{ sessionUpdate: "tool_call_update", toolCallId: id, ...fields, content }];
  }

  #chunk(kind: keyof typeof CHUNKS, text: string): SessionUpdate[] {
    if (text === "" || this.#subagentName !== null) return [];
    this.#reply[kind] += text.length;
    return [{ sessionUpdate: CHUNKS[kind], messageId: this.#reply.id, content: { type: "text", text } }];
  }

  /** What was not streamed, which for a stored reply is all of it, and then its calls. */
  #restOfReply({ content }: EventOf<"output.message.completed">["data"]["message"]): SessionUpdate[] {
    const rest = (kind: keyof typeof CHUNKS): SessionUpdate[] => {
      const whole = content.map((part) => (part.type === kind ? part.text : "")).join("");
      return this.#chunk(kind, whole.slice(this.#reply[kind]));
    };
    const calls = content.filter((part) => part.type === "tool_call");
    return [...rest("thinking"), ...rest("text"), ...calls.flatMap((call) => this.#announce(call))];
  }

  #ended(id: string, result: EventOf<"tool.completed" | "job.ended">["data"]): SessionUpdate[] {
    return this.#update(id, (call) => {
      call.output = resultContent(result);
      call.hasEnded = result.status !== "detached";
      const status = call.hasEnded ? (result.success ? "completed" : "failed") : "in_progress";
      return { status, rawOutput: { status: result.status, exit_code: result.exit_code } };
    });
  }

  async #changed({ id, data, sequence }: EventOf<"files.changed">): Promise<SessionUpdate[]> {
    if (data.by === "outside") return [];
    const { content, locations } = await this.#readDiffs({ ...data, sequence, cwd: this.#cwd });
    if (content.length === 0) return [];
    const callId = data.tool_call_id ?? callOf(data.job_id ?? "");
    if (this.#calls.has(callId))
      return this.#update(callId, (call) => {
        call.diffs = content;
        return { locations };
      });
    // No one call made them: the tests did, an undo, a subagent's merge, or several calls at once.
    const title = this.#titled(`Changed files (${data.by})`);
    const call = { toolCallId: id, title, kind: "edit", status: "completed" } as const;
    return [{ sessionUpdate: "tool_call", ...call, content, locations }];
  }

  #noteOf(event: JournaledEvent): SessionUpdate[] {
    const line = this.#subagentName === null ? this.#transcript.lineOf(event) : null;
    return line !== null && NOTED.has(event.type) ? [note(line.text)] : [];
  }

  #userMessage({ message, images = [] }: EventOf<"input.message">["data"]): SessionUpdate[] {
    const blocks = message.content.flatMap((part): ContentBlock[] =>
      part.type === "text" ? [{ type: "text", text: part.text }] : [],
    );
    for (const { media_type, base64 } of images)
      blocks.push({ type: "image", mimeType: media_type, data: base64 });
    return blocks.map((content) => ({ sessionUpdate: "user_message_chunk", messageId: message.id, content }));
  }

  /** The editor has shown its own live prompts already, so messages are sent only if `isStored`. */
  async of(event: SessionEvent, isStored: boolean): Promise<SessionUpdate[]> {
    const notes = event.sequence === undefined ? [] : this.#noteOf(event);
    const { type, data } = event;
    switch (type) {
      case "session.created":
      case "session.configured":
        this.#cwd = data.cwd;
        return [];
      case "input.message":
        return isStored && this.#subagentName === null ? this.#userMessage(data) : [];
      case "output.message.started":
        this.#reply = { id: replyIdOf(data.turn_id, event.sequence), text: 0, thinking: 0 };
        for (const [id, call] of this.#calls) if (call.hasEnded) this.#calls.delete(id);
        return [];
      case "output.message.delta":
        return this.#chunk("text", data.delta);
      case "reason.thinking.delta":
        return this.#chunk("thinking", data.delta);
      case "output.message.completed":
        return this.#restOfReply(data.message);
      case "tool.started":
        return [
          ...this.#announce(data.tool_call),
          ...this.#update(data.tool_call.id, () => ({ status: "in_progress" })),
        ];
      case "tool.progress":
        if (data.output === "") return [];
        return this.#update(data.tool_call_id ?? callOf(data.job_id ?? ""), (call) => {
          call.progress = (call.progress + data.output).slice(-PROGRESS_LENGTH).toWellFormed();
          call.output = plainContent(call.progress);
          return {};
        });
      case "tool.completed": {
        const call = { id: data.tool_call_id, name: data.tool_name, arguments: data.arguments ?? {} };
        return [...this.#announce(call), ...this.#ended(call.id, data)];
      }
      case "job.ended":
        return this.#ended(callOf(data.job_id), data);
      case "files.changed":
        return this.#changed(event);
      case "child.spawned":
        this.#subagent(data.child_id, data.name);
        return [];
      case "child.event":
        return this.#subagent(data.child_id).of(data.event, isStored);
      default:
        return notes;
    }
  }
}
