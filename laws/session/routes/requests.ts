// What a request carries, and what follows its reply or its failure.
import { countStep, promptShortfall, promptTokens } from "../../../model/common/usage.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { MAX_CORRECTIONS } from "../../../model/turn/answer.ts";
import { fallsBack } from "../../../model/turn/fallback.ts";
import { omitsPart } from "../../../model/turn/omission.ts";
import { judgeReply, type ReplyVerdict } from "../../../model/turn/reply.ts";
import { firstAttempt, type Retry, type RetryVerdict, retryStep } from "../../../model/turn/retry.ts";
import { same } from "../../law.ts";
import { settingsOf } from "../reading.ts";
import { currentModel, endsBy, eventOf, flag, has, leaves, listing, shows, slotAfter } from "./facts.ts";
import { type RecordOf, routeLaw } from "./form.ts";

export const request_tells_of_its_model_and_jobs = routeLaw({
  says: "a request goes to the run's current model, lists the open jobs, and notes them anew exactly when they have changed since the last note",
  on: {
    "output.message.started"(event, { before, config, now }) {
      const { data, next } = event;
      const { firstTokenMs, streamGapMs, quietMs } = config.rules;
      const retry = before.request?.retry ?? firstAttempt({ firstTokenMs, streamGapMs, quietMs });
      const jobs = listing(before);
      const marks = jobs.map(({ job_id, stopping }) => job_id + (stopping ? " stopping" : ""));
      const { notedJobs = [] } = before;
      const notes =
        config.requestRules && retry.attempt === 1 && !same(notedJobs?.toSorted(), marks.toSorted());
      const model = before.fallback ? currentModel(before) : undefined;
      return (
        shows(data, { attempt: retry.attempt, running_jobs: jobs, jobs_note: flag(notes), model }) &&
        shows(next, {
          request: { retry, sentAt: now, backoff: null },
          notedJobs: notes ? marks : undefined,
        }) &&
        slotAfter(event, before, "rounds") === before.rounds + (retry.attempt === 1 ? 1 : 0)
      );
    },
  },
});

export function verdictOnReply(before: SessionState, input: InputOf<"reply">): ReplyVerdict {
  const calls = input.parts.filter(({ type }) => type === "tool_call").length;
  // Under rules 3, calls ran whatever the finish.
  const finish = calls > 0 && !settingsOf(before).requestRules ? "stop" : input.finish;
  const facts = {
    calls,
    cutCalls: input.cutCalls ?? 0,
    blank: input.blank,
    callAsText: input.callAsText ?? false,
  };
  return judgeReply({ ...facts, finish }, before.reminders);
}

/** The provider's explanation or, for a refusal, the model's own words. */
export function explanationOf(before: SessionState, input: InputOf<"reply">) {
  const hasOwnWords = input.finish === "refusal" && !input.blank && settingsOf(before).requestRules;
  return (
    input.explanation ?? (hasOwnWords ? input.parts.find((part) => part.type === "text")?.text : undefined)
  );
}

export const reply_is_kept_whole = routeLaw({
  says: "a reply joins the conversation as it came, less only the calls that will not run, and each other call opens once",
  after: {
    reply(record) {
      const { before, input } = record;
      const { kind } = verdictOnReply(before, input);
      const calls = input.parts.filter((part) => part.type === "tool_call");
      const runs = kind === "calls" || kind === "cut_calls";
      const content = input.parts.flatMap((part): object[] => {
        if (part.type !== "tool_call") return [part];
        return runs ? [{ ...part, intent: undefined }] : [];
      });
      const opened = calls.map((it) => [
        it.id,
        { name: it.name, arguments: it.arguments, intent: it.intent, attempts: 0, startedAt: null },
      ]);
      const event = eventOf(record, "output.message.completed");
      return (
        shows(event?.data, {
          message: { id: input.id, role: "agent", content },
          model: currentModel(before),
          usage: input.usage,
          dropped_calls: runs || calls.length === 0 ? undefined : calls.length,
          duration_ms: input.now - (before.request?.sentAt ?? 0),
        }) && same(event?.next.calls, runs ? Object.fromEntries(opened) : undefined)
      );
    },
  },
});

function isAnswerTaken(record: RecordOf<"reply">, verdict: ReplyVerdict): boolean {
  const { before, input } = record;
  const { conformity } = input;
  const event = eventOf(record, "output.message.completed") as Event;
  if (verdict.kind !== "answer" || conformity?.conforms === false)
    return (["answer", "replyOwed", "waitingSince", "corrections"] as const).every((slot) =>
      leaves(event, before, slot),
    );
  const texts = input.parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const answer = conformity ? [conformity.json] : texts;
  return (
    shows(event.next, { answer, replyOwed: false, waitingSince: input.now }) &&
    !slotAfter(event, before, "corrections")
  );
}

