// An open session: its loop, wired to its effects, views and watchers.

import { liveJobs, workOf } from "../../model/session/lookup.ts";
import type { Report } from "../../model/session/schema/facts.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { LONGEST_TIMER_MS } from "../base/clock.ts";
import { LawfulError } from "../base/errors.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { Feature, LoopInputs } from "../core/feature.ts";
import { Loop } from "../core/loop.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import type { PutText } from "../core/texts.ts";
import { TreeSpending } from "../features/budgets/tree-spending.ts";
import { ProgressTracker } from "../features/calls/progress.ts";
import type { ParentSession } from "../features/subagents/parent.ts";
import type { SessionEvent } from "../views/events.ts";
import { Answers } from "./answers.ts";
import type { RuntimeDeps } from "./deps.ts";
import { openFeatures } from "./features.ts";
import { Inbox } from "./inbox.ts";
import { EventPublisher } from "./publisher.ts";
import { sessionSecrets } from "./secrets.ts";
import { openServices, type Services } from "./services.ts";

interface Waiter {
  isOver(state: SessionState, events: readonly CommittedEvent[]): boolean;
  resolve(events: readonly CommittedEvent[]): void;
  reject(error: unknown): void;
}

function holdsAllOutput({ status, output }: CommittedEventOf<"tool.completed">["data"]): boolean {
  return status !== "detached" && output.dropped_bytes === 0;
}

export class Runtime {
  readonly deps: RuntimeDeps;
  readonly loop: Loop;
  readonly inbox: Inbox;
  readonly answers: Answers;
  readonly treeLoops: Map<string, Loop>;
  readonly spending: TreeSpending;
  readonly secrets: Secrets;
  readonly services: Services;
  /** The arguments of the user's own commands as they were given, by job. The journal has them masked. */
  readonly givenCommands = new Map<string, string>();
  /** Resolves once the session has released everything, whether it was closed or it crashed. */
  readonly released: Promise<void>;
  readonly #publisher: EventPublisher;
  readonly #progress: ProgressTracker;
  readonly #features: readonly Feature[];
  readonly #waiters = new Set<Waiter>();
  #halted: { error: unknown } | null = null;
  #lastRequest: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #onReleased = (): void => {};

