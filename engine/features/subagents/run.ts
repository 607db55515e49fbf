// Runs one task of a subagent through the subagent chart: it does the work of each phase, and sends the outcome.

import { isDeepStrictEqual } from "node:util";
import { NO_USAGE, usageSince } from "../../../model/common/usage.ts";
import { openQuestions } from "../../../model/session/approval-lookup.ts";
import type { SubagentQuestions } from "../../../model/session/schema/approvals.ts";
import type { SubagentEnd } from "../../../model/session/schema/subagents.ts";
import { finalStateOf } from "../../../model/session/subagent-lookup.ts";
import {
  type Activity,
  hasFinished,
  isRealProgress,
  type SubagentState,
  type SubagentStatus,
  type SubagentStop,
  subagentStatus,
} from "../../../model/subagents/child.ts";
import {
  acceptsMessage,
  comparisonEvent,
  copyEvent,
  inboxEvent,
  mayRunAgain,
  type SubagentEvent,
  type SubagentPhase,
  subagentStep,
} from "../../../model/subagents/subagent-life.ts";
import { LawfulError, messageOf } from "../../base/errors.ts";
import type { InboxRow } from "../../core/store.ts";
import type { PutText } from "../../core/texts.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { SessionEvent } from "../../views/events.ts";
import type { SubagentRecord } from "../../views/subagent-index.ts";
import type { UnfinishedWork } from "../../views/subagent-info.ts";
import { type CopyLocation, conflictsIn, type MergeResult, workingCopyIn } from "./copies/layout.ts";
import { COPY_IN_USE, failureReason, NEW_COPY, reportText } from "./messages.ts";
import { copyLocationOf, type ParentSession, type SubagentSession } from "./parent.ts";

interface SessionRunDeps {
  parent: ParentSession;
  subagentId: string;
  slots: Set<string>;
  /** Whether the parent's rules have asked it to stop, and why. */
  stopCause(): SubagentStop;
  /** Rejects unless a checkpoint holds the parent's files, and the ignored ones among these paths. */
  beforeMerge(paths: readonly string[]): Promise<void>;
  /** Aborts when the parent can record nothing more. */
  abandoned: AbortSignal;
  onEvent(event: SessionEvent): void;
}

/** The state of a subagent whose session could not be opened, run or closed. */
const FAILED: SubagentState = { turn: "failed", unread: false };

function activityOf({ type, data }: SessionEvent): Activity {
  switch (type) {
    case "child.event":
      return activityOf(data.event);
    case "tool.progress":
      return { kind: "output", tool: data.tool_name, isEmpty: data.output === "" };
    case "tool.completed":
      return { kind: "result", tool: data.tool_name, status: data.status };
    case "job.ended":
      return { kind: "job_end" };
    case "turn.waiting":
    case "turn.completed":
      return { kind: "answer" };
    default:
      return { kind: "other" };
  }
}

/** Null for the first task, whose prompt is stored with the session. */
function followUpMessage({ job, spawn, prompt, hasNewCopy }: SubagentRecord): InboxRow | null {
  if (job === spawn.job_id) return null;
  return { key: job, text: hasNewCopy ? `${NEW_COPY}\n\n${prompt}` : prompt };
}

export class SessionRun {
  readonly #deps: SessionRunDeps;
  readonly #record: SubagentRecord;
  readonly #opening: Promise<SubagentSession>;
  #phase: SubagentPhase = "opening";
  #session: SubagentSession | null = null;
  #progressAt: number;
  /** The first error that an operation on the session threw. */
  #failure: { error: unknown } | null = null;
  /** Fixed once the session has closed, so that a stop during the merge does not change it. */
  #status: SubagentStatus = "failed";
  #mergeResult: MergeResult | null = null;
  #unfinished: UnfinishedWork | null = null;
  #isSetAside = false;
  #hasAsked = false;

  constructor(deps: SessionRunDeps) {
    const record = deps.parent.children.get(deps.subagentId);
    if (record === undefined) throw new Error(`${deps.subagentId} was never spawned`);
    this.#deps = deps;
    this.#record = record;
    this.#progressAt = this.#now();
    this.#opening = this.#open();
  }

