import { initialTransition } from "xstate";
import * as z from "zod";
import { isOpen, isWorking, Phase, TurnEvent, turnChart, turnStep } from "../../model/turn/turn.ts";
import { invariant, law, machine } from "../law.ts";

const OUTCOMES: Phase[] = ["answered", "failed", "limit", "cancelled"];

function reachableFrom(phases: Phase[]): Phase[] {
  const next = phases.flatMap((phase) => TurnEvent.options.flatMap((event) => turnStep(phase, event) ?? []));
  const all = [...new Set([...phases, ...next])];
  return all.length === phases.length ? all : reachableFrom(all);
}

const turn = machine({
  setting: z.null(),
  state: Phase,
  event: TurnEvent,
  initial: (): Phase => "idle",
  step: (_, phase, event) => ({ state: turnStep(phase, event) ?? phase }),
});

const canHappen = ({ state, event }: { state: Phase; event: TurnEvent }): boolean =>
  turnStep(state, event) !== null;

export const turn_has_no_dead_phase = law({
  says: "every phase can be reached, and from every phase a turn can still end in each of its four ways",
  forAll: { phase: Phase },
  holds: ({ phase }) =>
    reachableFrom(["idle"]).includes(phase) &&
    OUTCOMES.every((outcome) => reachableFrom([phase]).includes(outcome)),
});

export const turn_ends_as_decided = law({
  says: "each outcome is entered by its own verdict, and by no other",
  forAll: { phase: Phase, event: TurnEvent },
  given: ({ phase, event }) => turnStep(phase, event) !== null,
  holds: ({ phase, event }) => {
    const outcome = OUTCOMES[["ANSWER", "FAIL", "LIMIT", "CANCEL"].indexOf(event)];
    const next = turnStep(phase, event);
    return outcome === undefined ? !OUTCOMES.some((each) => each === next) : next === outcome;
  },
});

export const turn_at_rest_moves_only_when_asked = law({
  says: "a turn that has ended, or none, leaves only by a new start or, if it was not answered, a resume",
  restates: true,
  forAll: { phase: Phase, event: TurnEvent },
  given: ({ phase }) => phase === "idle" || OUTCOMES.includes(phase),
  holds: ({ phase, event }) => {
    const resumes = event === "RESUME" && phase !== "idle" && phase !== "answered";
    return !isOpen(phase) && turnStep(phase, event) === (event === "START" || resumes ? "ready" : null);
  },
});

export const turn_at_work_can_be_cut_short = law({
  says: "whatever a turn is waiting for, it is open, a stop takes it to stopping, and a crash to interrupted",
  restates: true,
  forAll: { phase: z.enum(["generating", "backing_off", "running_tools", "waiting_for_jobs", "checking"]) },
  holds: ({ phase }) =>
    isWorking(phase) &&
    isOpen(phase) &&
    turnStep(phase, "STOP") === "stopping" &&
    turnStep(phase, "CRASH") === "interrupted",
});

export const stopping_turn_starts_nothing = law({
  says: "a stopping turn stays open, accepts the results of whatever was in flight, and can only end as cancelled or at a limit, or be suspended",
  restates: true,
  forAll: { event: TurnEvent },
  holds: ({ event }) => {
    const next = turnStep("stopping", event);
    if (!isOpen("stopping") || isWorking("stopping")) return false;
    if (["REPLY", "CALLS", "DISCARD", "BATCH_CLOSED"].includes(event)) return next === "stopping";
    return (next !== null) === (event === "CANCEL" || event === "LIMIT" || event === "SUSPEND");
  },
});

export const interrupted_turn_waits_for_resume = law({
  says: "an interrupted turn is not open, stays interrupted while its open request or batch is closed, and continues only by a resume",
  restates: true,
  forAll: { event: TurnEvent },
  holds: ({ event }) => {
    const next = turnStep("interrupted", event);
    if (event === "DISCARD" || event === "BATCH_CLOSED")
      return next === "interrupted" && !isOpen("interrupted");
    return next === (event === "RESUME" ? "ready" : event === "RESUME_CALLS" ? "running_tools" : null);
  },
});

