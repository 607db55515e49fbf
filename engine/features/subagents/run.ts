// One assignment of a subagent: opens its session, runs it until it rests, closes it and hands its work back.
// Every step can be taken again, so after a crash it simply starts over.

import { NO_USAGE, usageSince } from "../../../model/common/usage.ts";
import type { SubagentEnd } from "../../../model/session/schema/subagents.ts";
import { finalStateOf } from "../../../model/session/subagent-lookup.ts";
import {
  hasFinished,
  isRealProgress,
  type SubagentState,
  type SubagentStop,
  subagentContinues,
  subagentStatus,
} from "../../../model/subagents/child.ts";
import { LawfulError, messageOf } from "../../base/errors.ts";
import type { InboxRow } from "../../core/store.ts";
import type { PutText } from "../../core/texts.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { SessionEvent } from "../../views/events.ts";
import type { SubagentRecord } from "../../views/subagent-index.ts";
import type { UnfinishedWork } from "../../views/subagent-info.ts";
import { signIn } from "./activity.ts";
import { conflictsIn, type MergeResult, workingCopyIn } from "./copies/layout.ts";
import { copyLocationOf } from "./copy-place.ts";
import { failureReason, NEW_COPY, reportText } from "./messages.ts";
import type { ParentSession, SubagentSession } from "./parent.ts";

interface AssignmentParts {
  parent: ParentSession;
  childId: string;
  slots: Set<string>;
  /** Whether the parent's rules have asked for its end. */
  stop(): SubagentStop;
  /** Aborts when the parent can record nothing more. */
  abandoned: AbortSignal;
  onEvent(event: SessionEvent): void;
}

const BROKEN: SubagentState = { turn: "failed", unread: false };

export class SessionRun {
  readonly #parts: AssignmentParts;
  readonly #member: SubagentRecord;
  readonly #opening: Promise<SubagentSession>;
  #child: SubagentSession | null = null;
  #progressAt: number;
  #takesMessages = true;
  #failure: { error: unknown } | null = null;
  #handedBack: MergeResult | null = null;
  #unfinished: UnfinishedWork | null = null;

  constructor(parts: AssignmentParts) {
    const member = parts.parent.children.get(parts.childId);
    if (member === undefined) throw new Error(`${parts.childId} was never spawned`);
    this.#parts = parts;
    this.#member = member;
    this.#progressAt = this.#now();
    this.#opening = this.#open();
  }

