// Each built-in law that replay applies can fail: a journal that is sound passes, and a forged copy of it does not.
import { expect, test } from "vitest";
import type { Move } from "../../laws/session/worlds/steps.ts";
import { decide } from "../../model/session/decide.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { brokenBy, doubling, dropping, type Forgery } from "./forgery.ts";
import { recordsOf, type Scene } from "./scenes.ts";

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

/** Keeps the events, under another input. */
const claiming =
  (change: (input: Input) => Input): Forgery =>
  ({ input, events }) => ({ input: change(input), events });

const changing =
  (change: (event: Event) => Event | Event[]): Forgery =>
  ({ input, events }) => ({ input, events: events.flatMap(change) });

const crowded = claiming((input) => (input.type === "assign" ? { ...input, running: 2 } : input));
const closing = claiming((input) => (input.type === "report" ? { ...input, turnId: null } : input));

const bornAgain = changing((event) =>
  event.type === "child.reassigned"
    ? { ...event, type: "child.spawned", data: { ...event.data, name: null, model: "", workspace: "shared" } }
    : event,
);

const unmailed = changing((event) =>
  event.type === "job.ended" ? { ...event, data: { ...event.data, mailed: false } } : event,
);

const collectedTwice = changing((event) => {
  if (event.type !== "tool.completed") return event;
  const { collected = [] } = event.data;
  return { ...event, data: { ...event.data, collected: [...collected, ...collected] } };
});

const inConflict = changing((event) =>
  event.type === "child.merged" ? { ...event, data: { ...event.data, steps: ["conflict"] } } : event,
);

const uncharged = changing((event) => (event.type === "child.reported" ? { ...event, next: {} } : event));

const debited = changing((event) =>
  event.type === "child.reported"
    ? [event, { type: "budget.debited", rule: "budget", data: { entries: [] }, next: {} }]
    : event,
);

const mergedLast: Forgery = ({ input, events }) => ({
  input,
  events: events.toSorted(
    (one, other) => Number(one.type === "child.merged") - Number(other.type === "child.merged"),
  ),
});

/** The turn's end, as the rules would decide it if they forgot the children. */
const forgetful: Forgery = ({ before, input, events }) => ({
  input,
  events: input.type === "cancel" ? decide({ ...before, jobs: {} }, input) : events,
});

const ofNestedCalls =
  (forge: Forgery): Forgery =>
  (record) =>
    record.input.type === "nested_call" ? forge(record) : record;

test.each<[string, Forgery, Scene, ...Move[]]>([
  ["client_is_asked_exactly_once", doubling("tool.call_requested"), "client_crashed"],
  ["client_is_asked_exactly_once", dropping("tool.call_requested"), "client_crashed"],
  ["nested_call_settles_exactly_once", ofNestedCalls(doubling("tool.started")), "nested_crashed"],
  ["nested_call_settles_exactly_once", ofNestedCalls(dropping("tool.started")), "nested_crashed"],
  ["tool_wait_expires_on_time", dropping("tool.wait_expired"), "collecting", "alarm"],
  ["tool_wait_expires_on_time", doubling("tool.wait_expired"), "collecting", "alarm"],
  ["task_is_killed_after_the_grace", dropping("verify.killing"), "tests_overdue", "alarm"],
  ["task_is_killed_after_the_grace", doubling("verify.killing"), "tests_overdue", "alarm"],
  ["job_ends_exactly_once", dropping("job.interrupted"), "nested_crashed"],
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
  ["assignment_reports_exactly_once", dropping("child.reported"), "waiting", "child_answers"],
  ["assignment_reports_exactly_once", doubling("child.reported"), "waiting", "child_answers"],
  ["assignment_reports_exactly_once", dropping("child.spawned"), "waiting"],
  ["no_child_is_spawned_twice", bornAgain, "waiting", "child_answers", "reassign"],
  ["no_child_is_spawned_twice", doubling("child.reassigned"), "waiting", "child_answers", "reassign"],
  ["child_starts_within_the_limits", crowded, "waiting"],
  ["child_starts_within_the_limits", dropping("child.refused"), "two_children", "spawn"],
  ["cancellation_cascades", dropping("job.stopping"), "idle", "close"],
  ["cancellation_cascades", forgetful, "stopping"],
  ["cancellation_cascades", dropping("child.reported"), "stopping", "child_gives_up"],
  ["child_sleeps_until_its_parent_goes_on", dropping("child.interrupted"), "crashed"],
  ["child_sleeps_until_its_parent_goes_on", dropping("child.resumed"), "crashed", "message"],
  ["child_sleeps_until_its_parent_goes_on", doubling("child.resumed"), "crashed", "resume"],
  ["report_wakes_its_parent", dropping("output.message.started"), "waiting", "child_answers"],
  ["report_wakes_its_parent", dropping("turn.started"), "idle", "child_answers"],
  ["report_wakes_its_parent", closing, "idle", "child_answers"],
  ["hand_back_precedes_its_report", dropping("child.merged"), "waiting", "child_hands_back"],
  ["kept_work_is_named", dropping("child.kept_aside"), "waiting", "child_gives_up"],
  ["hand_back_precedes_its_report", mergedLast, "waiting", "child_hands_back"],
  ["hand_back_precedes_its_report", inConflict, "waiting", "child_hands_back"],
  ["child_usage_counts_once", uncharged, "waiting", "child_answers"],
  ["child_usage_counts_once", debited, "waiting", "child_answers"],
  ["job_ends_exactly_once", dropping("job.ended"), "waiting", "child_answers"],
  ["job_end_is_told", unmailed, "two_children", "dismiss", "child_gives_up"],
  ["job_end_is_told_at_most_once", collectedTwice, "collecting", "child_answers", "collect_returns"],
])("replay finds that a forged journal breaks %s (%#)", (law, forge, scene, ...moves) => {
  const records = recordsOf(scene, ...moves);
  expect(brokenBy(records)).toEqual([]);
  expect(brokenBy(records.map(forge))).toContain(law);
});

test("a job that writes to a memory has not ended", () => {
  const records = recordsOf("remembering");
  expect(records.at(-1)?.events.map(({ type }) => type)).toEqual(["memory.written"]);
  expect(brokenBy(records)).toEqual([]);
});
