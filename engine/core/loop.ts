// The engine's loop. Start reading here.
//
//   1. observe   A caller or a finished effect submits an input.
//   2. decide    The pure rules in model/ turn the state and the input into events.
//   3. commit    The input and its events are stored as one record of the journal.
//   4. evolve    The events are applied to the state.
//   5. act       The hooks get the events, and features start the effects that they call for.
//
// It handles one input at a time, and no effect starts before its event is durable. Timers are inputs too:
// the rules say when the next alarm is due, and the loop then submits a "clock" input.

import { isDecidedAgain } from "../../model/limits/commit.ts";
import { alarmsOf } from "../../model/session/clock.ts";
import { decide, RULES_VERSION } from "../../model/session/decide.ts";
import { evolve } from "../../model/session/evolve.ts";
import { recordingCode } from "../../model/session/policy-past.ts";
import type { Funds } from "../../model/session/schema/budgets.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Report } from "../../model/session/schema/facts.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { PolicyPast, UserAnswers } from "../../model/session/schema/policies.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Clock } from "../base/clock.ts";
import { debitsIn, pastUseOf, questionChangesIn, type SessionIdentity, sessionRowAfter } from "./append.ts";
import { MemoryRefused, type MemoryWrite } from "./memory-store.ts";
import { inputFrom, type Observation, textsNeededBy } from "./observation.ts";
import { type PolicyReader, withHeldFacts } from "./policy-reader.ts";
import {
  type CommittedEvent,
  committedEventsOf,
  FORMAT_VERSION,
  type Head,
  type JournalRecord,
  seal,
} from "./record.ts";
import type { RestoredState } from "./restore.ts";
import { StaleFunds, StalePast, type Store } from "./store.ts";
import type { PutText, Texts } from "./texts.ts";
import { NO_TOTALS, type SessionTotals, totalsAfter } from "./totals.ts";

/** How the loop reaches the rest of the session. */
export interface LoopHooks {
  /** Called with each record's events once it is durable. */
  onCommit(committedEvents: readonly CommittedEvent[], state: SessionState): void;
  /** What a running call or job has produced so far. */
  reportOf(workId: string, put: PutText): Report | undefined;
  /** The current balances of the session's budgets, if it has any. */
  funds(): Promise<Funds | undefined>;
  /** Called once, when the loop has stopped and will take no more inputs. */
  halt(error: unknown): void;
}

/** What the other sessions of a tree have spent, which counts against the same limit. */
export interface SharedSpending {
  factsFor(sessionId: string): Input["spending"];
  /** Returns how to take that back, for a record that is not committed. */
  see(sessionId: string, events: readonly Event[], state: SessionState): () => void;
}

export interface LoopDeps {
  session: SessionIdentity;
  /** Where the journal left off. */
  from: RestoredState;
  store: Pick<Store, "commit">;
  clock: Clock;
  hideSecrets(text: string): string;
  hooks: LoopHooks;
  /** Absent in a loop that only records, and sends no requests. */
  spending?: SharedSpending;
  /** Without it, a remembered condition of a policy that a record concerns becomes unknown. */
  policies?: PolicyReader | undefined;
}

interface Submission {
  observe: Observation;
  /** For a message from another process: the key of its row in the store's inbox, which the commit removes. */
  consumes: string | null;
  /** Committed with the record, if the rules decide `memory.written`. */
  memoryWrite?: MemoryWrite | undefined;
}

interface QueuedInput extends Submission {
  resolve(committedEvents: CommittedEvent[]): void;
  reject(error: unknown): void;
}

export class Loop {
  readonly #deps: LoopDeps;
  readonly #clockOffset: number;
  /** Bounded by the number of callers and running effects, since each waits for its own input. */
  readonly #queue: QueuedInput[] = [];
  #state: SessionState;
  #head: Head;
  #texts: Texts;
  #totals: SessionTotals;
  #isDraining = false;
  #hasTakenInput = false;
  #cancelTimer: (() => void) | undefined;
  #halted: { error: unknown } | null = null;

  constructor(deps: LoopDeps) {
    this.#deps = deps;
    this.#state = deps.from.state;
    this.#head = deps.from.head;
    this.#texts = deps.from.texts;
    this.#totals = deps.from.totals ?? NO_TOTALS;
    this.#clockOffset = deps.from.now - deps.clock.monotonic();
  }

