import type { Wait } from "../../model/calls/wait.ts";
import { MAX_COUNT, Millis } from "../../model/common/count.ts";
import { Abandoned, answerIsComplete, nextMove, TurnFacts } from "../../model/turn/next-move.ts";
import { law } from "../law.ts";

const isSpent = (wait: Wait | null, now: number): boolean =>
  wait !== null && (now - wait.since >= wait.budgetMs || now === MAX_COUNT);

export const request_only_within_limits = law({
  says: "the model is asked exactly when it has something to answer, a round left and time left",
  restates: true,
  forAll: { turn: TurnFacts },
  holds: ({ turn }) =>
    (nextMove(turn) === "generate") ===
    (turn.unanswered && turn.rounds < turn.maxRounds && !isSpent(turn.runTime, turn.now)),
});

export const answer_only_when_nothing_is_owed = law({
  says: "a turn is answered exactly when the model has replied to everything and no job is still worth waiting for",
  restates: true,
  forAll: { turn: TurnFacts },
  holds: ({ turn }) =>
    (nextMove(turn) === "answer") ===
    (!turn.unanswered && (turn.jobs === 0 || isSpent(turn.jobWait, turn.now))),
});

export const turn_waits_only_for_jobs = law({
  says: "a turn waits only for running jobs, with nothing to answer, and inside both of its deadlines",
  restates: true,
  forAll: { turn: TurnFacts },
  holds: ({ turn }) =>
    (nextMove(turn) === "wait") ===
    (!turn.unanswered &&
      turn.jobs > 0 &&
      !isSpent(turn.jobWait, turn.now) &&
      !isSpent(turn.runTime, turn.now)),
});

export const limit_names_its_bound = law({
  says: "a turn that stops short names a limit that it has really reached",
  restates: true,
  forAll: { turn: TurnFacts },
  given: ({ turn }) => !["generate", "answer", "wait"].includes(nextMove(turn)),
  holds: ({ turn }) =>
    isSpent(turn.runTime, turn.now)
      ? nextMove(turn) === "timeout"
      : nextMove(turn) === "max_rounds" && turn.rounds >= turn.maxRounds,
});

export const giving_up_on_a_subagent_is_no_success = law({
  says: "an answer is a success exactly when no subagent was given up on, however many commands were left running",
  restates: true,
  forAll: { abandoned: Abandoned },
  holds: ({ abandoned }) => answerIsComplete(abandoned) !== abandoned.subagents > 0,
});

export const turn_past_its_limits_ends = law({
  says: "once the wait for jobs is over, a turn that is out of rounds or time ends, whatever jobs still run",
  forAll: { turn: TurnFacts, later: Millis },
  given: ({ turn, later }) =>
    later >= turn.now &&
    isSpent(turn.jobWait, turn.now) &&
    (turn.rounds >= turn.maxRounds || isSpent(turn.runTime, turn.now)),
  holds: ({ turn, later }) => !["generate", "wait"].includes(nextMove({ ...turn, now: later })),
});
