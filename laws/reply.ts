import { Count } from "../model/count.ts";
import { judgeReply, ReplyFacts } from "../model/reply.ts";
import { law, same } from "./law.ts";

export const calls_run_whatever_the_finish = law({
  says: "a reply leads to calls exactly when it has some, whatever reason the provider gives for its end",
  forAll: { reply: ReplyFacts, reminders: Count },
  holds: ({ reply, reminders }) => (judgeReply(reply, reminders).kind === "calls") === reply.calls >= 1,
});

export const only_whole_text_answers = law({
  says: "a reply is an answer exactly when it has text, no call, and ended by itself",
  forAll: { reply: ReplyFacts, reminders: Count },
  holds: ({ reply, reminders }) =>
    (judgeReply(reply, reminders).kind === "answer") ===
    (reply.calls === 0 && !reply.blank && reply.finish === "stop"),
});

export const reminders_are_bounded = law({
  says: "a blank or cut reply gets a reminder that names the fault, twice in a row, and then fails the turn",
  forAll: { reply: ReplyFacts, reminders: Count },
  given: ({ reply }) =>
    reply.calls === 0 && (reply.finish === "length" || (reply.finish === "stop" && reply.blank)),
  holds: ({ reply, reminders }) =>
    same<unknown>(judgeReply(reply, reminders), {
      kind: reminders >= 2 ? "fail" : "remind",
      reason: reply.finish === "stop" ? "blank_reply" : "cut_reply",
    }),
});

export const refusal_is_final = law({
  says: "a refusal fails the turn, and is not argued with",
  forAll: { reply: ReplyFacts, reminders: Count },
  given: ({ reply }) => reply.calls === 0 && reply.finish === "refusal",
  holds: ({ reply, reminders }) => same(judgeReply(reply, reminders), { kind: "fail", reason: "refusal" }),
});