  get state(): SessionState {
    return this.#state;
  }

  get head(): Head {
    return this.#head;
  }

  /** Those that the state refers to. */
  get texts(): Texts {
    return this.#texts;
  }

  #now(): number {
    return this.#deps.clock.monotonic() + this.#clockOffset;
  }

  /** Queues an input. Resolves with the events that were decided, once they are durable. */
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
        // A restored state's alarms belong to work that died with the previous process. The first input clears them.
        const alarms = this.#hasTakenInput ? alarmsOf(this.#state) : [];
        const due = alarms.filter(({ at }) => at <= now);
        const [next] = this.#queue;
        // Alarms go first, so that a steady stream of inputs cannot delay a deadline.
        if (due.length > 0) {
          await this.#fireAlarms(
            due.flatMap(({ reads }) => reads ?? []),
            now,
          );
        } else if (next !== undefined) {
          try {
            next.resolve(await this.#step(next, now));
          } catch (error) {
            // A refused memory write fails only its own input. Any other error halts the loop.
            if (!(error instanceof MemoryRefused)) throw error;
            next.reject(error);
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
      for (const id of workIds) {
        const report = this.#deps.hooks.reportOf(id, put);
        if (report !== undefined) reports[id] = report;
      }
      return { type: "clock", reports };
    };
    const committedEvents = await this.#step({ observe, consumes: null }, now);
    if (committedEvents.length === 0) throw new Error("an alarm was due, and the rules decided nothing");
  }

  /** Decides the input again if another session changed a shared budget, or the policies' past, before the commit. */
  async #step(submission: Submission, now: number): Promise<CommittedEvent[]> {
    let policyPast: PolicyPast | undefined;
    for (let tries = 1; ; tries++) {
      try {
        return await this.#tryStep(submission, now, policyPast);
      } catch (error) {
        if (error instanceof StalePast) policyPast = error.current;
        const isStale = error instanceof StaleFunds || error instanceof StalePast;
        if (!isDecidedAgain(isStale ? "balances_moved" : "other", tries)) throw error;
      }
    }
  }

  async #tryStep(
    { observe, consumes, memoryWrite }: Submission,
    now: number,
    policyPast: PolicyPast | undefined,
  ): Promise<CommittedEvent[]> {
    const { session, store, clock, hideSecrets, hooks, policies } = this.#deps;
    // Other sessions spend from the same budgets, so they are read again for each decision.
    const funds = await hooks.funds();
    if (this.#halted !== null) throw this.#halted.error;
    const spending = this.#deps.spending?.factsFor(session.id);
    const observed = inputFrom(
      policies ? withHeldFacts(observe, policies, this.#state, this.#texts) : observe,
      { now, ...(funds && { funds }), ...(spending && { spending }), ...(policyPast && { policyPast }) },
      hideSecrets,
    );
    if (observed === null) return [];
    const { input, newTexts } = observed;
    const answers: UserAnswers = [];
    const events = decide(this.#state, input, policies && recordingCode(policies.code, answers));
    if (answers.length > 0) input.userAnswers = answers;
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
    const texts = new Map([...this.#texts, ...newTexts]);
    const totals = totalsAfter(this.#totals, record, texts);
    const takeBack = this.#deps.spending?.see(session.id, events, state);
    const committing = store.commit([
      {
        ...sessionRowAfter(record, state, session, totals),
        after,
        record: sealed,
        texts: newTexts,
        consumes,
        debits: debitsIn(record, after.sequence),
        questions: questionChangesIn(record, this.#state, state, session),
        past: pastUseOf(record, this.#state, state),
        memoryWrite: events.some(({ type }) => type === "memory.written") ? memoryWrite : undefined,
      },
    ]);
    await committing.catch((error: unknown) => {
      takeBack?.();
      throw error;
    });

    this.#totals = totals;
    this.#texts = textsNeededBy(state, texts);
    this.#state = state;
    this.#head = { position: record.position, sequence: sealed.sequence, hash: sealed.hash };

    const committedEvents = committedEventsOf(record, after.sequence, texts);
    if (this.#halted === null) hooks.onCommit(committedEvents, state);
    return committedEvents;
  }
}
