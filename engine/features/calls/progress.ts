// The live progress of running work, for watchers. None of it is journaled.

import type { JobOwner } from "../../../model/calls/mail.ts";
import { callOf } from "../../../model/session/lookup.ts";
import { ByteQueue } from "../../base/byte-queue.ts";
import type { LiveProgress, WorkIdentity } from "../../views/events.ts";
import type { ProgressChange, WorkReport } from "./reporter.ts";

/** Changes closer together than this are merged, and a merged update has only the newest output. */
const UPDATE_EVERY_MS = 50;
const UPDATE_BYTES = 16 * 1024;

class WorkProgress {
  readonly identity: WorkIdentity;
  readonly report: () => WorkReport;
  readonly #unsent = new ByteQueue();
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  #produced = 0;
  #announced = 0;
  #warnings: string[] = [];
  #latest: Pick<LiveProgress, "details" | "usage"> = {};
  changed = false;

  constructor(identity: WorkIdentity, report: () => WorkReport) {
    this.identity = identity;
    this.report = report;
  }

  note(change: ProgressChange): void {
    this.changed = true;
    if ("warning" in change) this.#warnings.push(change.warning);
    else if ("details" in change) this.#latest.details = JSON.parse(change.details);
    else if ("usage" in change) this.#latest.usage = change.usage;
    else {
      this.#produced += change.output.length;
      this.#unsent.add(change.output.subarray(-UPDATE_BYTES));
      const held = this.#unsent.bytes.length;
      if (held > 4 * UPDATE_BYTES) this.#unsent.release(held - UPDATE_BYTES);
    }
  }

  takeUpdate(hide: (text: string) => string): LiveProgress {
    const newest = this.#unsent.bytes.subarray(-UPDATE_BYTES);
    const update: LiveProgress = {
      ...this.identity,
      produced_bytes: this.#produced,
      skipped_bytes: this.#produced - this.#announced - newest.length,
      output: hide(this.#decoder.decode(newest, { stream: true })),
      diagnostics: this.#warnings,
      ...this.#latest,
    };
    this.#unsent.release(this.#unsent.bytes.length);
    this.#announced = this.#produced;
    this.#warnings = [];
    this.changed = false;
    return update;
  }

  snapshot(hide: (text: string) => string): LiveProgress {
    const { output, text, warnings } = this.report();
    return {
      ...this.identity,
      produced_bytes: output.bytes,
      skipped_bytes: Math.max(0, output.bytes - Buffer.byteLength(text)),
      output: hide(text),
      diagnostics: warnings.map(hide),
      ...this.#latest,
    };
  }
}

export class ProgressTracker {
  readonly #works = new Map<string, WorkProgress>();
  readonly #publish: (update: LiveProgress) => void;
  readonly #hide: (text: string) => string;
  #timer: NodeJS.Timeout | undefined;

  constructor(publish: (update: LiveProgress) => void, hideSecrets: (text: string) => string) {
    this.#publish = publish;
    this.#hide = hideSecrets;
  }

  add(work: string, tool_name: string, owner: JobOwner, report: () => WorkReport): void {
    const identity =
      owner === "user" ? { tool_name, job_id: work } : { tool_name, tool_call_id: callOf(work) };
    this.#works.set(work, new WorkProgress(identity, report));
  }

  markDetached(work: string): void {
    const progress = this.#works.get(work);
    if (progress !== undefined) progress.identity.job_id = work;
  }

  post(work: string, change: ProgressChange): void {
    this.#works.get(work)?.note(change);
    this.#timer ??= setTimeout(() => this.flush(), UPDATE_EVERY_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const progress of this.#works.values())
      if (progress.changed) this.#publish(progress.takeUpdate(this.#hide));
  }

  /** For work that is about to be removed. A rewind may settle the call of a job that continues. */
  skipUpdate(work: string): void {
    const progress = this.#works.get(work);
    if (progress !== undefined && progress.identity.job_id === undefined) progress.changed = false;
  }

  remove(work: string): void {
    this.#works.delete(work);
  }

  /** Updates that follow it hold only what it lacks. */
  snapshot(): LiveProgress[] {
    this.flush();
    return [...this.#works.values()].map((progress) => progress.snapshot(this.#hide));
  }
}
