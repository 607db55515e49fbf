import fc from "fast-check";
import { expect, test } from "vitest";
import { ParentMove, takeParentMove } from "../../laws/session/child-moves.ts";
import { ParentScene, parent, parentOpeningOf } from "../../laws/session/child-world.ts";
import type { Decided } from "../../laws/session/monitor.ts";
import { awaitsReport } from "../../laws/session/moves.ts";
import { decide } from "../../model/session/decide.ts";
import { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { brokenBy, doubling, dropping, type Forgery } from "./forgery.ts";

/** Leaves out the moves that cannot happen. */
function recordsOf(scene: ParentScene, moves: ParentMove[]): Decided[] {
  let { state, history } = parentOpeningOf(scene);
  for (const move of moves) {
    const step = takeParentMove(state, move);
    if (step.decided) history.push(step.decided);
    state = step.state;
    if (isOpen(state.session.phase)) expect(awaitsReport(state.session)).toBe(true);
  }
  return history;
}

test("the scenes reach every event, status and collection of a child within the laws' bound", () => {
  const reached = new Set<string>();
  for (const scene of ParentScene.options) {
    let worlds = [parent.initial(scene)];
    for (let depth = 0; depth < 2; depth++) {
      const steps = worlds.flatMap((world) =>
        ParentMove.options.map((move) => parent.step(scene, world, move)),
      );
      worlds = steps.flatMap(({ state, decided }) => (decided ? [state] : []));
      for (const { type, data } of steps.flatMap(({ decided }) => decided?.events ?? [])) {
        reached.add(type);
        if (type === "child.reported") reached.add(data.status);
        if (type === "tool.completed" && data.collected) reached.add("collected");
      }
    }
  }
  const types = Event.options
    .map(({ shape }) => shape.type.value)
    .filter((type) => type.startsWith("child."));
  const wanted = [
    ...types,
    "answered",
    "cancelled",
    "stalled",
    "collected",
    "session.rewound",
    "job.recalled",
  ];
  expect(wanted.filter((it) => !reached.has(it))).toEqual([]);
});

test("walks far past the laws' bound keep every monitor, and never leave a turn waiting for nothing", () => {
  const moves = fc.array(fc.constantFrom(...ParentMove.options), { minLength: 100, maxLength: 100 });
  const walk = fc.property(fc.constantFrom(...ParentScene.options), fc.noShrink(moves), (scene, moves) => {
    expect(brokenBy(recordsOf(scene, moves))).toEqual([]);
  });
  fc.assert(walk, { seed: 1, numRuns: 200 });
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

test.each<[string, Forgery, ParentScene, ...ParentMove[]]>([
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
  const records = recordsOf(scene, moves);
  expect(brokenBy(records)).toEqual([]);
  expect(brokenBy(records.map(forge))).toContain(law);
});
