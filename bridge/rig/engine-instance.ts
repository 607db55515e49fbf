// One instance of the real engine, from opening a session until it crashes. It runs Runtime and its features as they
// are; only the clock, the provider and what the tools and the subagents do are controlled by the caller.

import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { newId } from "../../engine/base/ids.ts";
import type { Observation } from "../../engine/core/observation.ts";
import type { Attempt, AttemptOutcome } from "../../engine/core/provider.ts";
import { readJournal } from "../../engine/core/read.ts";
import { EMPTY_HEAD } from "../../engine/core/record.ts";
import { restore } from "../../engine/core/restore.ts";
import type { Store } from "../../engine/core/store.ts";
import type { WorkContext } from "../../engine/core/tool.ts";
import { sessionBudgetChanges } from "../../engine/features/budgets/open.ts";
import { observeRestored } from "../../engine/features/protection/guard.ts";
import { nestedCallRunner } from "../../engine/session/features.ts";
import { observeMessage } from "../../engine/session/inbox.ts";
import { setupFrom } from "../../engine/session/plan.ts";
import { storedConfig } from "../../engine/session/policies.ts";
import { rewindOpen } from "../../engine/session/rewind.ts";
import type { Runtime } from "../../engine/session/runtime.ts";
import { startRuntime } from "../../engine/session/start.ts";
import { Views } from "../../engine/views/views.ts";
import { NEW_SESSION } from "../../model/session/evolve.ts";
import { callOf, workOf } from "../../model/session/lookup.ts";
import { type Action, CHILD, type Effect, PERSON } from "./actions.ts";
import { ManualClock } from "./clock.ts";
import { eventually, functionGate, type Gate } from "./gate.ts";
import { planFor, type RigSettings } from "./plan.ts";
import { observeEffect } from "./policy-effects.ts";
import { processGate } from "./process-gate.ts";
import { ManualSubagentRun, observeSubagentAction } from "./subagents.ts";
import { ManualTasks } from "./tasks.ts";
import { observeUndo } from "./undo.ts";

interface InstanceDeps {
  id: string;
  folder: string;
  store: Store;
  settings: RigSettings;
  /** Whether the bash tool runs real processes. */
  processes?: boolean;
  /** Called as each effect starts. */
  onEffect?(effect: Effect): void;
  /** Called when the store has taken a yes. */
  onApproval?(work: string): void;
}

const CRASH = new Error("the engine was made to crash");

/** SQLite answers at once, so whatever the engine can do without waiting is done by then. */
const nextTurnOfEventLoop = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

