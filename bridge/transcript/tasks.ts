// The model side's snapshots and runs of the tests: the steps that each takes, and the signals that each gets.

import type { Observation } from "../../engine/core/observation.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Effect, TaskSignal } from "../rig/actions.ts";

type Step = "tree" | "tests" | Observation;

export class ModelTasks {
  hasLeftover = false;
  /** Whether the latest run of the tests reached its time limit. */
  timedOut = false;
  #stopsProcesses = false;
  #afterProcesses: Step | null = null;
  #running: "tests" | "processes" | null = null;
  #signalled: TaskSignal[] = [];
  #due: Observation[] = [];

  /** The next input that the task makes without a command. */
  nextInput(): Observation | undefined {
    return this.#due.shift();
  }

  testsEnded(report: Observation): void {
    this.#running = null;
    this.#begin(report);
  }

  processesEnded(): void {
    this.hasLeftover = false;
    if (this.#running !== "processes") return;
    this.#running = null;
    const testsFollow = this.#afterProcesses === "tests";
    this.#due.push(() => ({ type: "processes_stopped", testsFollow }));
  }

  #begin(step: Step): Effect[] {
    if (!this.#stopsProcesses) return this.#perform(step);
    this.#afterProcesses = step;
    this.#due.push(() => ({ type: "stop_processes" }));
    return [];
  }

  #perform(step: Step | null): Effect[] {
    if (step === "tests") this.#start("tests");
    if (typeof step === "function") this.#due.push(step);
    return typeof step === "string" ? [{ kind: step }] : [];
  }

  #start(running: "tests" | "processes"): void {
    this.#running = running;
    this.#signalled = [];
  }

  /** A signal reaches only what is running, and only once. */
  #signal(...signals: TaskSignal[]): Effect[] {
    const sent = signals.filter((it) => it.endsWith(` ${this.#running}`) && !this.#signalled.includes(it));
    this.#signalled.push(...sent);
    return sent.map((kind) => ({ kind }));
  }

  effectsOf({ type, data }: Event): Effect[] {
    switch (type) {
      case "tree.reading":
      case "verify.started":
        this.#stopsProcesses = data.stops_processes === true;
        this.timedOut = false;
        return this.#begin(type === "tree.reading" ? "tree" : "tests");
      case "processes.stopping":
        this.#start("processes");
        if (!this.hasLeftover) this.processesEnded();
        return this.#signal("TERM processes");
      case "processes.stopped":
        return this.#perform(this.#afterProcesses);
      case "verify.stopping":
        this.timedOut = true;
        return this.#signal("TERM tests");
      case "turn.stopping":
        return this.#signal("TERM tests");
      case "verify.killing":
      case "processes.killing":
      case "turn.killing":
        return this.#signal("KILL tests", "KILL processes");
      case "errand.abandoned":
        this.#running = null;
        return [];
      default:
        return [];
    }
  }
}
