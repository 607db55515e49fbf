// What a checkpoint can find.
import { runningWriters } from "../../../model/session/routes/checkpoints.ts";
import type { CheckpointFacts, Taken } from "../../../model/session/schema/checkpoints.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { type Choice, fixedId, type MoveKind, TEXT } from "./state.ts";
import { TASK_MOVES } from "./task-moves.ts";
import { USER_MOVES } from "./user-moves.ts";
import { WORK_MOVES } from "./work-moves.ts";

const OTHER_DIGEST = "1".repeat(64);
export const EDIT: Taken["changes"] = [{ path: TEXT, change: "modified" }];

/** The tree has two versions, and a change goes from one to the other. */
export function found({ checkpoint }: SessionState, more: Partial<Taken> = {}): Taken {
  const from = checkpoint?.digest ?? null;
  const hasChanged = from !== null && (more.changes !== undefined || more.folders !== undefined);
  const digest =
    hasChanged && from !== OTHER_DIGEST ? OTHER_DIGEST : hasChanged ? TEXT.$text : (from ?? TEXT.$text);
  return { digest, files: 1, from, changes: [], ...more };
}

/** Otherwise the list of what awaits a checkpoint could grow without end. */
const missesNothing = ({ checkpoint }: SessionState): boolean => !checkpoint?.missed.length;

export function bringing(
  says: string,
  move: MoveKind,
  factsIn: (session: SessionState) => CheckpointFacts[],
): MoveKind {
  return {
    says,
    choices: (state, world) =>
      move.choices(state, world).flatMap((choice) =>
        factsIn(state.session).map((checkpoint) => {
          const tree = choice.type === "tree" && "digest" in checkpoint && choice.reading;
          return {
            ...choice,
            checkpoint,
            ...(tree && { reading: { ...tree, digest: checkpoint.digest } }),
          } as Choice;
        }),
      ),
  };
}

const edited = (session: SessionState) => [found(session, { changes: EDIT })];
const failed = (session: SessionState) => (missesNothing(session) ? [{ error: TEXT }] : []);
const alone: MoveKind = { says: "", choices: () => [{ type: "checkpoint", checkpoint: { error: TEXT } }] };

export const CHECKPOINT_MOVES = {
  tree_kept: bringing("A checkpoint finds the tree unchanged", TASK_MOVES.tree_same, (session) => [
    found(session),
  ]),
  tree_not_kept: bringing("The checkpoint that the turn waits for fails", TASK_MOVES.tree_partial, failed),
  work_edits: bringing("The work returns, having changed a file", WORK_MOVES.work_returns, edited),
  work_not_kept: bringing("The work returns, and its checkpoint fails", WORK_MOVES.work_returns, failed),
  child_edits: bringing(
    "A subagent answers, having changed a file",
    WORK_MOVES.child_answers_closing_parent,
    edited,
  ),
  change_found: bringing("A checkpoint finds a changed file", alone, edited),
  change_before_tests: bringing(
    "The checkpoint that the tests wait for finds a changed file",
    alone,
    (session) => [found(session, { changes: EDIT, beforeTests: true })],
  ),
  odd_change_found: bringing(
    "A checkpoint finds changes that it cannot put down to one call",
    alone,
    (session) => [
      found(session, { changes: EDIT, idle: runningWriters(session), unlisted: 1, unkept: 1 }),
      found(session, { folders: 1, others: [fixedId("call", 1)], background: true }),
    ],
  ),
  crash_before_checkpoint: {
    says: "The engine crashes",
    choices: (state, world) => (missesNothing(state.session) ? USER_MOVES.crash.choices(state, world) : []),
  },
} satisfies Record<string, MoveKind>;
