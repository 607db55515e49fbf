// Queues the requests of all sessions that share a key, as model/turn/rate-limiter.ts decides.
import {
  type LimiterEvent,
  limiterStep,
  mayStartAt,
  type RateLimiter,
} from "../../../model/turn/rate-limiter.ts";
import type { Clock } from "../../base/clock.ts";
import type { Attempt, AttemptOutcome, Provider } from "../../core/provider.ts";
import { CANCELLED } from "./failures.ts";

interface Waiter {
  queuedAt: number;
  /** The start time that was last announced to it. */
  announcedAt: number;
  onWait(waitMs: number): void;
  start(now: number): void;
}

/** A session makes one request at a time, so the queue is no longer than the number of open sessions. */
class RequestQueue {
  readonly #clock: Clock;
  readonly #waiters = new Set<Waiter>();
  #limiter: RateLimiter = null;
  #cancelTimer = (): void => {};

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves with the time of the start, or with null if the wait is cancelled. */
  enter(signal: AbortSignal, onWait: Waiter["onWait"]): Promise<number | null> {
    if (signal.aborted) return Promise.resolve(null);
    return new Promise((resolve) => {
      const leave = (): void => {
        this.#waiters.delete(waiter);
        resolve(null);
        this.#advance();
      };
      const start = (now: number): void => {
        signal.removeEventListener("abort", leave);
        resolve(now);
      };
      const waiter: Waiter = { queuedAt: this.#clock.monotonic(), announcedAt: 0, onWait, start };
      signal.addEventListener("abort", leave, { once: true });
      this.#waiters.add(waiter);
      this.#advance();
    });
  }

  record(event: LimiterEvent): void {
    this.#limiter = limiterStep(this.#limiter, event);
    this.#advance();
  }

  #advance(): void {
    this.#cancelTimer();
    const now = this.#clock.monotonic();
    for (const waiter of this.#waiters) {
      const waitMs = mayStartAt(this.#limiter, waiter.queuedAt) - now;
      if (waitMs > 0) {
        this.#cancelTimer = this.#clock.after(waitMs, () => this.#advance());
        break;
      }
      this.#limiter = limiterStep(this.#limiter, { kind: "started" });
      this.#waiters.delete(waiter);
      waiter.start(now);
    }
    this.#announce(now);
  }

  /** Tells each waiter when its turn comes, and again whenever that moves later. */
  #announce(now: number): void {
    let ahead = this.#limiter;
    for (const waiter of this.#waiters) {
      const at = mayStartAt(ahead, waiter.queuedAt);
      ahead = limiterStep(ahead, { kind: "started" });
      if (at <= waiter.announcedAt) continue;
      waiter.announcedAt = at;
      waiter.onWait(at - now);
    }
  }
}

/** By clock, as times on two clocks cannot be compared. Outside tests a process has one. */
const queues = new WeakMap<Clock, Map<string, RequestQueue>>();

function queueFor(clock: Clock, account: string): RequestQueue {
  const byAccount = queues.get(clock) ?? new Map<string, RequestQueue>();
  const queue = byAccount.get(account) ?? new RequestQueue(clock);
  queues.set(clock, byAccount.set(account, queue));
  return queue;
}

/** The attempt, and so its stream guards, start only when its turn has come. */
export function rateLimited(provider: Provider, clock: Clock, onWait: Waiter["onWait"]): Provider {
  if (provider.account === undefined) return provider;
  const queue = queueFor(clock, provider.account);
  async function send(attempt: Attempt): Promise<AttemptOutcome> {
    const startedAt = await queue.enter(attempt.signal, onWait);
    if (startedAt === null) return CANCELLED;
    const outcome = await provider.send(attempt);
    queue.record(
      outcome.kind === "failure" && outcome.failure.kind === "rate_limit"
        ? { kind: "limited", now: clock.monotonic(), retryAfterMs: outcome.failure.retryAfterMs }
        : { kind: "ended", startedAt },
    );
    return outcome;
  }
  return { ...provider, send };
}
