// One session as an editor drives it: its updates in order, its prompts and its permission requests.
import {
  type AgentConnection,
  type PromptResponse,
  RequestError,
  type SessionUpdate,
  type StopReason,
} from "@agentclientprotocol/sdk";
import { readCommitted } from "../../core/read.ts";
import { storedSource } from "../../core/source.ts";
import type { Approval, ApprovalAnswer } from "../../features/approvals/types.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { OpenSession } from "../../session/session.ts";
import { describeQuestion } from "../../views/approval-text.ts";
import type { SessionEvent } from "../../views/events.ts";
import { keptAt, type Lineage, lineageAfter } from "../../views/lineage.ts";
import { isComplete, type RunResult } from "../../views/result.ts";
import { treeEvents } from "../../views/tree-events.ts";
import { describeCall, plainContent } from "./calls.ts";
import { readDiffs } from "./diffs.ts";
import type { Prompt } from "./requests.ts";
import { note, Updates } from "./updates.ts";

/** With this many events unsent, progress is left out: a call's result holds its output anyway. */
const BACKLOG_WITHOUT_PROGRESS = 256;
/** With this many, the editor has stopped reading, and the connection is closed. */
const MAX_BACKLOG = 100_000;

const FAILED = -32603;

function innermost(event: SessionEvent): SessionEvent {
  return event.type === "child.event" ? innermost(event.data.event) : event;
}

/** Null where the protocol has no reason, and "end_turn" would pass for an answer. */
function stopReasonOf({ status, reason, bound }: RunResult): StopReason | null {
  if (status === "answered") return "end_turn";
  if (status === "cancelled") return "cancelled";
  if (reason === "refusal") return "refusal";
  if (reason === "cut_reply" || bound?.name === "contextWindow") return "max_tokens";
  return status === "limit" ? "max_turn_requests" : null;
}

export class EditorSession {
  readonly #session: OpenSession;
  readonly #engine: LocalEngine;
  readonly #connection: AgentConnection;
  readonly #updates: Updates;
  #sending: Promise<void> = Promise.resolve();
  #backlog = 0;
  #cancels = 0;

  constructor(session: OpenSession, engine: LocalEngine, connection: AgentConnection) {
    this.#session = session;
    this.#engine = engine;
    this.#connection = connection;
    this.#updates = new Updates((step) => readDiffs(engine.host.home, step, session.secrets));
  }

  async #send(updates: readonly SessionUpdate[]): Promise<void> {
    for (const update of updates)
      await this.#connection.client.notify("session/update", { sessionId: this.#session.id, update });
  }

  /** The session never waits for the editor. */
  see(event: SessionEvent): void {
    if (this.#connection.signal.aborted) return;
    if (this.#backlog >= BACKLOG_WITHOUT_PROGRESS && innermost(event).type === "tool.progress") return;
    if (++this.#backlog > MAX_BACKLOG) this.#connection.close(new Error("the editor has stopped reading"));
    this.#sending = this.#sending
      .then(async () => this.#send(await this.#updates.of(event, false)))
      .catch((error: unknown) => this.#connection.close(error))
      .finally(() => this.#backlog--);
  }

  /** Reads the journal so far, without what a rewind cut. With `isShown`, the editor gets it. */
  async readHistory(isShown: boolean): Promise<void> {
    const { store, row } = await this.#engine.find(this.#session.id);
    let lineage: Lineage = [];
    for await (const event of readCommitted(store, row))
      lineage = lineageAfter(lineage, event, event.sequence);
    const isKept = keptAt(lineage, row.head.sequence);
    const notes: SessionUpdate[] = [];
    const onDamage = (id: string): void =>
      void notes.push(note(`The journal of the subagent ${id} is damaged.`));
    let sequence = 0;
    for await (const { event } of treeEvents(storedSource(store, row), onDamage)) {
      sequence = event.sequence ?? sequence;
      if (!isKept(sequence) || (!isShown && innermost(event).type === "files.changed")) continue;
      const updates = await this.#updates.of(event, true);
      if (isShown) await this.#send(updates);
    }
    if (isShown) await this.#send(notes);
  }

  /** Anything but a choice leaves the question in the inbox, where `lawful approve` can answer it. */
  async ask(approval: Approval, signal: AbortSignal, by: string): Promise<ApprovalAnswer | undefined> {
    await this.#sending;
    if (signal.aborted) return undefined;
    const call = describeCall(approval.tool_call, approval.cwd);
    const { outcome } = await this.#connection.client
      .request(
        "session/request_permission",
        {
          sessionId: this.#session.id,
          toolCall: { ...call, content: plainContent(describeQuestion(approval)) },
          options: [
            { optionId: "allow", name: "Allow once", kind: "allow_once" },
            { optionId: "deny", name: "Deny", kind: "reject_once" },
          ],
        },
        { cancellationSignal: signal, stopWaitingOnCancel: true },
      )
      .catch(() => ({ outcome: null }));
    if (outcome?.outcome !== "selected" || !["allow", "deny"].includes(outcome.optionId)) return undefined;
    return { approved: outcome.optionId === "allow", by };
  }

  async prompt({ text, images }: Prompt): Promise<PromptResponse> {
    const cancelsBefore = this.#cancels;
    const result = await this.#session.run(text, { images });
    await this.#sending;
    const _meta = { lawful: result };
    // The protocol asks for this reason after a cancel, however the turn ended.
    if (this.#cancels > cancelsBefore) return { stopReason: "cancelled", _meta };
    const stopReason = stopReasonOf(result);
    if (stopReason === null) {
      const ids = result.approvals?.map(({ id }) => id).join(", ");
      const waiting = `the turn waits for ${ids}; send a message to be asked again, or use "lawful approve"`;
      throw new RequestError(FAILED, result.message ?? waiting, _meta);
    }
    if (result.message !== undefined) await this.#send([note(result.message)]);
    if (!isComplete(result) && stopReason === "end_turn")
      await this.#send([note("The answer came before all of its subagents had reported.")]);
    return { stopReason, _meta };
  }

  cancel(): Promise<void> {
    this.#cancels++;
    return this.#session.cancel();
  }

  async close(): Promise<void> {
    this.#cancels++;
    await this.#session.close();
    await this.#sending;
  }
}
