// Starts and stops a session's subagents when its journal says so, and submits their reports to its loop.

import { setMaxListeners } from "node:events";
import path from "node:path";
import { configOf, limitsOf } from "../../../model/session/lookup.ts";
import type { Report } from "../../../model/session/schema/facts.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { stopCauseOf, subagentJobs } from "../../../model/session/subagent-lookup.ts";
import { LONGEST_TIMER_MS } from "../../base/clock.ts";
import { newId } from "../../base/ids.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { PutText } from "../../core/texts.ts";
import type { ToolEnvironment } from "../../core/tool.ts";
import type { SessionEvent } from "../../views/events.ts";
import type { CheckpointHooks } from "../calls/checkpoint-hooks.ts";
import { endFrom, reportFrom } from "../calls/observations.ts";
import type { WorkEnding } from "../calls/reporter.ts";
import { Work } from "../calls/work.ts";
import { copyLocationOf, type ParentSession } from "./parent.ts";
import type { SessionRun } from "./run.ts";

export type SubagentRun = Pick<SessionRun, keyof SessionRun>;
export type SubagentRunFactory = (job: string) => Promise<SubagentRun>;

export interface SupervisorDeps {
  parent: ParentSession;
  /** The state in which the session was opened. */
  openedIn: SessionState;
  /** The tree's shared slots, if the parent is itself a subagent. */
  slots?: Set<string> | undefined;
  /** Lets a test replace the subagent's session. */
  createSubagentRun?: SubagentRunFactory | undefined;
  environment: ToolEnvironment;
  checkpoints: CheckpointHooks;
  artifacts: { folder: string; maxBytes: number };
  onSubagentEvent(subagentId: string, event: SessionEvent): void;
}

interface ActiveTask {
  /** Cuts the report to the output window, as for any job's output. */
  work: Work;
  loading: Promise<SubagentRun>;
  run?: SubagentRun;
  ended: Promise<void>;
}

export class Supervisor {
  /** The ids of the jobs that run a subagent, anywhere in the tree. All of the tree's supervisors share it. */
  readonly slots: Set<string>;
  readonly #deps: SupervisorDeps;
  readonly #tasks = new Map<string, ActiveTask>();
  readonly #abandoned = new AbortController();
  /** The subagents that are being closed with their questions open. */
  readonly #closing: Promise<void>[] = [];
  #discarding: Promise<void> = Promise.resolve();

  constructor(deps: SupervisorDeps) {
    const { slots = new Set(), openedIn, parent } = deps;
    this.#deps = deps;
    this.slots = slots;
    // Each subagent listens to it, and Node warns of more than ten.
    setMaxListeners(0, this.#abandoned.signal);
    for (const { id } of subagentJobs(openedIn)) slots.add(id);
    // A crash may have come between a merge's record and the removal of its copy.
    for (const { info, hasCopy } of parent.children.values())
      if (info.hand_back && !hasCopy) this.#discardCopy(info.id);
  }

  onEvent({ type, data }: CommittedEvent, state: SessionState): void {
    switch (type) {
      case "child.spawned":
      case "child.reassigned":
      case "child.resumed":
        this.#start(data.child_id, data.job_id, state);
        break;
      case "job.stopping":
        this.#tasks.get(data.job_id)?.work.stop();
        break;
      case "child.interrupted": {
        const closing = this.#tasks.get(data.job_id)?.loading.then((run) => run.setAside());
        // One that cannot be closed is recovered by the next owner, as after a crash.
        if (closing) this.#closing.push(closing.catch(() => {}));
        break;
      }
      case "child.merged":
        if (data.error === undefined) this.#discardCopy(data.child_id);
        break;
      case "child.reported":
        this.#tasks.delete(data.job_id);
        this.slots.delete(data.job_id);
        break;
    }
  }

  /** A failure only wastes disk space, and the removal is retried when the session is next opened. */
  #discardCopy(subagentId: string): void {
    const location = copyLocationOf(this.#deps.parent, subagentId);
    this.#discarding = this.#discarding
      .then(async () => (await import("./copies/remove.ts")).discardCopy(location))
      .catch(() => {});
  }

  async #load(subagentId: string, job: string): Promise<SubagentRun> {
    const { parent, onSubagentEvent } = this.#deps;
    const { SessionRun } = await import("./run.ts");
    // A subagent that gets a new task removes its old copy too, and the two removals must not race.
    if (parent.children.get(subagentId)?.info.hand_back) await this.#discarding;
    return new SessionRun({
      parent,
      subagentId,
      slots: this.slots,
      stopCause: () => {
        const open = parent.loop.state.jobs[job];
        return open === undefined ? "cancelled" : stopCauseOf(open);
      },
      beforeMerge: async (paths) => {
        await this.#deps.checkpoints.before(job);
        await this.#deps.checkpoints.hold(paths);
      },
      abandoned: this.#abandoned.signal,
      onEvent: (event) => onSubagentEvent(subagentId, event),
    });
  }