export const suspended_turn_waits_to_continue = law({
  says: "a suspended turn is not open, so no crash or stop can cut it short, and it is entered only by a suspension and left only by continuing",
  forAll: { phase: Phase, event: TurnEvent },
  holds: ({ phase, event }) => {
    const next = turnStep(phase, event);
    if (phase !== "waiting") return next === null || (next === "waiting") === (event === "SUSPEND");
    return (
      !isOpen(phase) &&
      next === (event === "CONTINUE" ? "ready" : event === "CONTINUE_CALLS" ? "running_tools" : null)
    );
  },
});

export const turn_does_one_thing_at_a_time = invariant(turn, {
  says: "a working turn is generating exactly while a request is out, and running tools exactly while a batch is open",
  ghost: z.enum(["nothing", "request", "batch"]),
  start: () => "nothing" as const,
  given: canHappen,
  track: ({ ghost, event }) => {
    if (event === "GENERATE") return "request";
    if (event === "CALLS" || event === "RESUME_CALLS" || event === "CONTINUE_CALLS") return "batch";
    return ["REPLY", "DISCARD", "BATCH_CLOSED", "START", "RESUME", "CONTINUE"].includes(event)
      ? "nothing"
      : ghost;
  },
  holds: ({ state, ghost }) =>
    !isWorking(state) ||
    ((state === "generating") === (ghost === "request") &&
      (state === "running_tools") === (ghost === "batch")),
});

export const errand_is_awaited_between_rounds = law({
  says: "a turn is checking only from an internal task's start between rounds until its report, a stop or a crash, and the report makes it ready",
  restates: true,
  forAll: { phase: Phase, event: TurnEvent },
  holds: ({ phase, event }) => {
    const next = turnStep(phase, event);
    const isBetweenRounds = ["ready", "backing_off", "waiting_for_jobs"].includes(phase);
    if (event === "CHECK") return next === (isBetweenRounds ? "checking" : null);
    if (event === "CHECKED") return next === (phase === "checking" ? "ready" : null);
    return (
      next !== "checking" && (phase !== "checking" || next === null || event === "STOP" || event === "CRASH")
    );
  },
});

/** What the other rules can decide in each phase. */
const MUST_ACCEPT: Partial<Record<Phase, TurnEvent[]>> = {
  ready: ["GENERATE", "BACK_OFF", "WAIT", "CHECK", "STOP", "ANSWER", "FAIL", "LIMIT"],
  generating: ["REPLY", "CALLS", "DISCARD"],
  backing_off: ["GENERATE", "CHECK", "FAIL", "LIMIT"],
  running_tools: ["BATCH_CLOSED", "SUSPEND"],
  waiting_for_jobs: ["GENERATE", "CHECK", "SUSPEND", "ANSWER", "FAIL", "LIMIT"],
  checking: ["CHECKED"],
};

export const turn_accepts_every_verdict = law({
  says: "no phase refuses a verdict that the other rules can reach in it",
  restates: true,
  forAll: { phase: Phase, event: TurnEvent },
  given: ({ phase, event }) => MUST_ACCEPT[phase]?.includes(event) ?? false,
  holds: ({ phase, event }) => ![null, phase].includes(turnStep(phase, event)),
});

export const turn_starts_idle = law({
  says: "a session begins with no turn",
  restates: true,
  forAll: {},
  holds: () => initialTransition(turnChart)[0].value === "idle",
});

export const turn_stops_one_way = law({
  says: "a stop, from wherever it is accepted, leads to stopping",
  restates: true,
  forAll: { phase: Phase },
  given: ({ phase }) => turnStep(phase, "STOP") !== null,
  holds: ({ phase }) => turnStep(phase, "STOP") === "stopping",
});
