// Arms a session's guard before work that can write, and has it check when such work has ended.

import { configOf, traitsOf } from "../../../model/session/lookup.ts";
import { endsTurn } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { Feature } from "../../core/feature.ts";
import type { Observation } from "../../core/input-texts.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { Guard } from "./guard.ts";

interface ProtectionParts {
  guard: Guard;
  /** Whether any process of the session's may still be running. */
  hasProcesses(): boolean;
  observe(observation: Observation): void;
  /** A session must not go on unprotected. */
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
  readonly guard: Guard;
  readonly #parts: ProtectionParts;

  constructor(parts: ProtectionParts) {
    this.#parts = parts;
    this.guard = parts.guard;
  }

  #record(look: () => Observation | null): void {
    try {
      const observation = look();
      if (observation !== null) this.#parts.observe(observation);
    } catch (error) {
      this.#parts.fail(error);
    }
  }

  /** To be called before the event's effects start. It throws if they must not. */
  onEvent(event: CommittedEvent, state: SessionState): void {
    if (mayWrite(event, state)) this.guard.arm();
    if (event.type === "child.merged") this.check();
    if (!endsTurn(event.type)) return;
    // Between two turns of an idle session, a change can only be the user's.
    const isIdle = (): boolean => Object.keys(state.jobs).length === 0 && !this.#parts.hasProcesses();
    if (this.guard.isArmed) this.#record(() => (isIdle() ? this.guard.disarm() : this.guard.check(true)));
  }

  /** For when every process has ended. If this fails, the baseline stays, and the next session in the directory takes it up as after a crash. */
  release(): void {
    try {
      this.guard.abandon();
    } catch {}
  }

  /** To be called before the end of a piece of work is recorded, so that the model hears of both together. */
  check(): void {
    this.#record(() => this.guard.check());
  }
}
