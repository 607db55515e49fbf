import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { judgeReply, ReplyFacts } from "../../model/turn/reply.ts";
import { invariant, law, machine, same } from "../law.ts";

const anyReply = { reply: ReplyFacts, reminders: Count };

export const whole_calls_run = law({
  says: "a reply leads to calls exactly when it has a whole one, unless it ended as a refusal or the server could not parse it",
  restates: true,
  forAll: anyReply,
  holds: ({ reply, reminders }) =>
    (judgeReply(reply, reminders).kind === "calls") ===
    (reply.calls > reply.cutCalls && reply.finish !== "refusal" && reply.finish !== "bad_call"),
});

export const only_whole_text_answers = law({
  says: "a reply is an answer exactly when it has text, holds no call in any form, and is known to have ended by itself",
  restates: true,
  forAll: anyReply,
  holds: ({ reply, reminders }) =>
    (judgeReply(reply, reminders).kind === "answer") ===
    (reply.calls === 0 && !reply.blank && !reply.callAsText && reply.finish === "stop"),
});

export const reminders_are_bounded = law({
  says: "a reply that neither answers nor has a call to run gets another chance, twice in a row, and then fails the turn",
  restates: true,
  forAll: anyReply,
  given: ({ reply }) => reply.finish !== "refusal",
  holds: ({ reply, reminders }) => {
    const { kind } = judgeReply(reply, reminders);
    if (kind === "calls" || kind === "answer") return true;
    return reminders >= 2 ? kind === "fail" : kind === "remind" || kind === "cut_calls";
  },
});

export const reminder_names_the_fault = law({
  says: "the model is told what was wrong with its reply: in the results of its calls if those were cut, or else in a reminder",
  restates: true,
  forAll: anyReply,
  holds: ({ reply, reminders }) => {
    const verdict = judgeReply(reply, reminders);
    const hasCutCalls = reply.calls > 0 && reply.finish !== "bad_call";
    if (verdict.kind === "calls" || verdict.kind === "answer") return true;
    if (verdict.kind === "cut_calls") return hasCutCalls;
    if (verdict.reason === "refusal") return reply.finish === "refusal";
    if (hasCutCalls) return verdict.kind === "fail" && verdict.reason === "cut_reply";
    if (verdict.reason === "cut_reply") return reply.finish === "length";
    if (verdict.reason === "unfinished_reply") return reply.finish === "unknown";
    if (verdict.reason === "blank_reply") return reply.finish === "stop" && reply.blank;
    return reply.finish === "bad_call" || (reply.finish === "stop" && reply.callAsText);
  },
});

export const refusal_is_final = law({
  says: "a refusal fails the turn: none of its calls runs, and it is not argued with",
  restates: true,
  forAll: anyReply,
  given: ({ reply }) => reply.finish === "refusal",
  holds: ({ reply, reminders }) => same(judgeReply(reply, reminders), { kind: "fail", reason: "refusal" }),
});

/** Replies in a row that neither answer nor have a call to run. */
const replies = machine({
  setting: z.null(),
  state: z.strictObject({ wasted: Count, hasFailed: z.boolean() }),
  event: ReplyFacts,
  initial: () => ({ wasted: 0, hasFailed: false }),
  step: (_, { wasted }, reply) => {
    const { kind } = judgeReply(reply, wasted);
    return {
      state: { wasted: kind === "calls" || kind === "answer" ? 0 : wasted + 1, hasFailed: kind === "fail" },
    };
  },
});

export const useless_replies_end_the_turn = invariant(replies, {
  says: "whatever a model sends, a turn pays for at most three useless replies in a row",
  given: ({ state }) => !state.hasFailed,
  holds: ({ state: { wasted, hasFailed } }) => wasted < 3 || (wasted === 3 && hasFailed),
});
