// Takes a world's moves through the real `decide` and `evolve`.

import { decide } from "../../../model/session/decide.ts";
import { NEW_SESSION } from "../../../model/session/evolve.ts";
import { recordingCode } from "../../../model/session/policy-past.ts";
import { rewindTargetAt, trackJobEnds } from "../../../model/session/rewind-target.ts";
import type { Funds } from "../../../model/session/schema/budgets.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { UserAnswers } from "../../../model/session/schema/policies.ts";
import { type FoldedRecord, fold } from "../follow.ts";
import { APPROVAL_MOVES } from "./approval-moves.ts";
import { CHECKPOINT_MOVES } from "./checkpoint-moves.ts";
import { POLICY_EFFECT_MOVES } from "./policy-effects.ts";
import { POLICY_MOVES, withFacts } from "./policy-moves.ts";
import { PROVIDER_MOVES } from "./provider-moves.ts";
import {
  type Choice,
  IDS_IN_A_MOVE,
  type MoveKind,
  nextAlarm,
  type World,
  type WorldState,
} from "./state.ts";
import { TASK_MOVES } from "./task-moves.ts";
import { UNDO_MOVES } from "./undo.ts";
import { setupOf, USER_MOVES } from "./user-moves.ts";
import { WORK_MOVES } from "./work-moves.ts";

const KINDS = {
  ...PROVIDER_MOVES,
  ...WORK_MOVES,
  ...TASK_MOVES,
  ...USER_MOVES,
  ...CHECKPOINT_MOVES,
  ...UNDO_MOVES,
  ...APPROVAL_MOVES,
  ...POLICY_MOVES,
  ...POLICY_EFFECT_MOVES,
};
export type Move = keyof typeof KINDS;
export const MOVES: Record<Move, MoveKind> = KINDS;

export interface Step {
  move: Move | "create";
  /** Null for a move that the session does not see. */
  record: FoldedRecord | null;
  state: WorldState;
  /** Why the step could not be taken, such as what the rules threw. */
  error?: string;
}

function debited(funds: Funds, { type, data }: Event): Funds {
  if (type !== "budget.debited") return funds;
  const budgets = funds.budgets.map((budget) => ({
    ...budget,
    spent: data.entries.reduce((sum, it) => sum + (it.budget_id === budget.id ? it.amount : 0), budget.spent),
  }));
  return { ...funds, budgets };
}

function childrenAfter(children: readonly string[], { type, data }: Event): readonly string[] {
  if (type === "child.spawned") return [...children, data.child_id];
  return type === "session.forked" ? [] : children;
}

function take(world: World, state: WorldState, move: Step["move"], choice: Choice): Step {
  if (choice.type === "unseen") return { move, record: null, state: { ...state, ...choice.change } };
  const input = withFacts(world, { now: state.now, ...choice } as Input);
  if (state.funds) input.funds = state.funds;
  if (world.spending) input.spending = world.spending;
  try {
    const { code, isReplayed } = world.policies ?? {};
    if (code && isReplayed) {
      const answers: UserAnswers = [];
      decide(state.session, input, recordingCode(code, answers));
      input.userAnswers = answers;
    }
    const events = decide(state.session, input, isReplayed ? undefined : code);
    const record = fold(state.session, input, events);
    // The loop journals nothing of an input that decides nothing.
    if (events.length === 0) return { move, record, state };
    const usesTarget = world.targets !== undefined && (input.type === "rewind" || input.type === "fork");
    const after: WorldState = {
      session: record.after,
      now: input.now,
      openingLeft: state.openingLeft,
      isAtTarget: false,
      serial: state.serial + IDS_IN_A_MOVE,
      funds: state.funds && events.reduce(debited, state.funds),
      target: usesTarget ? undefined : state.target && events.reduce(trackJobEnds, state.target),
      children: events.reduce(childrenAfter, state.children),
    };
    return { move, record, state: after };
  } catch (error) {
    const message = `the rules throw: ${error instanceof Error ? error.message : error}`;
    return { move, record: fold(state.session, input, []), state, error: message };
  }
}

function withTarget(step: Step, index: number): Step {
  if (step.record === null) return step;
  const { before, events } = step.record;
  const target = rewindTargetAt(before, events, before.sequence + index + 1);
  return { ...step, state: { ...step.state, target, isAtTarget: true } };
}

function stepsOf(world: World<Move>, state: WorldState, moves: readonly Move[]): Step[] {
  const steps: Step[] = [];
  const isAlarmDue = nextAlarm(state.session) <= state.now;
  for (const move of moves) {
    for (const choice of MOVES[move].choices(state, world)) {
      // As in the loop, only a crash gets ahead of a due alarm.
      if (isAlarmDue && choice.type !== "clock" && choice.type !== "open") continue;
      const step = take(world, state, move, choice);
      steps.push(step);
      if (state.target === undefined && world.targets?.includes(move))
        steps.push(...(step.record?.events ?? []).map((_, index) => withTarget(step, index)));
    }
  }
  return steps;
}

const NO_BOUNDS = { jobs: Infinity, messages: Infinity, subagents: Infinity, nestedCalls: Infinity };

/** The first way in which a move can go, whatever the world's bounds. */
export function firstStep(world: World<Move>, state: WorldState, move: Move): Step | undefined {
  return stepsOf({ ...world, bounds: NO_BOUNDS }, state, [move])[0];
}

function openingStep(world: World<Move>, state: WorldState): Step {
  const { opening = [], firstMessage: message = null } = world;
  const move = opening[opening.length - state.openingLeft];
  const from = { ...state, openingLeft: state.openingLeft - 1 };
  if (move === undefined)
    return take(world, from, "create", { type: "create", name: null, ...setupOf(world.config), message });
  const step = firstStep(world, from, move);
  if (step === undefined) return { move, record: null, state, error: `${move} cannot happen in the opening` };
  return move === world.target ? withTarget(step, 0) : step;
}

/** Every way in which the world can move on, always in the same order. */
export function stepsFrom(world: World<Move>, state: WorldState): Step[] {
  return state.openingLeft > 0 ? [openingStep(world, state)] : stepsOf(world, state, world.moves);
}

/** Where the clock, the sequence and the ids stand before a session's creation. */
export interface Origin {
  now: number;
  sequence: number;
  serial: number;
}

export function startOf({ opening = [], funds }: World, { now, sequence, serial }: Origin): WorldState {
  const session = { ...NEW_SESSION, sequence };
  const openingLeft = opening.length + 1;
  return { session, now, openingLeft, isAtTarget: false, serial, funds, target: undefined, children: [] };
}

/** The session's creation and the world's opening, as a real session would number them. */
export function openingOf(world: World<Move>): Step[] {
  const steps: Step[] = [];
  for (let state = startOf(world, { now: 0, sequence: 0, serial: 1 }); state.openingLeft > 0; ) {
    const step = openingStep(world, state);
    if (step.error !== undefined) throw new Error(`in the world "${world.name}", ${step.error}`);
    steps.push(step);
    state = step.state;
  }
  return steps;
}
