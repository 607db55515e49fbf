// One session that a server or a worker has loaded: it executes commands, and knows when it is idle.

import {
  canHandOver,
  isIdle,
  resumesAutomatically,
  type SessionActivity,
} from "../../../model/hosting/hosting.ts";
import type { LoadedSession } from "../../../model/hosting/unloading.ts";
import { clientCalls, configOf, hasRunningWork, liveJobs, traitsOf } from "../../../model/session/lookup.ts";
import { isTurnEndType } from "../../../model/session/schema/events.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { LawfulError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { Runtime } from "../../session/runtime.ts";
import { OpenSession } from "../../session/session.ts";
import type { CommandReplies, SessionCommand } from "./control.ts";

export class HostedSession {
  readonly runtime: Runtime;
  /** Resolves once the session is released, with the reason. */
  readonly ended: Promise<unknown>;
  /** Whether an earlier server left it loaded, and it has yet to be woken. */
  needsWake: boolean;
  readonly #session: OpenSession;
  #callers = 0;
  #busyAt = performance.now();
  #afterRecord: (() => void) | undefined;

  constructor(runtime: Runtime, isOwedWaking = false) {
    this.runtime = runtime;
    this.needsWake = isOwedWaking;
    this.#session = new OpenSession(runtime, () =>
      Promise.reject(new Error("a fork is made from the store")),
    );
    // The predicate never matches, so this stays subscribed until the session closes.
    this.ended = runtime.until((_, events) => this.#onRecord(events)).catch((error: unknown) => error);
  }

  #onRecord(events: readonly CommittedEvent[]): false {
    this.#busyAt = performance.now();
    // A message may have waited for a turn to finish stopping.
    if (events.some(({ type }) => isTurnEndType(type))) void this.runtime.inbox.read();
    this.#afterRecord?.();
    return false;
  }

  #activity(): SessionActivity {
    const { state } = this.runtime.loop;
    const unsafe = Object.values(state.calls).filter(
      (call) => hasRunningWork(call) && traitsOf(configOf(state), call.name)?.replay !== "safe",
    );
    return {
      turnIsOpen: isOpen(state.phase),
      // The model's jobs have had their wait by the time that a turn is suspended.
      jobs: liveJobs(state).filter((id) => state.phase !== "waiting" || state.jobs[id]?.owner === "user")
        .length,
      unsafeCalls: unsafe.length,
      callers: this.#callers,
    };
  }

  get isIdle(): boolean {
    return isIdle(this.#activity());
  }

  get idleState(): LoadedSession {
    const idleMs = this.isIdle ? Math.floor(performance.now() - this.#busyAt) : null;
    return { idleMs, needsWake: this.needsWake };
  }

  async #resume(): Promise<CommandReplies["resume"]> {
    const { runtime } = this;
    return runtime.inOrder(async () => {
      const { loop } = runtime;
      const wasWaiting = loop.state.phase === "waiting";
      await runtime.answers.read();
      const events = await loop.submit(() => ({ type: "resume", turnId: newId("turn") }));
      return { resumed: wasWaiting || events.length > 0 };
    });
  }

  async #wake(): Promise<null> {
    const { runtime } = this;
    const { loop, deps } = runtime;
    // Decided in the loop's order, so that it cannot undo a cancel that came just before.
    const resumeIfInterrupted: Observation = () =>
      resumesAutomatically({ wasCut: deps.views.session.wasInterrupted, phase: loop.state.phase })
        ? { type: "resume", turnId: newId("turn") }
        : null;
    await runtime.inOrder(async () => {
      await runtime.inbox.read();
      await runtime.answers.read();
      await loop.submit(resumeIfInterrupted);
    });
    this.needsWake = false;
    return null;
  }

  async #cancel(): Promise<CommandReplies["cancel"]> {
    const { loop } = this.runtime;
    const [before, wasOpen] = [loop.head.sequence, isOpen(loop.state.phase)];
    await this.#session.cancel();
    return { cancelled: wasOpen || loop.head.sequence > before };
  }

  async #takeResults({
    results,
  }: Extract<SessionCommand, { kind: "tool_results" }>): Promise<CommandReplies["tool_results"]> {
    const { runtime } = this;
    await this.#wake();
    const waiting = clientCalls(runtime.loop.state).length > 0;
    const taken = results.filter(({ callId, ...result }) => runtime.services.client.answer(callId, result));
    await runtime.until(({ calls }) => taken.every(({ callId }) => !(callId in calls)));
    return { waiting, accepted: taken.length };
  }

  async #stopJob(job: string): Promise<CommandReplies["stop_job"]> {
    const { runtime } = this;
    const found = job in runtime.loop.state.jobs;
    if (found) await runtime.inOrder(() => runtime.loop.submit(() => ({ type: "stop_job", job })));
    return { found };
  }

  #dispatch(
    command: Exclude<SessionCommand, { kind: "unload" }>,
  ): Promise<CommandReplies[SessionCommand["kind"]]> {
    switch (command.kind) {
      case "wake":
        return this.#wake();
      case "resume":
        return this.#resume();
      case "cancel":
        return this.#cancel();
      case "rewind":
        return this.#session.rewind(command.to, { files: command.files, force: command.force });
      case "undo":
        return this.#session.undo({ to: command.to, force: command.force });
      case "tool_results":
        return this.#takeResults(command);
      case "command":
        return this.#session.bash(command.command);
      case "stop_job":
        return this.#stopJob(command.job);
    }
  }

  /** It is not idle while a caller is being served. */
  async whileServing<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#callers += 1;
    try {
      return await work();
    } finally {
      this.#callers -= 1;
      this.#busyAt = performance.now();
    }
  }

  execute(
    command: Exclude<SessionCommand, { kind: "unload" }>,
  ): Promise<CommandReplies[SessionCommand["kind"]]> {
    return this.whileServing(() => this.#dispatch(command));
  }

  /**
   * Releases the session without cancelling, so that the next owner continues: at the first record after which nothing would be
   * lost, or else when `deadline` aborts.
   */
  async handOver(deadline: AbortSignal): Promise<void> {
    const { runtime } = this;
    const halt = (): void =>
      runtime.loop.halt(new LawfulError("session_closed", "the server is stopping; try again"));
    if (this.isIdle) return runtime.close();
    if (deadline.aborted) halt();
    deadline.addEventListener("abort", halt);
    const haltIfSafe = (): null => {
      if (canHandOver(this.#activity())) halt();
      return null;
    };
    // Only between two commits: one that is under way may start a call, which would then count as interrupted.
    this.#afterRecord = haltIfSafe;
    runtime.loop.submit(haltIfSafe).catch(() => {});
    await runtime.released;
    deadline.removeEventListener("abort", halt);
  }
}