  #now(): number {
    return this.#parts.parent.clock.monotonic();
  }

  /** A subagent that has come to rest cannot stall, however long its merge takes. */
  get quietMs(): number {
    return this.#takesMessages ? this.#now() - this.#progressAt : 0;
  }

  async #open(): Promise<SubagentSession> {
    const { parent, childId, slots, abandoned, onEvent } = this.#parts;
    const listener = (event: SessionEvent): void => {
      if (isRealProgress(signIn(event))) this.#progressAt = this.#now();
      onEvent(event);
    };
    if (this.#member.hasCopy && this.#member.mergedCopies > 0)
      await (await import("./copies/copy.ts")).renewCopy(copyLocationOf(parent, childId), abandoned);
    this.#child = await parent.openSubagent(this.#member, { slots, listener });
    const message = followUpMessage(this.#member);
    if (message !== null) await parent.store.post(childId, message);
    return this.#child;
  }

  /** Resolves once the subagent's session exists, or is known not to. */
  async opened(): Promise<void> {
    await this.#opening.catch(() => {});
  }

  /** False if the subagent has come to rest, and would not read it. */
  async deliver(message: InboxRow): Promise<boolean> {
    const child = await this.#opening.catch(() => null);
    if (child === null || !this.#takesMessages || this.#parts.stop() !== "none") return false;
    return child.inOrder(async () => {
      if (!this.#takesMessages) return false;
      await this.#parts.parent.store.post(this.#parts.childId, message);
      await child.readInbox();
      return true;
    });
  }

  /** In order with the deliveries, so that none lands after the last look. */
  #goesOn(child: SubagentSession, hasJustRun: boolean): Promise<boolean> {
    return child.inOrder(async () => {
      await child.readInbox();
      this.#takesMessages = subagentContinues(finalStateOf(child.loop.state), this.#parts.stop(), hasJustRun);
      return this.#takesMessages;
    });
  }

  async #work(stopped: AbortSignal): Promise<void> {
    const { abandoned, stop } = this.#parts;
    const child = await this.#opening;
    // A failure of either also ends the turn that is awaited below.
    const cancel = (): void => void child.cancel().catch(() => {});
    const halt = (): void => child.loop.halt(new LawfulError("session_closed", "its parent has stopped"));
    if (abandoned.aborted) halt();
    abandoned.addEventListener("abort", halt);
    stopped.addEventListener("abort", cancel);
    try {
      for (let hasJustRun = false; await this.#goesOn(child, hasJustRun); hasJustRun = true) {
        if (stop() === "none") await child.resume();
      }
      // Closing alone would leave asleep what a crash has put to sleep: its turn, and its own subagents.
      await child.cancel();
    } finally {
      stopped.removeEventListener("abort", cancel);
      abandoned.removeEventListener("abort", halt);
    }
  }

  /** Merges the subagent's copy, or keeps it aside. */
  async #settleCopy(isFinished: boolean): Promise<void> {
    const { parent, childId, abandoned } = this.#parts;
    const { error } = this.#failure ?? {};
    if (error instanceof LawfulError && error.code === "session_owned") {
      this.#handedBack = {
        paths: [],
        facts: [],
        dropped: [],
        error: "another process has the child open, and may still be writing",
      };
      return;
    }
    const { changesInCopy, mergeBack } = await import("./copies/merge-back.ts");
    const place = copyLocationOf(parent, childId);
    if (!isFinished) {
      const paths = await changesInCopy(place, abandoned);
      // An unchanged copy goes through the merge, which merges nothing and removes it.
      if (paths === null || paths.length > 0) {
        this.#unfinished = { paths: paths ?? [], folder: workingCopyIn(place.folder) };
        return;
      }
    }
    this.#handedBack = await mergeBack(place, abandoned);
  }

  #standing(): SubagentState {
    return this.#child === null || this.#failure !== null ? BROKEN : finalStateOf(this.#child.loop.state);
  }

  /** Writes the report as its output, and throws unless the subagent answered. */
  async run({ signal, output }: Pick<ToolContext, "signal" | "output">): Promise<null> {
    const { parent, childId, abandoned, stop } = this.#parts;
    const fail = (error: unknown): void => {
      this.#failure ??= { error };
    };
    await this.#work(signal).catch(fail);
    this.#takesMessages = false;
    await this.#child?.close().catch(fail);
    const status = subagentStatus(this.#standing(), stop());
    const result = this.#child?.latestResult() ?? null;
    if (this.#member.hasCopy && !abandoned.aborted)
      await this.#settleCopy(hasFinished(status, result?.abandoned_jobs.length ?? 0));

    output(
      reportText({
        info: { ...this.#member.info, status },
        result,
        mergeResult: this.#handedBack,
        unfinished: this.#unfinished,
        place: copyLocationOf(parent, childId),
      }),
    );
    if (status === "answered") return null;
    const cause = this.#failure === null ? result?.message : messageOf(this.#failure.error);
    throw new Error(failureReason(status, parent.settings.children, cause));
  }

  factsOfEnd(put: PutText): SubagentEnd {
    const { parent, childId } = this.#parts;
    const loop = this.#child?.loop;
    const [merged, unfinished] = [this.#handedBack, this.#unfinished];
    const { folder, generation } = copyLocationOf(parent, childId);
    const mergeBack = merged && {
      paths: put(JSON.stringify(merged.paths)),
      conflicts_folder: conflictsIn(folder, generation),
      ...(merged.dropped.length > 0 && { dropped: put(JSON.stringify(merged.dropped)) }),
      ...(merged.error !== null && { error: put(merged.error) }),
      facts: merged.facts,
    };
    return {
      standing: this.#standing(),
      usage: loop === undefined ? NO_USAGE : usageSince(this.#member.info.usage, loop.state.usage),
      spend: parent.spending.unreportedBy(childId),
      head: loop?.head.hash ?? null,
      ...(mergeBack && { handBack: mergeBack }),
      ...(unfinished && { unfinished: { ...unfinished, paths: put(JSON.stringify(unfinished.paths)) } }),
    };
  }
}

/** Null for the first assignment, whose prompt is stored with the session. */
export function followUpMessage(member: SubagentRecord): InboxRow | null {
  const { job, birth, prompt } = member;
  if (job === birth.job_id) return null;
  return { key: job, text: member.hasNewCopy ? `${NEW_COPY}\n\n${prompt}` : prompt };
}
