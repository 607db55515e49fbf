// Routes a model request and its reply through the reply, answer and usage rules.

import { noteIsDue } from "../../calls/jobs-note.ts";
import { countStep, promptShortfall, promptTokens } from "../../common/usage.ts";
import { judgeAnswer, MAX_CORRECTIONS } from "../../turn/answer.ts";
import { judgeReply, type ReplyFacts } from "../../turn/reply.ts";
import { firstAttempt, type Retry } from "../../turn/retry.ts";
import type { Decision } from "../decision.ts";
import { deliveryOf, modelOf, resetSlots, summariesOf } from "../lookup.ts";
import type { TextRef } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next, OpenCall } from "../schema/state.ts";
import { checkBudgets, payBill } from "./budgets.ts";
import { endEarly } from "./turn-end.ts";

function send(decision: Decision, retry: Retry, delivered: number[], next: Next): void {
  const jobs = summariesOf(decision.state);
  const marks = jobs.map(({ job_id, stopping }) => (stopping ? `${job_id} stopping` : job_id));
  const { notedJobs = [] } = decision.state;
  const notes =
    decision.config.requestRules !== undefined && retry.attempt === 1 && noteIsDue(notedJobs, marks);
  decision.emit({
    type: "output.message.started",
    rule: retry.attempt === 1 ? "next-move" : "retry",
    data: {
      turn_id: decision.turnId,
      attempt: retry.attempt,
      delivered,
      running_jobs: jobs,
      ...(notes && { jobs_note: true }),
      ...(!!decision.state.fallback && { model: modelOf(decision.state) }),
    },
    next: {
      phase: decision.phaseAfter("GENERATE"),
      request: { retry, sentAt: decision.now, backoff: null },
      ...(notes && { notedJobs: marks }),
      ...next,
    },
  });
}

export function startRound(decision: Decision): void {
  const { state } = decision;
  const { firstTokenMs, streamGapMs, quietMs } = decision.config.rules;
  const { delivered, next } = deliveryOf(state);
  send(decision, firstAttempt({ firstTokenMs, streamGapMs, quietMs }), delivered, {
    ...next,
    rounds: state.rounds + 1,
  });
}

/** Another attempt delivers no messages, so that the conversation it sends is the same. */
export function sendAgain(decision: Decision, retry: Retry): void {
  const ending = checkBudgets(decision, modelOf(decision.state));
  if (ending === null) send(decision, retry, [], {});
  else endEarly(decision, ending);
}

export function requestInFlight(decision: Decision): { retry: Retry; sentAt: number } {
  const { request } = decision.state;
  if (request === null || request.sentAt === null) throw new Error("no request is in flight");
  return { retry: request.retry, sentAt: request.sentAt };
}

function warnOfCutPrompt(decision: Decision, input: InputOf<"reply">, isStuck: boolean): void {
  const isShort = promptShortfall(input.promptBytes, input.usage) !== null;
  if ((!isShort && !isStuck) || decision.state.warnedOfShortfall) return;
  decision.emit({
    type: "provider.warning",
    rule: "usage",
    data: {
      turn_id: decision.turnId,
      kind: isShort ? "prompt_shortfall" : "count_stuck",
      estimated_tokens: Math.floor(input.promptBytes / 4),
      reported_tokens: promptTokens(input.usage),
    },
    next: { warnedOfShortfall: true },
  });
}

function trackPromptCount(
  { state, config }: Decision,
  input: InputOf<"reply">,
): { next: Next; isStuck: boolean } {
  if (config.requestRules === undefined) return { next: {}, isStuck: false };
  const { counted = null } = state;
  const { mark, isStuck } = countStep(counted, {
    bytes: input.promptBytes,
    tokens: promptTokens(input.usage),
  });
  return { next: mark === counted ? {} : { counted: mark }, isStuck };
}

function factsOf({ config }: Decision, input: InputOf<"reply">): ReplyFacts {
  const { blank, cutCalls = 0, callAsText = false } = input;
  const calls = input.parts.filter((part) => part.type === "tool_call").length;
  // A config without `requestRules` is from rules 3, under which calls ran whatever the finish reason.
  const finish = calls > 0 && config.requestRules === undefined ? "stop" : input.finish;
  return { calls, cutCalls, blank, callAsText, finish };
}

