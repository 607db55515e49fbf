// Starts and stops calls and jobs as committed events say, and hands their results to the loop.
// A call and the job that it may become are one `Work`, whose id is the job's: see `workOf`.

import path from "node:path";
import { callOf, configOf, hasRunningWork, limitsOf, workOf } from "../../../model/session/lookup.ts";
import type { Report } from "../../../model/session/schema/facts.ts";
import type { OpenCall, OpenJob, SessionState } from "../../../model/session/schema/state.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { PutText } from "../../core/texts.ts";
import { type FolderInstructions, parseArguments, type Tool, type ToolEnvironment } from "../../core/tool.ts";
import { withCheckedArguments } from "./arguments.ts";
import { afterCheckpoint, type CheckpointHooks } from "./checkpoint-hooks.ts";
import { observeEnd, reportFrom } from "./observations.ts";
import type { ProgressTracker } from "./progress.ts";
import type { WorkReport } from "./reporter.ts";
import { Work } from "./work.ts";

export interface CallRunnerDeps {
  /** The session's tool of this name, ready to run. */
  toolNamed(name: string): Tool | undefined;
  progress: ProgressTracker;
  environment: ToolEnvironment;
  artifacts: { folder: string; maxBytes: number };
  checkpoints: CheckpointHooks;
  instructionsFor?(callId: string): readonly FolderInstructions[];
  fail(error: unknown): void;
  /** Called when a piece of work has ended, before that is observed. */
  afterWork(): void;
}

export class CallRunner {
  readonly #deps: CallRunnerDeps;
  /** Work stays here until its end is committed, since an alarm may ask for its report until then. */
  readonly #works = new Map<string, Work>();
  /** The arguments of the calls that have started and whose work has not. */
  readonly #queued = new Map<string, string>();
  readonly #dropped = new WeakSet<Work>();

  constructor(deps: CallRunnerDeps) {
    this.#deps = deps;
  }

  onEvent({ type, data }: CommittedEvent, state: SessionState): void {
    switch (type) {
      case "tool.started":
        this.#queued.set(data.tool_call.id, data.tool_call.arguments);
        this.#runReady(state);
        break;
      case "job.started": {
        const job = state.jobs[data.job_id];
        if (job?.owner === "user") this.#run(data.job_id, job, data.arguments, state);
        else this.#deps.progress.markDetached(data.job_id);
        break;
      }
      case "job.restarted": {
        const job = state.jobs[data.job_id];
        if (job !== undefined) this.#run(data.job_id, job, data.arguments, state);
        this.#deps.progress.markDetached(data.job_id);
        break;
      }
      case "writes.applying": {
        const call = state.calls[data.tool_call_id];
        const run = () => this.#deps.checkpoints.applyWrites(data.changes).then(() => null);
        if (call !== undefined) this.#run(workOf(data.tool_call_id), call, "{}", state, { run });
        break;
      }
      case "turn.stopping":
        for (const id of data.calls) this.#works.get(workOf(id))?.stop();
        break;
      case "turn.blocked":
        for (const id of data.calls) this.#drop(workOf(id));
        break;
      case "turn.killing":
        for (const id of data.calls) this.#works.get(workOf(id))?.kill();
        break;
      case "tool.wait_expired":
        this.#works.get(workOf(data.tool_call_id))?.expireWait();
        break;
      case "job.stopping":
        this.#works.get(data.job_id)?.stop();
        break;
      case "job.killing":
        this.#works.get(data.job_id)?.kill();
        break;
      case "tool.completed":
        // The work may continue as a job: the call has detached, or a rewind has settled it a second time.
        if (!(workOf(data.tool_call_id) in state.jobs)) this.#forget(workOf(data.tool_call_id));
        break;
      case "job.ended":
        this.#forget(data.job_id);
        this.#runReady(state);
        break;
    }
  }

  #runReady(state: SessionState): void {
    for (const [id, argumentsText] of this.#queued) {
      const call = state.calls[id];
      if (!call?.queued) this.#queued.delete(id);
      if (call !== undefined && hasRunningWork(call)) this.#run(workOf(id), call, argumentsText, state);
    }
  }

  #run(
    id: string,
    open: OpenCall | OpenJob,
    argumentsText: string,
    state: SessionState,
    instead?: Pick<Tool, "run">,
  ): void {
    const { toolNamed, progress, environment, artifacts, checkpoints, fail } = this.#deps;
    environment.secrets.watchFilesNamedIn(argumentsText, environment.cwd);
    const tool = instead ?? withCheckedArguments(toolNamed(open.name));
    const work: Work = new Work({
      tool: tool && afterCheckpoint(checkpoints, id, tool),
      input: parseArguments(argumentsText),
      earlierAttempts: "attempts" in open ? open.attempts - 1 : 0,
      artifactPath: path.join(artifacts.folder, `${callOf(id)}.log`),
      artifactMaxBytes: artifacts.maxBytes,
      context: { ...environment, callId: callOf(id), limits: limitsOf(configOf(state), open) },
      onChange: (change) => progress.post(id, change),
      onEnd: (ending) => {
        this.#deps.afterWork();
        const end = observeEnd(id, ending, this.#journaledReport(id, work));
        checkpoints
          .submitEnd(id, (...stores) => (this.#dropped.has(work) ? null : end(...stores)))
          .catch(fail);
      },
    });
    this.#works.set(id, work);
    progress.add(id, open.name, "owner" in open ? open.owner : "model", () => work.report());
    void work.run();
  }

  /** Its end is never recorded, since the call runs again. */
  #drop(id: string): void {
    const work = this.#works.get(id);
    if (work === undefined) return;
    this.#dropped.add(work);
    work.stop();
    this.#forget(id);
  }

  #forget(id: string): void {
    this.#works.delete(id);
    this.#deps.progress.remove(id);
  }

  #journaledReport(id: string, work: Work): WorkReport {
    return { ...work.report(), instructions: () => this.#deps.instructionsFor?.(callOf(id)) ?? [] };
  }

  report(id: string, put: PutText): Report | undefined {
    const work = this.#works.get(id);
    return work && reportFrom(this.#journaledReport(id, work), put);
  }

  abandon(): void {
    for (const [id, work] of this.#works) {
      work.kill();
      this.#forget(id);
    }
  }
}
