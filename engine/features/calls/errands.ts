// Does the engine's own errands, one at a time, and hands what it observes back to the loop.

import path from "node:path";
import type { Guards } from "../../../model/turn/stream-guard.ts";
import type { ChangesSoFar, TreePlace, TreeSeen } from "../../adapters/disk/tree.ts";
import type { Shell } from "../../adapters/process/shell.ts";
import { CANCELLED } from "../../adapters/providers/failures.ts";
import { type Clock, LONGEST_TIMER_MS } from "../../base/clock.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { Observation } from "../../core/loop.ts";
import type { Provider } from "../../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { summaryRequest } from "../../views/context/summary-request.ts";
import type { Prompt } from "../../views/prompt.ts";
import type { BudgetReader } from "../budgets/reader.ts";
import type { FileChange } from "../files/files.ts";
import type { SuiteOrder, SuiteSeen } from "../verify/suite.ts";
import { observeSuite, observeSummary, observeTree } from "./errand-observations.ts";

/** The errands that look at the world. */
export interface Inspector {
  readTree(place: TreePlace, against: string | null, written: FileChange[]): Promise<TreeSeen>;
  runSuite(order: SuiteOrder): Promise<SuiteSeen>;
  /** Keeps what the tests have just written out of the turn's later readings. */
  discountTestOutput?(place: TreePlace, soFar: ChangesSoFar): Promise<void>;
}

export const realInspector: Inspector = {
  readTree: async (...order) => (await import("../../adapters/disk/tree.ts")).readTree(...order),
  runSuite: async (order) => (await import("../verify/suite.ts")).runSuite(order),
  discountTestOutput: async (...order) =>
    (await import("../../adapters/disk/tree.ts")).discountTestOutput(...order),
};

export interface ErrandParts {
  inspector: Inspector;
  providers: ReadonlyMap<string, Provider>;
  views: { prompt: Prompt; latestTurn: { written: FileChange[]; changesSoFar: ChangesSoFar | null } };
  budgetReader: Pick<BudgetReader, "billOf">;
  settings: Settings;
  clock: Clock;
  place: TreePlace & { shell: Shell; artifacts: string };
  secrets: Secrets;
  /** Ends what commands left running, and the kernel. At `force` it kills them. */
  stopProcesses(force: AbortSignal): Promise<unknown>;
  observe(observation: Observation): void;
  /** Called when the tests have ended, before that is observed. */
  afterWork?(): void;
  /** An errand has broken, which is a defect, so the session cannot go on. */
  fail(error: unknown): void;
}

export class Errands {
  readonly #parts: ErrandParts;
  #stop = new AbortController();
  #force = new AbortController();

  constructor(parts: ErrandParts) {
    this.#parts = parts;
  }

  start({ type, data, sequence }: CommittedEvent, guards: Guards): void {
    const { views } = this.#parts;
    if (type === "context.measuring")
      this.#do(async () => () => ({ type: "outline", ...views.prompt.measure(data) }));
    if (type === "context.summarizing") this.#do(() => this.#summarize(data, guards));
    if (type === "tree.reading") this.#do(() => this.#readTree(data));
    if (type === "verify.started") this.#do(() => this.#verify(data, sequence));
    if (type === "turn.stopping") this.#stop.abort();
    if (type === "turn.killing") this.abandon();
  }

  abandon(): void {
    this.#stop.abort();
    this.#force.abort();
  }

  #do(errand: () => Promise<Observation>): void {
    [this.#stop, this.#force] = [new AbortController(), new AbortController()];
    errand().then(this.#parts.observe, this.#parts.fail);
  }

  /** Calls `wake` once `ms` have passed on the session's clock. Returns what cancels it. */
  #after(ms: number, wake: () => void): () => void {
    const { clock } = this.#parts;
    const due = clock.monotonic() + ms;
    const look = (): void => {
      if (clock.monotonic() >= due) wake();
      else cancel = clock.after(due - clock.monotonic(), look);
    };
    let cancel = clock.after(ms, look);
    return () => cancel();
  }

  async #summarize(
    order: CommittedEventOf<"context.summarizing">["data"],
    guards: Guards,
  ): Promise<Observation> {
    const { providers, views, settings, budgetReader } = this.#parts;
    const provider = providers.get(order.model);
    if (provider === undefined || settings.compaction === "off")
      throw new Error(`${order.model} is no summariser`);
    const { signal } = this.#stop;
    if (order.wait_ms > 0) {
      await new Promise<void>((resolve) => {
        const cancel = this.#after(order.wait_ms, resolve);
        signal.addEventListener("abort", () => resolve(cancel()));
      });
    }
    const request = summaryRequest(
      order,
      settings.compaction.summarization,
      views.prompt.material(order.rounds),
    );
    const attempt = { body: request.body, repliesSoFar: 0, guards, signal, onDelta: () => {} };
    const outcome = signal.aborted ? CANCELLED : await provider.send(attempt);
    return observeSummary(outcome, request, (usage) => budgetReader.billOf(order.model, usage));
  }

  #stopProcesses(): Promise<unknown> {
    const { stopProcesses, settings } = this.#parts;
    const graceOver = new AbortController();
    const timer = setTimeout(() => graceOver.abort(), Math.min(settings.killGraceMs, LONGEST_TIMER_MS));
    return stopProcesses(AbortSignal.any([graceOver.signal, this.#force.signal])).finally(() =>
      clearTimeout(timer),
    );
  }

  async #readTree({
    against,
    stops_processes,
  }: CommittedEventOf<"tree.reading">["data"]): Promise<Observation> {
    const { views, inspector, place } = this.#parts;
    if (stops_processes) await this.#stopProcesses();
    return observeTree(await inspector.readTree(place, against, views.latestTurn.written));
  }

  async #verify(
    { roster, limit_ms, stops_processes }: CommittedEventOf<"verify.started">["data"],
    sequence: number,
  ): Promise<Observation> {
    const { inspector, settings, place, secrets, views } = this.#parts;
    const [stop, force] = [this.#stop, this.#force];
    if (stops_processes) await this.#stopProcesses();
    let timedOut = false;
    let cancel = this.#after(limit_ms, () => {
      timedOut = true;
      stop.abort();
      cancel = this.#after(settings.killGraceMs, () => force.abort());
    });
    const log = {
      path: path.join(place.artifacts, `verify_${sequence}.log`),
      maxBytes: settings.artifactMaxBytes,
    };
    const { cwd, shell, folder } = place;
    const signals = { stop: stop.signal, force: force.signal };
    const order = {
      command: settings.verify ?? "",
      roster: roster ?? null,
      cwd,
      shell,
      folder,
      log,
      secrets,
      ...signals,
    };
    const seen = await inspector.runSuite(order).finally(() => cancel());
    this.#parts.afterWork?.();
    if (stops_processes) {
      await this.#stopProcesses();
      // Only such a run directly follows a reading, so only here is every other change known.
      const { changesSoFar } = views.latestTurn;
      if (changesSoFar !== null) await inspector.discountTestOutput?.(place, changesSoFar);
    }
    return observeSuite(seen, { timedOut, log: log.path, isFirst: roster === undefined });
  }
}