export class EngineInstance {
  readonly clock = new ManualClock();
  /** The work that is running, oldest first. */
  readonly gates = new Map<string, Gate>();
  readonly #contexts = new Map<string, WorkContext>();
  readonly #assignments = new Map<string, ManualSubagentRun>();
  readonly #deps: InstanceDeps;
  readonly manualTasks = new ManualTasks((effect) => this.#note(effect));
  #runtime: Runtime | undefined;
  #answer: ((outcome: AttemptOutcome) => void) | null = null;
  #hasCrashed = false;
  #answering: Promise<unknown> = Promise.resolve();

  constructor(deps: InstanceDeps) {
    this.#deps = deps;
  }

  get runtime(): Runtime {
    if (this.#runtime === undefined) throw new Error("this instance has not started");
    return this.#runtime;
  }

  get hasCrashed(): boolean {
    return this.#hasCrashed;
  }

  get requestIsOut(): boolean {
    return this.#answer !== null;
  }

  /** Creates the session, or else recovers it from its journal. */
  async begin(): Promise<void> {
    const { id, folder, store, settings } = this.#deps;
    const provider = { send: (attempt: Attempt) => this.#send(attempt), close: () => {} };
    const cwd = path.join(folder, "project");
    mkdirSync(cwd, { recursive: true });
    const plan = await planFor(cwd, settings, provider, (tool) => (_, context) => this.#run(tool, context));
    const env = { PATH: process.env.PATH };
    const host = { home: folder, env, clock: this.clock, committedAfter: async () => [] };

    const ownership = await store.own(id);
    await store.putBudgets(sessionBudgetChanges(id, plan.settings.budget), this.clock.wall());
    const views = new Views();
    const [row] = await store.find(id);
    const from = row
      ? await restore(store, row, views.apply)
      : { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts: new Map() };
    if (row) await views.applyCuts(readJournal(store, row), row.head.sequence);
    this.#runtime = startRuntime({
      id,
      name: null,
      host,
      store,
      ownership,
      plan,
      views,
      from,
      // With checkpoints, the directory is the real one.
      taskOverrides: { ...this.manualTasks, ...(settings.checkpoints && { snapshotDirectory: undefined }) },
      createSubagentRun: async (job) => this.#assign(job),
    });

    if (row) this.#submit(() => ({ type: "open", rerunsJobs: true }));
    else
      this.#submit((put) => ({
        type: "create",
        name: null,
        setup: setupFrom(plan.setup, put),
        config: storedConfig(plan, put),
        message: null,
      }));
    await this.settle();
  }

  /** A dead process does nothing, though this one's code runs on for a moment. */
  #note(effect: Effect): void {
    if (!this.#hasCrashed) this.#deps.onEffect?.(effect);
  }

  #send({ body, signal }: Attempt): Promise<AttemptOutcome> {
    this.#note({ kind: "request", body: Buffer.concat(body).toString() });
    return new Promise((resolve) => {
      this.#answer = resolve;
      signal.addEventListener("abort", () => this.#answer === resolve && this.#note({ kind: "abort" }));
    });
  }

  #run(tool: string, context: WorkContext): Promise<number | null> {
    const work = workOf(context.callId);
    const gate =
      tool === "bash" && this.#deps.processes
        ? processGate({ ...context, ...this.runtime.services })
        : functionGate(context);
    this.gates.set(work, gate);
    this.#contexts.set(work, context);
    this.#note({ kind: "run", work, tool });
    context.signal.addEventListener("abort", () => this.#note({ kind: "TERM", work }));
    context.waitExpired.addEventListener("abort", () => this.#note({ kind: "stop_waiting", work }));
    context.force.addEventListener("abort", () => this.#note({ kind: "KILL", work }));
    return gate.ended.finally(() => this.gates.delete(work));
  }

  #assign(work: string): ManualSubagentRun {
    if (this.gates.has(work)) throw new Error(`${work} is running already`);
    const assignment = new ManualSubagentRun(this.clock, () => this.#note({ kind: "TERM", work }));
    const forget = (): boolean => this.gates.delete(work);
    assignment.gate.ended.then(forget, forget);
    this.gates.set(work, assignment.gate);
    this.#assignments.set(work, assignment);
    this.#note({ kind: "run", work, tool: CHILD });
    return assignment;
  }

  /** If the loop halts, `settle` says why. */
  #submit(observation: Observation): void {
    this.runtime.loop.submit(observation).catch(() => {});
  }

  #gate(work: string): Gate {
    const gate = this.gates.get(work);
    if (gate === undefined) throw new Error(`${work} is not running`);
    return gate;
  }

  /** Through the store, as any process would. After a crash, the answer may be there already. */
  async #answerQuestion(work: string, approved: boolean): Promise<void> {
    const { store, onApproval } = this.#deps;
    const rows = await store.approvals.get([work.replace(/^job/, "approval")]);
    for (const row of rows) {
      const isTaken = await store.approvals.answer(row, {
        approved,
        by: PERSON,
        reason: null,
        at: this.clock.wall().getTime(),
      });
      if (isTaken && approved) onApproval?.(work);
    }
    // If the loop halts, `settle` says why.
    await this.runtime.answers.read().catch(() => {});
  }

  /** It does not wait, so that several actions can race. */
  perform(act: Action): void {
    switch (act.kind) {
      case "prompt":
      case "send":
        this.#submit(observeMessage(act.text, act.kind === "prompt"));
        break;
      case "resume":
        this.#submit(() => ({ type: "resume", turnId: newId("turn") }));
        break;
      case "cancel":
        this.#submit(() => ({ type: "cancel" }));
        break;
      case "command":
        this.#submit((put) => ({ type: "command", job: newId("job"), arguments: put("{}") }));
        break;
      case "stop":
        this.#submit(() => ({ type: "stop_job", job: act.work }));
        break;
      case "approve":
      case "deny":
        this.#answering = this.#answering.then(() => this.#answerQuestion(act.work, act.kind === "approve"));
        break;
      case "effect":
        this.#submit(observeEffect(act));
        break;
      case "tamper":
        this.#submit(observeRestored([{ path: "p", facts: act.facts }]));
        break;
      case "undo":
      case "undone":
        this.#submit(observeUndo(act));
        break;
      case "rewind":
        // Halting hands the error to `settle`. After a crash, the loop has halted already.
        rewindOpen(this.runtime, act.to).catch((error: unknown) => this.runtime.loop.halt(error));
        break;
      case "outcome":
        if (this.#answer === null) throw new Error("no request is out");
        this.#answer(act.outcome);
        this.#answer = null;
        break;
      case "leftover":
      case "processes_end":
      case "tree":
      case "tests":
        this.manualTasks.report(act);
        break;
      case "create":
        writeFileSync(path.join(this.runtime.deps.plan.setup.cwd, act.name), "");
        break;
      case "write":
        this.#gate(act.work).write(act.text);
        break;
      case "frame":
        this.#contexts.get(act.work)?.frameRejected(act.facts);
        break;
      case "nest": {
        const call = { parent: callOf(act.work), name: "bash", input: { command: act.command } } as const;
        // If the loop halts, `settle` says why.
        const { deps: parts, loop, secrets, services } = this.runtime;
        nestedCallRunner({ plan: parts.plan, loop, secrets, services })
          .run(call, (_, context) => this.#run("nested", context))
          .catch(() => {});
        break;
      }
      case "spawn":
      case "reassign":
      case "dismiss":
        this.#submit(observeSubagentAction(act, () => this.runtime.loop.state));
        break;
      case "changes":
        this.#assignments.get(act.work)?.willHandBack(act.facts);
        break;
      case "exit":
        this.#gate(act.work).exit(act.code);
        break;
      case "throw":
        this.#gate(act.work).throw(act.barrier);
        break;
    }
  }

  /** Waits until nothing more will happen by itself. Throws if the loop has halted for a reason of its own. */
  async settle(): Promise<void> {
    const isQuiet = (): boolean => [...this.gates.values()].every((gate) => gate.isQuiet());
    await this.#answering;
    await nextTurnOfEventLoop();
    if (this.#deps.settings.checkpoints)
      await this.runtime.services.checkpoints.settled().then(nextTurnOfEventLoop);
    while (!this.#hasCrashed && !isQuiet()) {
      await eventually("the processes have done as they were told", isQuiet);
      await nextTurnOfEventLoop();
    }
    if (!this.#hasCrashed) this.runtime.assertOpen();
  }

  /** Each timer on the way fires on time. */
  async pass(ms: number): Promise<void> {
    const { clock } = this;
    const until = clock.monotonic() + ms;
    while (clock.nextTimer <= until) {
      clock.slipTo(clock.nextTimer);
      clock.wakeDue();
      await this.settle();
    }
    clock.slipTo(until);
  }

  /** From this instant, nothing is recorded and no effect counts. */
  crash(): void {
    this.#hasCrashed = true;
    this.#runtime?.loop.halt(CRASH);
  }

  /** Crashes, and waits until the next instance could start. */
  async end(): Promise<void> {
    const gates = [...this.gates.values()];
    this.crash();
    await Promise.all([this.#runtime?.released, ...gates.map((gate) => gate.gone())]);
  }
}