  #start(subagentId: string, job: string, state: SessionState): void {
    const { environment, artifacts } = this.#deps;
    const open = state.jobs[job];
    if (open === undefined) throw new Error(`${job} runs no subagent`);
    const loading = this.#deps.createSubagentRun?.(job) ?? this.#load(subagentId, job);
    const work = new Work({
      // The subagent's own grace periods bound its stop, and a merge must never be abandoned halfway.
      tool: {
        killWaitMs: LONGEST_TIMER_MS,
        run: async (_, context) => {
          const run = await loading;
          task.run = run;
          return run.run(context);
        },
      },
      input: null,
      isFromModel: true,
      earlierAttempts: 0,
      artifactPath: path.join(artifacts.folder, `${job}.log`),
      artifactMaxBytes: artifacts.maxBytes,
      context: { ...environment, callId: job, limits: limitsOf(configOf(state), open) },
      onChange: () => {},
      onEnd: (ending) => this.#report(job, task, ending),
    });
    const task: ActiveTask = { work, loading, ended: work.run() };
    this.#tasks.set(job, task);
    this.slots.add(job);
  }

  #report(job: string, { work, run }: ActiveTask, ending: WorkEnding): void {
    const { parent } = this.#deps;
    if (run === undefined) {
      parent.loop.halt(new Error(`the code that runs subagents did not load: ${JSON.stringify(ending)}`));
      return;
    }
    const report = work.report();
    const observe: Observation = (put, _, putAsWritten) => ({
      type: "report",
      work: job,
      end: endFrom(ending, put),
      report: reportFrom(report, putAsWritten),
      child: run.endFacts(put),
      turnId: parent.staysOpen ? newId("turn") : null,
    });
    const isSetAside = (): boolean => parent.loop.state.jobs[job]?.child?.asleep ?? false;
    const recorded = this.#deps.checkpoints.submitEnd(job, (...stores) =>
      isSetAside() ? null : observe(...stores),
    );
    recorded.catch((error: unknown) => parent.loop.halt(error));
  }

  runOf(job: string): Promise<SubagentRun> | undefined {
    return this.#tasks.get(job)?.loading;
  }

  report(job: string, put: PutText): Report | undefined {
    const task = this.#tasks.get(job);
    return task && { ...reportFrom(task.work.report(), put), quietMs: task.run?.quietMs ?? 0 };
  }

  async close(): Promise<void> {
    await Promise.all(this.#closing);
  }

  /** Halts every subagent as a crash would, so that it continues under the session's next owner. */
  async abandon(): Promise<void> {
    this.#abandoned.abort();
    await Promise.all([...this.#tasks.values()].map(({ ended }) => ended));
    await this.#discarding;
    for (const { id } of subagentJobs(this.#deps.parent.loop.state)) this.slots.delete(id);
  }
}
