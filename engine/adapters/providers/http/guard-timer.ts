// Runs the stream guards' rule against the monotonic clock, with one timer that is rarely moved.
import {
  activityStart,
  activityStep,
  type GuardName,
  type Guards,
  guardAlarm,
  type StreamActivity,
  type StreamArrival,
} from "../../../../model/turn/stream-guard.ts";
import { AttemptError } from "../failures.ts";

/** Node fires a longer timeout at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

function now(): number {
  return Math.floor(performance.now());
}

function describe(guard: GuardName, guards: Guards): string {
  switch (guard) {
    case "first_token":
      return `no token came within ${guards.firstTokenMs} ms (for a slow model, raise firstTokenMs)`;
    case "stream_gap":
      return `the stream fell silent for ${guards.streamGapMs} ms (for a slow model, raise streamGapMs)`;
    case "quiet":
      return `the stream carried no token for ${guards.quietMs} ms (for a slow model, raise quietMs)`;
  }
}

export class GuardTimer {
  readonly #guards: Guards;
  readonly #onAlarm: (error: AttemptError) => void;
  #activity: StreamActivity = activityStart(now());
  #timer: NodeJS.Timeout | undefined;
  #pendingCheck: NodeJS.Immediate | undefined;
  #wakesAt = 0;

  constructor(guards: Guards, onAlarm: (error: AttemptError) => void) {
    this.#guards = guards;
    this.#onAlarm = onAlarm;
    this.#wakeAt(guardAlarm(guards, this.#activity).at);
  }

  recordActivity(kind: StreamArrival["kind"]): void {
    this.#activity = activityStep(this.#activity, { kind, now: now() });
    // Activity usually moves the deadline later, which the timer notices when it fires.
    const { at } = guardAlarm(this.#guards, this.#activity);
    if (at < this.#wakesAt) this.#wakeAt(at);
  }

  /** The time since the last token, or since the start if none came. */
  silentMs(): number {
    const { heardToken, quietSince, startedAt } = this.#activity;
    return now() - (heardToken && quietSince !== null ? quietSince : startedAt);
  }

  stop(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#pendingCheck);
  }

  #wakeAt(at: number): void {
    this.stop();
    this.#wakesAt = at;
    const delay = Math.min(Math.max(at - now(), 1), MAX_TIMEOUT_MS);
    this.#timer = setTimeout(() => {
      // If the event loop was blocked, tokens may be waiting in the socket: read them before checking.
      this.#pendingCheck = setImmediate(() => this.#check());
    }, delay);
  }

  #check(): void {
    const { guard, at } = guardAlarm(this.#guards, this.#activity);
    if (at > now()) this.#wakeAt(at);
    else this.#onAlarm(new AttemptError(guard, describe(guard, this.#guards)));
  }
}
