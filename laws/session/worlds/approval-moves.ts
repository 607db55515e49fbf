// What a person and a subagent can do about a question.
import { ownQuestions } from "../../../model/session/approval-lookup.ts";
import type { Question, SubagentQuestions } from "../../../model/session/schema/approvals.ts";
import type { Intent } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import { subagentJobs } from "../../../model/session/subagent-lookup.ts";
import { callingAny, RUN } from "./provider-moves.ts";
import { type Choice, fixedId, type MoveKind, TEXT } from "./state.ts";

const ASKED: Intent = { ...RUN, facts: { yes: ["m0"] } };

function answering(says: string, changes: (question: Question) => Partial<InputOf<"approval">>[]): MoveKind {
  return {
    says,
    choices: ({ session }) =>
      ownQuestions(session).flatMap((question) =>
        changes(question).map(
          (change): Choice => ({
            type: "approval",
            id: question.id,
            arguments: TEXT.$text,
            waitedMs: 0,
            answer: null,
            ...change,
          }),
        ),
      ),
  };
}

const YES = { approved: true, by: TEXT, reason: null };

const SUBAGENT_QUESTION: Question = {
  id: fixedId("approval", 1),
  law: "asks",
  says: TEXT,
  tool_call: { id: fixedId("call", 1), name: "bash", arguments: TEXT },
};

/** Each subagent's questions go from none to one, to one for which it is suspended, and back to none. */
function asking(
  says: string,
  next: (now: SubagentQuestions | undefined) => SubagentQuestions | false,
): MoveKind {
  return {
    says,
    choices: ({ session }) =>
      subagentJobs(session).flatMap(({ id, child }): Choice[] => {
        const after = next(child.asking);
        return after ? [{ type: "subagent_questions", work: id, ...after }] : [];
      }),
  };
}

export const APPROVAL_MOVES = {
  call_asked: callingAny("The model makes a call about which a policy asks", () => [[["bash", ASKED]]]),
  call_asked_reads: callingAny(
    "The model asks for a read and a write after one about which a policy asks",
    () => [
      [
        ["read_file", ASKED],
        ["read_file", RUN],
        ["write_file", RUN],
      ],
    ],
  ),
  approve: answering("A person approves", () => [{ answer: YES }]),
  deny_question: answering("A person says no", () => [
    { answer: { approved: false, by: TEXT, reason: TEXT } },
  ]),
  question_expires: answering("A question's time runs out", () => [{ waitedMs: Number.MAX_SAFE_INTEGER }]),
  answer_astray: answering(
    "No answer has come yet, or a yes comes too late, or is about another question or other arguments",
    () => [
      {},
      { answer: YES, waitedMs: Number.MAX_SAFE_INTEGER },
      { answer: YES, arguments: "1".repeat(64) },
      { answer: YES, id: SUBAGENT_QUESTION.id },
    ],
  ),
  open_imported: {
    says: "The session is exported, and opened in another store",
    choices: () => [{ type: "open", rerunsJobs: true, hasForeignApprovals: true }],
  },
  child_asks: asking(
    "A subagent has a question, or is suspended for it",
    (now) => !now?.suspended && { approvals: [SUBAGENT_QUESTION], suspended: now !== undefined },
  ),
  child_is_answered: asking(
    "A subagent's question ends",
    (now) => now !== undefined && { approvals: [], suspended: false },
  ),
} satisfies Record<string, MoveKind>;