/** The correction also goes with a failure, so that a resumed turn knows what was wrong. */
function correctAnswer(decision: Decision, problems: TextRef, isLast: boolean): void {
  const { corrections = 0 } = decision.state;
  decision.emit({
    type: "input.correction",
    rule: "answer",
    data: { problems },
    next: { corrections: corrections + 1, mail: { [decision.nextSequence]: { kind: "reminder" } } },
  });
  if (isLast && decision.state.phase === "ready") {
    const why = { reason: "output_schema", bound: MAX_CORRECTIONS, detail: problems } as const;
    endEarly(decision, { rule: "answer", outcome: "failed", why });
  }
}

export function takeReply(decision: Decision, input: InputOf<"reply">): void {
  const { sentAt } = requestInFlight(decision);
  const { iterations, reminders, corrections = 0 } = decision.state;
  const { conformity } = input;
  const verdict = judgeReply(factsOf(decision, input), reminders);
  const opensBatch = verdict.kind === "calls" || verdict.kind === "cut_calls";
  // A call that gets no result must stay out of the conversation.
  const parts = opensBatch ? input.parts : input.parts.filter((part) => part.type !== "tool_call");
  const dropped = input.parts.length - parts.length;
  const calls: Record<string, OpenCall> = {};
  const content = parts.map((part) => {
    if (part.type !== "tool_call") return part;
    const { intent, ...call } = part;
    calls[call.id] = { name: call.name, arguments: call.arguments, intent, attempts: 0, startedAt: null };
    return call;
  });
  const texts = content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const count = trackPromptCount(decision, input);
  const answer = verdict.kind === "answer" ? judgeAnswer(conformity?.conforms ?? true, corrections) : null;

  decision.emit({
    type: "output.message.completed",
    rule: "reply",
    data: {
      turn_id: decision.turnId,
      message: { id: input.id, role: "agent", content },
      model: modelOf(decision.state),
      finish: input.finish,
      ...(dropped > 0 && { dropped_calls: dropped }),
      usage: input.usage,
      request: input.request,
      duration_ms: decision.now - sentAt,
    },
    next: {
      phase: decision.phaseAfter(opensBatch ? "CALLS" : "REPLY"),
      request: null,
      iterations: iterations + 1,
      ...decision.charge(input.usage),
      ...(decision.config.compaction && {
        contextTokens: Math.max(promptTokens(input.usage), input.contextTokens ?? 0),
      }),
      ...count.next,
      ...(!!decision.state.omitted?.length && { omitted: [] }),
      ...(opensBatch && { calls, reminders: verdict.kind === "calls" ? 0 : reminders + 1 }),
      ...(answer === "accept" && {
        ...resetSlots(decision.state, ["corrections"]),
        answer: conformity?.conforms ? [conformity.json] : texts,
        replyOwed: false,
        reminders: 0,
        waitingSince: decision.now,
      }),
    },
  });
  payBill(decision, input.bill);
  warnOfCutPrompt(decision, input, count.isStuck);
  if (answer !== null && conformity?.conforms === false) {
    correctAnswer(decision, conformity.problems, answer === "fail");
  }

  // If the provider does not explain a refusal, the model's own text does.
  const ownWords =
    input.finish === "refusal" && decision.config.requestRules && !input.blank ? texts[0] : undefined;
  const detail = input.explanation ?? ownWords;
  // The reminder also goes with a failure, so that a resumed turn does not end on the model's own words.
  if (verdict.kind === "remind" || verdict.kind === "fail") {
    decision.emit({
      type: "input.reminder",
      rule: "reply",
      data: { reason: verdict.reason, ...(detail && { detail }) },
      next: { reminders: reminders + 1, mail: { [decision.nextSequence]: { kind: "reminder" } } },
    });
  }
  if (verdict.kind === "fail" && decision.state.phase === "ready") {
    endEarly(decision, {
      rule: "reply",
      outcome: "failed",
      why: { reason: verdict.reason, ...(detail && { detail }) },
    });
  }
}
