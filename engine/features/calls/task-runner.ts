// Runs work that is not a tool call: a request to the model, or an internal task such as a snapshot. It ends with one
// observation, and the rules start only one at a time.

import type { LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEvent } from "../../core/record.ts";

export interface TaskSignals {
  stop: AbortSignal;
  force: AbortSignal;
}

export class TaskRunner {
  readonly #loop: LoopInputs;
  #stop = new AbortController();
  #force = new AbortController();

  constructor(loop: LoopInputs) {
    this.#loop = loop;
  }

  run(task: (signals: TaskSignals) => Promise<Observation>): void {
    [this.#stop, this.#force] = [new AbortController(), new AbortController()];
    task({ stop: this.#stop.signal, force: this.#force.signal }).then(this.#loop.observe, this.#loop.fail);
  }

  /** A task stops with its turn. */
  onEvent({ type }: CommittedEvent): void {
    if (type === "turn.stopping") this.stop();
    if (type === "turn.killing") this.kill();
  }

  stop(): void {
    this.#stop.abort();
  }

  kill(): void {
    this.#stop.abort();
    this.#force.abort();
  }
}