  constructor(deps: RuntimeDeps, asParent: (runtime: Runtime) => ParentSession) {
    const { id, name, host, store, ownership, plan, from } = deps;
    const { env, clock, listener } = host;
    const { cwd } = plan.setup;
    const secrets = sessionSecrets(plan, env, host.secrets);
    const committedAfter = (sequence: number): Promise<CommittedEvent[]> => host.committedAfter(id, sequence);

    this.deps = { ...deps, host: { ...host, secrets } };
    this.secrets = secrets;
    deps.trace?.maskWith(secrets.hide);
    this.spending = deps.spending ?? new TreeSpending(id, from.state);
    this.released = new Promise((resolve) => {
      this.#onReleased = resolve;
    });
    this.#publisher = new EventPublisher({
      sessionId: id,
      sequence: from.head.sequence,
      clock,
      listener,
      committedAfter,
    });
    this.#progress = new ProgressTracker(
      (update) => this.#publisher.publishLive("tool.progress", update),
      secrets.hide,
    );
    this.loop = new Loop({
      session: { id, name, cwd, epoch: ownership.epoch, isServed: host.hasClients },
      from,
      store,
      clock,
      hideSecrets: secrets.hide,
      spending: this.spending,
      policies: plan.policies,
      hooks: {
        onCommit: (events, state) => this.#onCommit(events, state),
        reportOf: (work, put) => this.#reportOf(work, put),
        funds: () => this.services.budgetReader.funds(),
        halt: (error) => void this.#release(error),
      },
    });
    this.inbox = new Inbox(id, store, this.loop);
    this.treeLoops = (deps.treeLoops ?? new Map()).set(id, this.loop);
    this.answers = new Answers({
      rootId: plan.config.origin?.root ?? id,
      loop: this.loop,
      treeLoops: this.treeLoops,
      store,
      clock,
      env,
      onApproval: deps.onApproval,
      takesAnswers: () => !this.isClosing,
      until: (isOver) => this.until(isOver),
    });

    const { loop, spending } = this;
    const inputs: LoopInputs = {
      // If the loop has halted, the session's waiters already got the error.
      observe: (observation) => void loop.submit(observation).catch(() => {}),
      fail: (error) => loop.halt(error),
    };
    this.services = openServices(deps, secrets, loop, inputs);
    this.#features = openFeatures({
      ...deps,
      secrets,
      spending,
      loop,
      inputs,
      services: this.services,
      progress: this.#progress,
      publisher: this.#publisher,
      parent: asParent(this),
    });
  }

  #reportOf(work: string, put: PutText): Report | undefined {
    for (const feature of this.#features) {
      const report = feature.report?.(work, put);
      if (report !== undefined) return report;
    }
    return undefined;
  }

  #onCommit(events: readonly CommittedEvent[], state: SessionState): void {
    // Progress that came before these events is shown before them, unless they hold all of it.
    for (const { type, data } of events) {
      if (type === "tool.completed" && holdsAllOutput(data))
        this.#progress.skipUpdate(workOf(data.tool_call_id));
    }
    this.#progress.flush();
    this.deps.views.apply(events);
    this.deps.trace?.see(events);
    for (const committed of events) this.#publisher.publishJournaled(committed);
    for (const event of events.map((each) => this.#unmasked(each))) {
      for (const feature of this.#features) feature.onEvent?.(event, state);
    }
    for (const waiter of this.#waiters) {
      if (waiter.isOver(state, events) && this.#waiters.delete(waiter)) waiter.resolve(events);
    }
    this.answers.wake();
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

  watch(): AsyncIterableIterator<SessionEvent> {
    const watcher = this.#publisher.watch(this.#progress.snapshot());
    if (this.#halted !== null) watcher.end();
    return watcher;
  }

  assertOpen(): void {
    if (this.#halted !== null) throw this.#halted.error;
    if (this.#closing !== undefined) throw this.#closedError();
  }

  get isClosing(): boolean {
    return this.#closing !== undefined || this.#halted !== null;
  }

  /** Whether a turn that starts by itself, as on a subagent's late report, could run to its end. */
  get staysOpen(): boolean {
    return !this.deps.host.closesAfterTurn && this.#closing === undefined;
  }

  #closedError(): LawfulError {
    return new LawfulError("session_closed", `${this.deps.id} is closed; open it again with openSession`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    if (this.#halted !== null) return this.released;
    const graceMs = Math.min(this.deps.plan.settings.killGraceMs, LONGEST_TIMER_MS);
    const leftoversEnded = this.services.shell.endLeftovers(AbortSignal.timeout(graceMs));
    try {
      await this.inOrder(() => this.loop.submit(() => ({ type: "close" })));
      await this.until((state) => !isOpen(state.phase) && liveJobs(state).length === 0);
    } finally {
      // MCP servers close last, so that their calls end as cancelled and not as failed.
      const force = AbortSignal.timeout(graceMs);
      await Promise.all([leftoversEnded, ...this.#features.map((feature) => feature.close?.(force))]);
      await this.#finishProtecting().catch(() => {});
      this.loop.halt(this.#closedError());
      await this.released;
    }
  }

  /** Records what the last processes did to protected files. If that fails, `#release` still restores them. */
  async #finishProtecting(): Promise<void> {
    const { protection, transport } = this.services;
    if (this.#halted !== null || !protection?.guard.isArmed) return;
    await transport.sandbox?.close();
    const restored = protection.guard.disarm();
    if (restored !== null) await this.loop.submit(restored);
  }

  async #release(error: unknown): Promise<void> {
    this.#halted = { error };
    this.treeLoops.delete(this.deps.id);
    const { shell, transport, protection } = this.services;
    await Promise.all([
      ...this.#features.map((feature) => feature.abandon?.()),
      shell.endLeftovers(AbortSignal.abort()),
      transport.sandbox?.close(),
    ]);
    protection?.release();
    await this.deps.ownership.release();
    this.#publisher.close();
    for (const waiter of this.#waiters) waiter.reject(error);
    this.#waiters.clear();
    this.#onReleased();
  }
}
