// One session that a server or a worker has loaded: it carries out orders, and knows when it is idle.

import {
  canHandOver,
  isIdle,
  resumesAutomatically,
  type SessionActivity,
} from "../../../model/hosting/hosting.ts";
import { clientCalls, configOf, hasRunningWork, liveJobs, traitsOf } from "../../../model/session/lookup.ts";
import { endsTurn } from "../../../model/session/schema/events.ts";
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
  /** Resolves once the session has let go, with the reason. */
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
    // It is never over, and so sees every record until the session lets go.
    this.ended = runtime.until((_, events) => this.#see(events)).catch((error: unknown) => error);
  }

  #see(events: readonly CommittedEvent[]): false {
    this.#busyAt = performance.now();
    // A message may have waited for a turn to finish stopping.
    if (events.some(({ type }) => endsTurn(type))) void this.runtime.inbox.read();
    this.#afterRecord?.();
    return false;
  }

  #occupation(): SessionActivity {
    const { state } = this.runtime.loop;
    const unsafe = Object.values(state.calls).filter(
      (call) => hasRunningWork(call) && traitsOf(configOf(state), call.name)?.replay !== "safe",
    );
    return {
      turnIsOpen: isOpen(state.phase),
      jobs: liveJobs(state).length,
      unsafeCalls: unsafe.length,
      callers: this.#callers,
    };
  }

  /** Null unless it is idle. */
  get idleMs(): number | null {
    return isIdle(this.#occupation()) ? performance.now() - this.#busyAt : null;
  }

  async #resume(): Promise<CommandReplies["resume"]> {
    const { runtime } = this;
    const events = await runtime.inOrder(() =>
      runtime.loop.submit(() => ({ type: "resume", turnId: newId("turn") })),
    );
    return { resumed: events.length > 0 };
  }

  async #wake(): Promise<null> {
    const { runtime } = this;
    const { loop, deps: parts } = runtime;
    // Decided in the loop's order, so that it cannot undo a cancel that came just before.
    const resumeIfCut: Observation = () =>
      resumesAutomatically({ wasCut: parts.views.wasCut, phase: loop.state.phase })
        ? { type: "resume", turnId: newId("turn") }
        : null;
    await runtime.inOrder(async () => {
      await runtime.inbox.read();
      await loop.submit(resumeIfCut);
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

  #carryOut(
    order: Exclude<SessionCommand, { kind: "unload" }>,
  ): Promise<CommandReplies[SessionCommand["kind"]]> {
    switch (order.kind) {
      case "wake":
        return this.#wake();
      case "resume":
        return this.#resume();
      case "cancel":
        return this.#cancel();
      case "rewind":
        return this.#session.rewind(order.to);
      case "tool_results":
        return this.#takeResults(order);
      case "command":
        return this.#session.bash(order.command);
      case "stop_job":
        return this.#stopJob(order.job);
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
    order: Exclude<SessionCommand, { kind: "unload" }>,
  ): Promise<CommandReplies[SessionCommand["kind"]]> {
    return this.whileServing(() => this.#carryOut(order));
  }

  /**
   * Lets go without cancelling, so that the next owner goes on: at the first record after which nothing would be
   * lost, or else when `deadline` aborts.
   */
  async handOver(deadline: AbortSignal): Promise<void> {
    const { runtime } = this;
    const halt = (): void =>
      runtime.loop.halt(new LawfulError("session_closed", "the server is stopping; try again"));
    if (this.idleMs !== null) return runtime.close();
    if (deadline.aborted) halt();
    deadline.addEventListener("abort", halt);
    const haltIfSafe = (): null => {
      if (canHandOver(this.#occupation())) halt();
      return null;
    };
    // Only between two commits: one that is under way may start a call, which would then count as interrupted.
    this.#afterRecord = haltIfSafe;
    runtime.loop.submit(haltIfSafe).catch(() => {});
    await runtime.released;
    deadline.removeEventListener("abort", halt);
  }
}
