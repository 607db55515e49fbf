// input -> decide -> commit -> evolve -> effects. One input at a time, and nothing before it is durable.

import { isDecidedAgain } from "../../model/limits/commit.ts";
import { alarmsOf } from "../../model/session/clock.ts";
import { decide, RULES_VERSION } from "../../model/session/decide.ts";
import { evolve } from "../../model/session/evolve.ts";
import type { Funds } from "../../model/session/schema/budgets.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Report } from "../../model/session/schema/facts.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Clock } from "../base/clock.ts";
import { debitsIn, type SessionIdentity, sessionRowAfter } from "./append.ts";
import { MemoryRefused, type MemoryWrite } from "./memory-store.ts";
import { inputFrom, type Observation, textsNeededBy } from "./observation.ts";
import {
  type CommittedEvent,
  committedEventsOf,
  FORMAT_VERSION,
  type Head,
  type JournalRecord,
  seal,
} from "./record.ts";
import type { RestoredState } from "./restore.ts";
import { StaleFunds, type Store } from "./store.ts";
import type { PutText, Texts } from "./texts.ts";

/** The world outside the loop. */
export interface LoopHooks {
  /** Called with each record's events once it is durable. */
  onCommit(committedEvents: readonly CommittedEvent[], state: SessionState): void;
  reportOf(work: string, put: PutText): Report | undefined;
  /** The budgets over the session as they stand now, if it has any. */
  funds(): Promise<Funds | undefined>;
  /** The loop has stopped for good. */
  halt(error: unknown): void;
}

/** What the other sessions of a tree have spent, which counts against the same limit. */
export interface SharedSpending {
  factsFor(sessionId: string): Input["spending"];
  see(sessionId: string, events: readonly Event[], state: SessionState): void;
}

export interface LoopDeps {
  session: SessionIdentity;
  from: RestoredState;
  store: Pick<Store, "commit">;
  clock: Clock;
  hideSecrets(text: string): string;
  hooks: LoopHooks;
  /** Absent in a loop that starts nothing. */
  spending?: SharedSpending;
}

interface Submission {
  observe: Observation;
  consumes: string | null;
  memoryWrite?: MemoryWrite | undefined;
}

interface QueuedInput extends Submission {
  resolve(committedEvents: CommittedEvent[]): void;
  reject(error: unknown): void;
}

export class Loop {
  readonly #deps: LoopDeps;
  readonly #clockOffset: number;
  /** Each waits for its caller or for one running effect, so those bound it. */
  readonly #queue: QueuedInput[] = [];
  #state: SessionState;
  #head: Head;
  #texts: Texts;
  #isDraining = false;
  #hasTakenInput = false;
  #cancelTimer: (() => void) | undefined;
  #halted: { error: unknown } | null = null;

  constructor(deps: LoopDeps) {
    this.#deps = deps;
    this.#state = deps.from.state;
    this.#head = deps.from.head;
    this.#texts = deps.from.texts;
    this.#clockOffset = deps.from.now - deps.clock.monotonic();
  }

  get state(): SessionState {
    return this.#state;
  }

  get head(): Head {
    return this.#head;
  }

