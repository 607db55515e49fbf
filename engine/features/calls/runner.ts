// Does what committed events say, and hands what it then observes back to the loop. It chooses nothing.

import path from "node:path";
import { callOf, configOf, isAtWork, limitsOf, modelOf, workOf } from "../../../model/session/lookup.ts";
import type { Report } from "../../../model/session/schema/facts.ts";
import type { OpenCall, OpenJob, SessionState } from "../../../model/session/schema/state.ts";
import { replyIdOf } from "../../base/ids.ts";
import type { Observation } from "../../core/loop.ts";
import type { Delta, Provider } from "../../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import type { PutText } from "../../core/texts.ts";
import { parseArguments, type ToolEnvironment } from "../../core/tool.ts";
import type { Prompt } from "../../views/prompt.ts";
import type { BudgetReader } from "../budgets/reader.ts";
import { withCheckedArguments } from "./arguments.ts";
import { observeEnd, observeOutcome, type Reader, reportFrom, type Sent } from "./observations.ts";
import type { ProgressTracker } from "./progress.ts";
import { Work } from "./work.ts";

export interface EffectParts {
  providers: ReadonlyMap<string, Provider>;
  budgetReader: Pick<BudgetReader, "billOf">;
  views: { prompt: Prompt };
  reader: Reader;
  progress: ProgressTracker;
  place: ToolEnvironment;
  artifacts: { folder: string; maxBytes: number };
  observe(observation: Observation): void;
  /** Called when a piece of work has ended, before that is observed. */
  afterWork?(): void;
  onDelta(delta: Delta, turnId: string): void;
}

export class Effects {
  readonly #parts: EffectParts;
  /** Work stays here until its end is committed, since an alarm may ask for its report until then. */
  readonly #works = new Map<string, Work>();
  /** The arguments of the calls that have started and whose work has not. */
  readonly #queued = new Map<string, string>();
  #request: AbortController | null = null;

  constructor(parts: EffectParts) {
    this.#parts = parts;
  }

  /** `state` is the state after the whole record. */
  start({ type, data, sequence }: CommittedEvent, state: SessionState): void {
    switch (type) {
      case "output.message.started":
        this.#send(data, replyIdOf(data.turn_id, sequence), state);
        break;
      case "tool.started":
        this.#queued.set(data.tool_call.id, data.tool_call.arguments);
        this.#runReady(state);
        break;
      case "job.started": {
        const job = state.jobs[data.job_id];
        if (job?.owner === "user") this.#run(data.job_id, job, data.arguments, state);
        else this.#parts.progress.markDetached(data.job_id);
        break;
      }
      case "job.restarted": {
        const job = state.jobs[data.job_id];
        if (job !== undefined) this.#run(data.job_id, job, data.arguments, state);
        this.#parts.progress.markDetached(data.job_id);
        break;
      }
      case "turn.stopping":
        this.#request?.abort();
        for (const id of data.calls) this.#works.get(workOf(id))?.stop();
        break;
      case "turn.killing":
        for (const id of data.calls) this.#works.get(workOf(id))?.kill();
        break;
      case "job.stopping":
        this.#works.get(data.job_id)?.stop();
        break;
      case "job.killing":
        this.#works.get(data.job_id)?.kill();
        break;
      case "tool.completed":
        // The work may go on as a job: the call has detached, or a rewind has settled it a second time.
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
      if (call !== undefined && isAtWork(call)) this.#run(workOf(id), call, argumentsText, state);
    }
  }

  #send(
    data: CommittedEventOf<"output.message.started">["data"],
    messageId: string,
    state: SessionState,
  ): void {
    const { providers, budgetReader, views, reader, observe, onDelta } = this.#parts;
    if (state.request === null) throw new Error("a request was started, and the state holds none");
    const model = modelOf(state);
    const provider = providers.get(model);
    if (provider === undefined) throw new Error(`${model} is not among the session's models`);
    const { body, repliesSoFar, ...request } = views.prompt.request(data.running_jobs, model);
    const isMeasured = configOf(state).compaction !== undefined;
    const sent: Sent = {
      ...request,
      messageId,
      isMeasured,
      billOf: (usage) => budgetReader.billOf(model, usage),
    };
    this.#request = new AbortController();
    const attempt = {
      body,
      repliesSoFar,
      guards: state.request.retry.guards,
      signal: this.#request.signal,
      onDelta: (delta: Delta) => onDelta(delta, data.turn_id),
    };
    void provider.send(attempt).then((outcome) => observe(observeOutcome(outcome, sent, reader)));
  }

  #run(id: string, open: OpenCall | OpenJob, argumentsText: string, state: SessionState): void {
    const { reader, progress, place, artifacts, observe } = this.#parts;
    place.secrets.watchFilesNamedIn(argumentsText, place.cwd);
    const work: Work = new Work({
      tool: withCheckedArguments(reader.toolbox.get(open.name)),
      input: parseArguments(argumentsText),
      earlierAttempts: "attempts" in open ? open.attempts - 1 : 0,
      artifactPath: path.join(artifacts.folder, `${callOf(id)}.log`),
      artifactMaxBytes: artifacts.maxBytes,
      place: { ...place, callId: callOf(id), limits: limitsOf(configOf(state), open) },
      onChange: (change) => progress.post(id, change),
      onEnd: (ending) => {
        this.#parts.afterWork?.();
        observe(observeEnd(id, ending, work.report()));
      },
    });
    this.#works.set(id, work);
    progress.add(id, open.name, "owner" in open ? open.owner : "model", () => work.report());
    void work.run();
  }

  #forget(id: string): void {
    this.#works.delete(id);
    this.#parts.progress.remove(id);
  }

  reportOf(id: string, put: PutText): Report | undefined {
    const work = this.#works.get(id);
    return work && reportFrom(work.report(), put);
  }

  /** Ends everything at once, for a session that can record nothing more. */
  abandon(): void {
    this.#request?.abort();
    for (const [id, work] of this.#works) {
      work.kill();
      this.#forget(id);
    }
  }
}
