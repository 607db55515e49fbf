import fc from "fast-check";
import { expect, test } from "vitest";
import { LongRunMove, takeMove } from "../../laws/session/long-run-moves.ts";
import { LongRunScene, longRun, longRunOpeningOf } from "../../laws/session/long-run-world.ts";
import type { Decided } from "../../laws/session/monitor.ts";
import { awaitsReport } from "../../laws/session/moves.ts";
import { Event } from "../../model/session/schema/events.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { brokenBy, doubling, dropping, type Forgery } from "./forgery.ts";

function recordsOf(scene: LongRunScene, ...moves: LongRunMove[]): Decided[] {
  let { state, history } = longRunOpeningOf(scene);
  for (const move of moves) {
    const step = takeMove(state, move);
    [state, history] = [step.state, step.decided ? [...history, step.decided] : history];
  }
  return history;
}

test("the scenes reach every event of a long run within two moves", () => {
  const reached = new Set<string>();
  for (const scene of LongRunScene.options) {
    for (const first of LongRunMove.options) {
      const step = longRun.step(scene, longRun.initial(scene), first);
      for (const { decided } of [
        step,
        ...LongRunMove.options.map((move) => longRun.step(scene, step.state, move)),
      ])
        for (const { type } of decided?.events ?? []) reached.add(type);
    }
  }
  const wanted = Event.options
    .map(({ shape }) => shape.type.value)
    .filter((type) => /^(context|budget|tree|verify|errand)\.|fallback|advice|findings/.test(type));
  expect(wanted.length).toBeGreaterThan(18);
  expect(wanted.filter((type) => !reached.has(type))).toEqual([]);
});

test("walks far past the laws' bound keep every monitor, and never leave a turn waiting for nothing", () => {
  const moves = fc.array(fc.constantFrom(...LongRunMove.options), { minLength: 200, maxLength: 200 });
  const walk = fc.property(fc.constantFrom(...LongRunScene.options), fc.noShrink(moves), (scene, moves) => {
    const { state: start, history } = longRunOpeningOf(scene);
    let world = start;
    for (const move of moves) {
      const { state, decided } = takeMove(world, move);
      if (decided) history.push(decided);
      world = state;
      if (isOpen(world.session.phase)) expect(awaitsReport(world.session)).toBe(true);
    }
    expect(brokenBy(history)).toEqual([]);
  });
  fc.assert(walk, { seed: 1, numRuns: 200 });
});

const withoutMoney: Forgery = ({ input, events }) => {
  const funds = input.funds && {
    ...input.funds,
    budgets: input.funds.budgets.map((it) => ({ ...it, limit: 0 })),
  };
  return { input: { ...input, funds }, events };
};

const withFailedTests: Forgery = ({ input, events }) => ({
  input,
  events: events.map((event) =>
    event.type === "verify.completed" ? { ...event, data: { ...event.data, exit_code: 1 } } : event,
  ),
});

test.each<[string, Forgery, LongRunScene, ...LongRunMove[]]>([
  ["nothing_starts_on_spent_budget", withoutMoney, "asking"],
  ["every_bill_is_debited", dropping("budget.debited"), "asking", "billed_answer"],
  ["every_bill_is_debited", doubling("budget.debited"), "job_outlasts_answer", "work_spends_tokens"],
  ["compaction_stays_out_of_batches", dropping("tool.completed"), "measuring"],
  ["tree_is_read_before_the_first_write", dropping("tree.read"), "testing"],
  ["wrap_up_is_told_once", dropping("input.advice"), "last_repair"],
  ["wrap_up_is_told_once", doubling("input.advice"), "last_repair"],
  ["answered_only_with_accepted_tests", withFailedTests, "testing", "tests_pass"],
  ["nothing_writes_after_the_last_verification", withFailedTests, "testing", "tests_pass"],
  ["errand_reports_once", doubling("verify.completed"), "asking"],
  ["errand_reports_once", dropping("errand.abandoned"), "testing", "crash"],
])("replay finds that a forged journal breaks %s (%#)", (law, forge, scene, ...moves) => {
  const records = recordsOf(scene, ...moves);
  expect(brokenBy(records)).toEqual([]);
  expect(brokenBy(records.map(forge))).toContain(law);
});