  /** The time since its last progress, for the stall rule. */
  get quietMs(): number {
    return mayRunAgain(this.#phase) ? this.#now() - this.#progressAt : 0;
  }

  /** Resolves once the subagent's session is open, or has failed to open. */
  async opened(): Promise<void> {
    await this.#opening.catch(() => {});
  }

  /** Adds a message to the current task. False if the task is ending, and would not read it. */
  async deliver(message: InboxRow): Promise<boolean> {
    const { parent, subagentId, stopCause } = this.#deps;
    const session = await this.#opening.catch(() => null);
    if (session === null || !acceptsMessage(this.#phase, stopCause())) return false;
    return session.inOrder(async () => {
      if (!acceptsMessage(this.#phase, stopCause())) return false;
      await parent.store.post(subagentId, message);
      await session.readInbox();
      return true;
    });
  }

  /** Closes its session with its questions open, and leaves the task to the parent's next owner. */
  async setAside(): Promise<void> {
    this.#isSetAside = true;
    await (await this.#opening).close();
  }

  /** Tells the parent of its open questions, if they are not what the parent has recorded. */
  #reportQuestions(): void {
    const { parent } = this.#deps;
    const session = this.#session;
    if (session === null) return;
    const work = this.#record.job;
    const changed = (): SubagentQuestions | null => {
      const { state } = session.loop;
      const approvals = openQuestions(state);
      const asking = { approvals, suspended: approvals.length > 0 && state.phase === "waiting" };
      const recorded = parent.loop.state.jobs[work]?.child?.asking ?? { approvals: [], suspended: false };
      return parent.isClosing || isDeepStrictEqual(asking, recorded) ? null : asking;
    };
    // An earlier report may still be in the parent's queue, so the two states are compared when this one's turn comes.
    this.#hasAsked ||= changed() !== null;
    if (!this.#hasAsked) return;
    const recorded = parent.loop.submit((_, reuse) => {
      const asking = changed();
      reuse(session.loop.texts);
      return asking && { type: "subagent_questions", work, ...asking };
    });
    // If the loop has halted, whoever waits on the session has been told why.
    recorded.catch(() => {});
  }

  /** Writes the report as its output, and throws unless the subagent answered. */
  async run({ signal, output }: Pick<ToolContext, "signal" | "output">): Promise<null> {
    const { parent, abandoned } = this.#deps;
    const cancel = (): void => {
      // If this fails, so does the turn that is being awaited.
      if (this.#phase === "running") this.#session?.cancel().catch(() => {});
    };
    const halt = (): void => this.#haltIfAbandoned();
    signal.addEventListener("abort", cancel);
    abandoned.addEventListener("abort", halt);
    try {
      while (this.#phase !== "reporting")
        await this.#perform(this.#phase).catch((error) => this.#fail(error));
    } finally {
      signal.removeEventListener("abort", cancel);
      abandoned.removeEventListener("abort", halt);
    }

    const status = this.#status;
    const result = this.#session?.latestResult() ?? null;
    output(
      reportText({
        info: { ...this.#record.info, status },
        result,
        mergeResult: this.#mergeResult,
        unfinished: this.#unfinished,
        location: this.#copyLocation(),
      }),
    );
    if (status === "answered") return null;
    const cause = this.#failure === null ? result?.message : messageOf(this.#failure.error);
    throw new Error(failureReason(status, parent.settings.children, cause));
  }

  /** What the parent's journal records with the report. */
  endFacts(put: PutText): SubagentEnd {
    const { parent, subagentId } = this.#deps;
    const loop = this.#session?.loop;
    const [merged, unfinished] = [this.#mergeResult, this.#unfinished];
    const { folder, generation } = this.#copyLocation();
    const handBack = merged && {
      paths: put(JSON.stringify(merged.paths)),
      conflicts_folder: conflictsIn(folder, generation),
      ...(merged.dropped.length > 0 && { dropped: put(JSON.stringify(merged.dropped)) }),
      ...(merged.error !== null && { error: put(merged.error) }),
      facts: merged.facts,
    };
    return {
      standing: this.#finalState(),
      usage: loop === undefined ? NO_USAGE : usageSince(this.#record.info.usage, loop.state.usage),
      spend: parent.spending.unreportedBy(subagentId),
      head: loop?.head.hash ?? null,
      ...(handBack && { handBack }),
      ...(unfinished && { unfinished: { ...unfinished, paths: put(JSON.stringify(unfinished.paths)) } }),
    };
  }

  #send(event: SubagentEvent): void {
    const next = subagentStep(this.#phase, event);
    if (next === null) throw new Error(`the subagent chart has no ${event} in the phase ${this.#phase}`);
    this.#phase = next;
  }

  #fail(error: unknown): void {
    if (subagentStep(this.#phase, "ERROR") === null) throw error;
    this.#failure ??= { error };
    this.#send("ERROR");
  }

  /** Does the work of one phase, and sends its event. */
  async #perform(phase: Exclude<SubagentPhase, "reporting">): Promise<void> {
    switch (phase) {
      case "opening":
        await this.#opening;
        this.#send("DONE");
        return this.#haltIfAbandoned();
      case "opened":
      case "between_turns":
        return this.#checkInbox(await this.#opening);
      case "running":
        // A stop may have come since the inbox was read, when there was no turn to cancel.
        if (this.#deps.stopCause() === "none") await this.#session?.resume();
        return this.#send("DONE");
      case "cancelling":
        await this.#session?.cancel();
        return this.#send("DONE");
      case "closing":
        await this.#session?.close();
        return this.#send("DONE");
      case "closed":
        return this.#checkCopy();
      case "comparing":
        return this.#compareCopy();
      case "merging": {
        const { mergeBack } = await import("./copies/merge-back.ts");
        const { abandoned, beforeMerge } = this.#deps;
        this.#mergeResult = await mergeBack(this.#copyLocation(), abandoned, beforeMerge);
        return this.#send("DONE");
      }
    }
  }

  async #open(): Promise<SubagentSession> {
    const { parent, subagentId, slots, abandoned, onEvent } = this.#deps;
    const listener = (event: SessionEvent): void => {
      if (isRealProgress(activityOf(event))) this.#progressAt = this.#now();
      onEvent(event);
      if (event.sequence !== undefined) this.#reportQuestions();
    };
    if (this.#record.hasCopy && this.#record.mergedCopies > 0)
      await (await import("./copies/copy.ts")).renewCopy(this.#copyLocation(), abandoned);
    this.#session = await parent.openSubagent(this.#record, { slots, listener });
    const message = followUpMessage(this.#record);
    if (message !== null) await parent.store.post(subagentId, message);
    return this.#session;
  }

  /** Halts the session as a crash would. One that is still opening is halted when it has opened. */
  #haltIfAbandoned(): void {
    const isOpen = this.#phase !== "opening" && (mayRunAgain(this.#phase) || this.#phase === "cancelling");
    if (isOpen && this.#deps.abandoned.aborted)
      this.#session?.loop.halt(new LawfulError("session_closed", "its parent has stopped"));
  }

  /** The phase changes in the same queue as `deliver`, so no message arrives after the last check. */
  #checkInbox(session: SubagentSession): Promise<void> {
    return session.inOrder(async () => {
      await session.readInbox();
      this.#send(inboxEvent(this.#phase, finalStateOf(session.loop.state), this.#deps.stopCause()));
    });
  }

  #checkCopy(): void {
    const { abandoned, stopCause } = this.#deps;
    const error = this.#failure?.error;
    this.#status = subagentStatus(this.#finalState(), stopCause());
    const event = copyEvent({
      hasCopy: this.#record.hasCopy,
      isAbandoned: abandoned.aborted || this.#isSetAside,
      isInUse: error instanceof LawfulError && error.code === "session_owned",
      isFinished: hasFinished(this.#status, this.#session?.latestResult()?.abandoned_jobs.length ?? 0),
    });
    if (event === "IN_USE") this.#mergeResult = { paths: [], facts: [], dropped: [], error: COPY_IN_USE };
    this.#send(event);
  }

  async #compareCopy(): Promise<void> {
    const { changesInCopy } = await import("./copies/merge-back.ts");
    const location = this.#copyLocation();
    const paths = await changesInCopy(location, this.#deps.abandoned);
    const event = comparisonEvent(paths === null ? "unknown" : paths.length > 0 ? "some" : "none");
    if (event === "CHANGED")
      this.#unfinished = { paths: paths ?? [], folder: workingCopyIn(location.folder) };
    this.#send(event);
  }

  #finalState(): SubagentState {
    return this.#session === null || this.#failure !== null ? FAILED : finalStateOf(this.#session.loop.state);
  }

  #copyLocation(): CopyLocation {
    return copyLocationOf(this.#deps.parent, this.#deps.subagentId);
  }

  #now(): number {
    return this.#deps.parent.clock.monotonic();
  }
}