export const only_a_sound_reply_is_an_answer = routeLaw({
  says: "a reply is the answer exactly if it is whole and meets the schema; otherwise the model is told what was wrong, a bounded number of times in a row",
  after: {
    reply(record) {
      const { before, input } = record;
      const verdict = verdictOnReply(before, input);
      const corrections = before.corrections ?? 0;
      const problems =
        verdict.kind === "answer" && input.conformity?.conforms === false && input.conformity.problems;
      const reason = "reason" in verdict ? verdict.reason : undefined;
      const [reminder, correction] = [eventOf(record, "input.reminder"), eventOf(record, "input.correction")];
      const isDefective = reason !== undefined || verdict.kind === "cut_calls";
      const reminders = record.events.reduce((count, { next }) => next.reminders ?? count, before.reminders);
      const goesOn = before.phase !== "stopping";
      return (
        isAnswerTaken(record, verdict) &&
        same(reminder?.data, reason && { reason, detail: explanationOf(before, input) }) &&
        (problems
          ? shows(correction?.data, { problems }) && correction?.next.corrections === corrections + 1
          : !correction) &&
        reminders === (isDefective ? before.reminders + 1 : problems ? before.reminders : 0) &&
        endsBy(record, "reply") === (goesOn && verdict.kind === "fail") &&
        endsBy(record, "answer") === (goesOn && Boolean(problems) && corrections >= MAX_CORRECTIONS)
      );
    },
  },
});

export const cut_prompt_is_warned_of_once = routeLaw({
  says: "a run is warned, once, when the provider counts far fewer tokens than were sent or its count stops growing",
  after: {
    reply(record) {
      const { before, input } = record;
      const tokens = promptTokens(input.usage);
      const tracks = settingsOf(before).requestRules !== undefined;
      const mark = before.counted ?? null;
      const count = tracks ? countStep(mark, { bytes: input.promptBytes, tokens }) : { mark, isStuck: false };
      const kind = promptShortfall(input.promptBytes, input.usage)
        ? "prompt_shortfall"
        : count.isStuck && "count_stuck";
      const warning = eventOf(record, "provider.warning");
      const counted = eventOf(record, "output.message.completed")?.next.counted;
      if (!same(counted, count.mark === mark ? undefined : count.mark)) return false;
      if (!kind || before.warnedOfShortfall) return warning === undefined;
      const numbers = { estimated_tokens: Math.floor(input.promptBytes / 4), reported_tokens: tokens };
      return shows(warning?.data, { kind, ...numbers }) && warning?.next.warnedOfShortfall === true;
    },
  },
});

export function verdictOnFailure(before: SessionState, { failure, now }: InputOf<"failure">): RetryVerdict {
  const { rules, requestRules } = settingsOf(before);
  // Under rules 3, the silence before the first failure counted against the deadline.
  const silentMs = requestRules ? 0 : failure.silentMs;
  return retryStep(rules.retryDeadlineMs, before.request?.retry as Retry, { ...failure, silentMs }, now);
}

const REMEDIES = ["context.overflowed", "context.omitted", "provider.retrying", "provider.fallback"] as const;

function remedyFor({ before, input }: RecordOf<"failure">): (typeof REMEDIES)[number] | "give_up" | null {
  const { compaction, fallbacks = [] } = settingsOf(before);
  const { kind } = input.failure;
  if (before.phase === "stopping") return null;
  if (kind === "overflow" && compaction) return "context.overflowed";
  if (input.blame && omitsPart(kind, input.blame, before.omitted ?? [])) return "context.omitted";
  if (verdictOnFailure(before, input).kind === "retry") return "provider.retrying";
  return fallsBack(kind, before.fallback ?? 0, fallbacks.length) ? "provider.fallback" : "give_up";
}

export const failure_gets_the_first_remedy_that_fits = routeLaw({
  says: "a failed request is compacted, sent without the blamed part, retried or handed to the next model, in that order and at no cost in rounds, before the turn fails",
  on: {
    "provider.retrying"({ data, next }, { input, now, record }) {
      const verdict = input.type === "failure" ? verdictOnFailure(record.before, input) : undefined;
      if (verdict?.kind !== "retry") return false;
      const request = {
        retry: verdict.state,
        sentAt: null,
        backoff: { since: now, budgetMs: verdict.waitMs },
      };
      return (
        shows(data, { attempt: verdict.state.attempt, wait_ms: verdict.waitMs }) &&
        same(next.request, request)
      );
    },
    "provider.fallback"({ data, next }, { before }) {
      const fallback = (before.fallback ?? 0) + 1;
      const models = { from: currentModel(before), to: currentModel({ ...before, fallback }) };
      return shows(data, models) && shows(next, { fallback, rounds: before.rounds - 1 });
    },
    "context.omitted": ({ data, next }, { before }) =>
      shows(next, { omitted: [...(before.omitted ?? []), data.part], rounds: before.rounds - 1 }),
    "output.message.completed": ({ next }, { before }) =>
      same(next.omitted, before.omitted?.length ? [] : undefined),
  },
  after: {
    failure(record) {
      const remedy = remedyFor(record);
      return (
        has(record, "output.message.discarded") &&
        REMEDIES.every((type) => has(record, type) === (type === remedy)) &&
        endsBy(record, "retry") === (remedy === "give_up")
      );
    },
  },
});
