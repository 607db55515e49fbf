// An open session: its loop, wired to its effects, views and watchers.

import { liveJobs, workOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { type Clock, LONGEST_TIMER_MS } from "../base/clock.ts";
import { LawfulError } from "../base/errors.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import { Loop, type RestoredState } from "../core/loop.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import type { Ownership, Store } from "../core/store.ts";
import { TreeSpending } from "../features/budgets/tree-spending.ts";
import type { PendingClientCalls } from "../features/calls/client.ts";
import type { Inspector } from "../features/calls/errands.ts";
import { ProgressTracker } from "../features/calls/progress.ts";
import type { Guard } from "../features/protection/guard.ts";
import type { AssignmentFor } from "../features/subagents/supervisor.ts";
import type { SessionEvent } from "../views/events.ts";
import type { Views } from "../views/views.ts";
import { Inbox } from "./inbox.ts";
import type { Plan } from "./plan.ts";
import { sessionProviders } from "./providers.ts";
import { EventPublisher } from "./publisher.ts";
import { sessionSecrets } from "./secrets.ts";
import { Workshop } from "./workshop.ts";

/** What every session of an engine shares. */
export interface Host {
  home: string;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** Once a session is open, its own, which its subagents share. */
  secrets?: Secrets;
  listener?: (event: SessionEvent) => void;
  /** Its sessions are closed when their turns end, so a child's late report must start no other. */
  closesAfterTurn?: boolean | undefined;
  /** Its sessions are served, so a client may send the results of its own tools. */
  hasClients?: boolean | undefined;
  /** Works after the engine has closed too, for a watcher that is still reading. */
  committedAfter(sessionId: string, sequence: number): Promise<CommittedEvent[]>;
}

export interface RuntimeParts {
  id: string;
  name: string | null;
  host: Host;
  store: Store;
  ownership: Ownership;
  plan: Plan;
  views: Views;
  from: RestoredState;
  /** By default, the real files and the real tests. */
  inspector?: Inspector;
  /** For a child: the jobs that hold a child anywhere in its tree. */
  seats?: Set<string>;
  /** For a child: what its tree has spent. */
  spending?: TreeSpending;
  /** By default, an assignment runs the child's own session. */
  assignmentFor?: AssignmentFor;
}

interface Waiter {
  isOver(state: SessionState, events: readonly CommittedEvent[]): boolean;
  resolve(events: readonly CommittedEvent[]): void;
  reject(error: unknown): void;
}

function holdsAllOutput({ status, output }: CommittedEventOf<"tool.completed">["data"]): boolean {
  return status !== "detached" && output.dropped_bytes === 0;
}

export class Runtime {
  readonly parts: RuntimeParts;
  readonly loop: Loop;
  readonly inbox: Inbox;
  readonly spending: TreeSpending;
  readonly secrets: Secrets;
  /** The arguments of the user's own commands as they were given, by job. The journal has them masked. */
  readonly givenCommands = new Map<string, string>();
  /** Resolves once the session has let go of everything, whether it was closed or it broke. */
  readonly released: Promise<void>;
  readonly #audience: EventPublisher;
  readonly #progress: ProgressTracker;
  readonly #workshop: Workshop;
  readonly #waiters = new Set<Waiter>();
  #halted: { error: unknown } | null = null;
  #lastRequest: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #onReleased = (): void => {};

  constructor(parts: RuntimeParts) {
    const { id, name, host, store, ownership, plan, from } = parts;
    const { env, clock, listener } = host;
    const { cwd } = plan.setup;
    const secrets = sessionSecrets(plan, env, host.secrets);
    const committedAfter = (sequence: number): Promise<CommittedEvent[]> => host.committedAfter(id, sequence);

    this.parts = { ...parts, host: { ...host, secrets } };
    this.secrets = secrets;
    this.spending = parts.spending ?? new TreeSpending(id, from.state);
    this.released = new Promise((resolve) => {
      this.#onReleased = resolve;
    });
    this.#audience = new EventPublisher({
      sessionId: id,
      sequence: from.head.sequence,
      clock,
      listener,
      committedAfter,
    });
    this.#progress = new ProgressTracker(
      (update) => this.#audience.tellLive("tool.progress", update),
      secrets.hide,
    );
    const providers = sessionProviders(plan.providers, {
      clock,
      secrets,
      onRateLimit: (model, wait_ms) => this.#audience.tellLive("provider.waiting", { model, wait_ms }),
    });
    const wired = { ...parts, plan: { ...plan, providers } };
    this.#workshop = new Workshop(wired, {
      secrets,
      progress: this.#progress,
      // If the loop has halted, whoever waits on the session has been told why.
      observe: (observation) => void this.loop.submit(observation).catch(() => {}),
      fail: (error) => this.loop.halt(error),
      parent: this,
      onChildEvent: (child_id, event) => this.#audience.tellLive("child.event", { child_id, event }),
      onDelta: ({ kind, text }, turn_id) => {
        const type = kind === "text" ? "output.message.delta" : "reason.thinking.delta";
        this.#audience.tellLive(type, { turn_id, delta: text });
      },
    });
    this.loop = new Loop({
      session: { id, name, cwd, epoch: ownership.epoch },
      from,
      store,
      clock,
      hideSecrets: secrets.hide,
      spending: this.spending,
      hooks: {
        onCommit: (events, state) => this.#react(events, state),
        reportOf: (work, put) => this.#workshop.reportOf(work, put),
        funds: () => this.#workshop.budgetReader.funds(),
        halt: (error) => void this.#release(error),
      },
    });
    this.inbox = new Inbox(id, store, this.loop);
  }

  #react(events: readonly CommittedEvent[], state: SessionState): void {
    // Progress that came before these events is shown before them, unless they hold all of it.
    for (const { type, data } of events) {
      if (type === "tool.completed" && holdsAllOutput(data))
        this.#progress.skipUpdate(workOf(data.tool_call_id));
    }
    this.#progress.flush();
    for (const committed of events) {
      this.parts.views.see(committed);
      this.#audience.tellJournaled(committed);
    }
    for (const committed of events) this.#workshop.start(this.#unmasked(committed), state);
    for (const waiter of this.#waiters) {
      if (waiter.isOver(state, events) && this.#waiters.delete(waiter)) waiter.resolve(events);
    }
  }

  #unmasked(committed: CommittedEvent): CommittedEvent {
    if (committed.type !== "job.started") return committed;
    const given = this.givenCommands.get(committed.data.job_id);
    return given === undefined ? committed : { ...committed, data: { ...committed.data, arguments: given } };
  }

  /** Resolves with the events of the first record after which `isOver`, or at once if it is so already. */
  until(isOver: Waiter["isOver"]): Promise<readonly CommittedEvent[]> {
    if (isOver(this.loop.state, [])) return Promise.resolve([]);
    if (this.#halted !== null) return Promise.reject(this.#halted.error);
    return new Promise((resolve, reject) => this.#waiters.add({ isOver, resolve, reject }));
  }

  /** Runs a caller's request once those made before it have been recorded. */
  inOrder<Result>(request: () => Promise<Result>): Promise<Result> {
    this.assertOpen();
    // The request may bring a text that holds a value from a new .env file.
    this.secrets.refreshed();
    const result = this.#lastRequest.then(request);
    this.#lastRequest = result.catch(() => {});
    return result;
  }

  /** The names of the user's credentials that commands do not get. */
  get withheldVariables(): readonly string[] {
    return this.#workshop.withheldVariables;
  }

  /** Absent with the sandbox off. */
  get guard(): Guard | undefined {
    return this.#workshop.protection?.guard;
  }

  get client(): PendingClientCalls {
    return this.#workshop.client;
  }

  watch(): AsyncIterableIterator<SessionEvent> {
    const watcher = this.#audience.watch(this.#progress.snapshot());
    if (this.#halted !== null) watcher.end();
    return watcher;
  }

  assertOpen(): void {
    if (this.#halted !== null) throw this.#halted.error;
    if (this.#closing !== undefined) throw this.#closedError();
  }

  /** Whether a turn that nobody asked for could run to its end. */
  get staysOpen(): boolean {
    return !this.parts.host.closesAfterTurn && this.#closing === undefined;
  }

  #closedError(): LawfulError {
    return new LawfulError("session_closed", `${this.parts.id} is closed; open it again with openSession`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    if (this.#halted !== null) return this.released;
    const graceMs = Math.min(this.parts.plan.settings.killGraceMs, LONGEST_TIMER_MS);
    const leftoversEnded = this.#workshop.shell.endLeftovers(AbortSignal.timeout(graceMs));
    try {
      await this.inOrder(() => this.loop.submit(() => ({ type: "close" })));
      await this.until((state) => !isOpen(state.phase) && liveJobs(state).length === 0);
    } finally {
      // Servers go last, so that their calls end as cancelled and not as failed.
      await Promise.all([leftoversEnded, this.#workshop.closeServers(AbortSignal.timeout(graceMs))]);
      await this.#finishProtecting();
      this.loop.halt(this.#closedError());
      await this.released;
    }
  }

  /** Whatever keeps it from being recorded here, letting go of the session puts the files back all the same. */
  async #finishProtecting(): Promise<void> {
    if (this.#halted !== null) return;
    const restored = await this.#workshop.finishProtecting().catch(() => null);
    if (restored !== null) await this.loop.submit(restored).catch(() => {});
  }

  async #release(error: unknown): Promise<void> {
    this.#halted = { error };
    await this.#workshop.abandon();
    await this.parts.ownership.release();
    this.#audience.dismiss();
    for (const waiter of this.#waiters) waiter.reject(error);
    this.#waiters.clear();
    this.#onReleased();
  }
}
