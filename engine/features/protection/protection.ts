// Takes the baseline of the protected files before work that can write, and checks them when that work ends.

import { configOf, traitsOf } from "../../../model/session/lookup.ts";
import { givesResult } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { Feature } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { FileGuard } from "./guard.ts";

interface ProtectionDeps {
  guard: FileGuard;
  /** Whether any process of the session's may still be running. */
  hasProcesses(): boolean;
  observe(observation: Observation): void;
  /** A session must not continue unprotected. */
  fail(error: unknown): void;
}

const STARTS_WORK = new Set<CommittedEvent["type"]>([
  "job.started",
  "verify.started",
  "child.spawned",
  "child.reassigned",
  "child.resumed",
]);

function mayWrite({ type, data }: CommittedEvent, state: SessionState): boolean {
  if (type !== "tool.started") return STARTS_WORK.has(type);
  return traitsOf(configOf(state), data.tool_call.name)?.readOnly !== true;
}

export class Protection implements Feature {
  readonly guard: FileGuard;
  readonly #deps: ProtectionDeps;

  constructor(deps: ProtectionDeps) {
    this.#deps = deps;
    this.guard = deps.guard;
  }

  #record(check: () => Observation | null): void {
    try {
      const observation = check();
      if (observation !== null) this.#deps.observe(observation);
    } catch (error) {
      this.#deps.fail(error);
    }
  }

  /** Call it before the event's effects start. It throws if they must not. */
  onEvent(event: CommittedEvent, state: SessionState): void {
    if (mayWrite(event, state)) this.guard.arm();
    if (event.type === "child.merged") this.check();
    if (!givesResult(event.type)) return;
    // Between two turns of an idle session, a change can only be the user's.
    const isIdle = (): boolean => Object.keys(state.jobs).length === 0 && !this.#deps.hasProcesses();
    if (this.guard.isArmed) this.#record(() => (isIdle() ? this.guard.disarm() : this.guard.check(true)));
  }

  /**
   * Call it when every process has ended. If it fails, the baseline stays, and the next session in the
   * directory restores from it as after a crash.
   */
  release(): void {
    try {
      this.guard.abandon();
    } catch {}
  }

  /** Call it before recording the end of a call or job, so that the model hears of both together. */
  check(): void {
    this.#record(() => this.guard.check());
  }
}