  #now(): number {
    return this.#deps.clock.monotonic() + this.#clockOffset;
  }

  /** Resolves, with the events decided, once they are durable. `memoryWrite` goes with a `memory.written`. */
  submit(
    observe: Observation,
    consumes: string | null = null,
    memoryWrite?: MemoryWrite,
  ): Promise<CommittedEvent[]> {
    if (this.#halted !== null) return Promise.reject(this.#halted.error);
    return new Promise((resolve, reject) => {
      this.#queue.push({ observe, consumes, memoryWrite, resolve, reject });
      void this.#drain();
    });
  }

  halt(error: unknown): void {
    if (this.#halted !== null) return;
    this.#halted = { error };
    this.#cancelTimer?.();
    for (const pending of this.#queue.splice(0)) pending.reject(error);
    this.#deps.hooks.halt(error);
  }

  async #drain(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    this.#cancelTimer?.();
    try {
      while (this.#halted === null) {
        const now = this.#now();
        // A restored state's alarms are for work that died with its last owner. The first input clears them.
        const alarms = this.#hasTakenInput ? alarmsOf(this.#state) : [];
        const due = alarms.filter(({ at }) => at <= now);
        const [pending] = this.#queue;
        // Alarms go first, so that no stream of inputs can put off a deadline.
        if (due.length > 0) {
          await this.#fireAlarms(
            due.flatMap(({ reads }) => reads ?? []),
            now,
          );
        } else if (pending !== undefined) {
          try {
            pending.resolve(await this.#step(pending, now));
          } catch (error) {
            if (!(error instanceof MemoryRefused)) throw error;
            pending.reject(error);
          }
          this.#queue.shift();
          this.#hasTakenInput = true;
        } else {
          if (alarms.length > 0) this.#sleep(Math.min(...alarms.map(({ at }) => at)) - now);
          return;
        }
      }
    } catch (error) {
      this.halt(error);
    } finally {
      this.#isDraining = false;
    }
  }

  #sleep(ms: number): void {
    this.#cancelTimer = this.#deps.clock.after(ms, () => void this.#drain());
  }

  async #fireAlarms(workIds: string[], now: number): Promise<void> {
    const observe: Observation = (put) => {
      const reports: Record<string, Report> = {};
      for (const work of workIds) {
        const report = this.#deps.hooks.reportOf(work, put);
        if (report !== undefined) reports[work] = report;
      }
      return { type: "clock", reports };
    };
    const committedEvents = await this.#step({ observe, consumes: null }, now);
    if (committedEvents.length === 0) throw new Error("an alarm was due, and the rules decided nothing");
  }

  async #step(submission: Submission, now: number): Promise<CommittedEvent[]> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#tryStep(submission, now);
      } catch (error) {
        if (!isDecidedAgain(error instanceof StaleFunds ? "balances_moved" : "other", tries)) throw error;
      }
    }
  }

  async #tryStep({ observe, consumes, memoryWrite }: Submission, now: number): Promise<CommittedEvent[]> {
    const { session, store, clock, hideSecrets, hooks: surroundings } = this.#deps;
    // Other sessions spend from the same budgets, so they are read anew for each decision.
    const funds = await surroundings.funds();
    if (this.#halted !== null) throw this.#halted.error;
    const spending = this.#deps.spending?.factsFor(session.id);
    const observed = inputFrom(
      observe,
      { now, ...(funds && { funds }), ...(spending && { spending }) },
      hideSecrets,
    );
    if (observed === null) return [];
    const { input, newTexts } = observed;
    const events = decide(this.#state, input);
    if (events.length === 0) return [];

    const after = this.#head;
    const record: JournalRecord = {
      format: FORMAT_VERSION,
      session: session.id,
      position: after.position + 1,
      previous: after.hash,
      ts: clock.wall().toISOString(),
      rules: RULES_VERSION,
      input,
      events,
    };
    const sealed = seal(record, after.sequence);
    const state = events.reduce(evolve, this.#state);
    this.#deps.spending?.see(session.id, events, state);
    await store.commit([
      {
        ...sessionRowAfter(record, state, session),
        after,
        record: sealed,
        texts: newTexts,
        consumes,
        debits: debitsIn(record, after.sequence),
        memoryWrite: events.some(({ type }) => type === "memory.written") ? memoryWrite : undefined,
      },
    ]);

    const texts = new Map([...this.#texts, ...newTexts]);
    this.#texts = textsNeededBy(state, texts);
    this.#state = state;
    this.#head = { position: record.position, sequence: sealed.sequence, hash: sealed.hash };

    const committedEvents = committedEventsOf(record, after.sequence, texts);
    if (this.#halted === null) surroundings.onCommit(committedEvents, state);
    return committedEvents;
  }
}
