// Requests to a model: the turn's own, and the measuring and summarising that keep them within the window.

import { configOf, modelOf } from "../../../model/session/lookup.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { Guards } from "../../../model/turn/stream-guard.ts";
import { CANCELLED } from "../../adapters/providers/failures.ts";
import { afterAtLeast, type Clock } from "../../base/clock.ts";
import { replyIdOf } from "../../base/ids.ts";
import type { Feature, LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { Provider, StreamDelta } from "../../core/provider.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import type { PromptBuilder } from "../../views/prompt/prompt.ts";
import { summaryRequest } from "../../views/prompt/summary-request.ts";
import type { BudgetReader } from "../budgets/reader.ts";
import type { ReplyContext } from "../calls/observations.ts";
import { TaskRunner } from "../calls/task-runner.ts";
import { observeOutcome, observeSummary, type SentRequest } from "./observations.ts";

interface RequestDeps extends LoopInputs {
  providers: ReadonlyMap<string, Provider>;
  budgetReader: Pick<BudgetReader, "billOf">;
  views: { prompt: PromptBuilder };
  replyContext: ReplyContext;
  clock: Clock;
  onDelta(delta: StreamDelta, turnId: string): void;
}

async function send(
  { providers, budgetReader, views, replyContext, onDelta }: RequestDeps,
  { data, sequence }: CommittedEventOf<"output.message.started">,
  state: SessionState,
  signal: AbortSignal,
): Promise<Observation> {
  if (state.request === null) throw new Error("a request was started, and the state holds none");
  const model = modelOf(state);
  const provider = providers.get(model);
  if (provider === undefined) throw new Error(`${model} is not among the session's models`);
  const { body, repliesSoFar, ...request } = views.prompt.request(data.running_jobs, model);
  const sent: SentRequest = {
    ...request,
    messageId: replyIdOf(data.turn_id, sequence),
    isMeasured: configOf(state).compaction !== undefined,
    billOf: (usage) => budgetReader.billOf(model, usage),
  };
  const outcome = await provider.send({
    body,
    repliesSoFar,
    guards: state.request.retry.guards,
    signal,
    onDelta: (delta) => onDelta(delta, data.turn_id),
  });
  return observeOutcome(outcome, sent, replyContext);
}

async function summarize(
  { providers, views, budgetReader, clock }: RequestDeps,
  data: CommittedEventOf<"context.summarizing">["data"],
  guards: Guards,
  signal: AbortSignal,
): Promise<Observation> {
  const provider = providers.get(data.model);
  if (provider === undefined) throw new Error(`${data.model} is not among the session's summarisers`);
  if (data.wait_ms > 0) {
    await new Promise<void>((resolve) => {
      const cancel = afterAtLeast(clock, data.wait_ms, resolve);
      signal.addEventListener("abort", () => resolve(cancel()));
    });
  }
  const request = summaryRequest(data, views.prompt.summaryInput);
  const attempt = { body: request.body, repliesSoFar: 0, guards, signal, onDelta: () => {} };
  const outcome = signal.aborted ? CANCELLED : await provider.send(attempt);
  return observeSummary(outcome, request, (usage) => budgetReader.billOf(data.model, usage));
}

export function requestsFeature(deps: RequestDeps): Feature {
  const tasks = new TaskRunner(deps);
  return {
    onEvent(event, state) {
      tasks.onEvent(event);
      if (event.type === "output.message.started") tasks.run(({ stop }) => send(deps, event, state, stop));
      if (event.type === "context.measuring")
        tasks.run(async () => () => ({ type: "outline", ...deps.views.prompt.measure(event.data) }));
      if (event.type === "context.summarizing")
        tasks.run(({ stop }) => summarize(deps, event.data, configOf(state).rules, stop));
    },
    abandon() {
      tasks.kill();
      for (const provider of deps.providers.values()) provider.close();
    },
  };
}
