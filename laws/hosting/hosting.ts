import { Count } from "../../model/common/count.ts";
import {
  canHandOver,
  isIdle,
  RestoredSession,
  resumesAfterCrashes,
  resumesAutomatically,
  SessionActivity,
} from "../../model/hosting/hosting.ts";
import { law } from "../law.ts";

export const unloading_stops_nothing = law({
  says: "a session with an open turn, a job or a waiting caller is never idle",
  restates: true,
  forAll: { session: SessionActivity },
  given: ({ session }) => session.turnIsOpen || session.jobs > 0 || session.callers > 0,
  holds: ({ session }) => !isIdle(session),
});

export const session_at_rest_is_idle = law({
  says: "a session with none of them is idle",
  restates: true,
  forAll: {},
  holds: () => isIdle({ turnIsOpen: false, jobs: 0, unsafeCalls: 0, callers: 0 }),
});

export const hand_over_loses_no_work = law({
  says: "before its deadline, a server keeps a session that runs a job or a call which cannot be run again",
  restates: true,
  forAll: { session: SessionActivity },
  given: ({ session }) => session.jobs > 0 || session.unsafeCalls > 0,
  holds: ({ session }) => !canHandOver(session),
});

export const hand_over_waits_for_nothing_else = law({
  says: "neither an open turn nor a waiting caller holds up a hand-over",
  restates: true,
  forAll: { session: SessionActivity },
  holds: ({ session }) => canHandOver({ ...session, jobs: 0, unsafeCalls: 0 }),
});

export const restart_resumes_what_was_cut = law({
  says: "a turn that a crash cut short continues by itself, and so do the subagents of an answered one",
  restates: true,
  forAll: {},
  holds: () =>
    resumesAutomatically({ wasCut: true, phase: "interrupted" }) &&
    resumesAutomatically({ wasCut: true, phase: "answered" }),
});

export const restart_reopens_nothing_else = law({
  says: "nothing continues by itself that was not cut, or whose turn was cancelled, failed or hit a limit",
  restates: true,
  forAll: { session: RestoredSession },
  given: ({ session }) =>
    !session.wasCut ||
    session.phase === "cancelled" ||
    session.phase === "failed" ||
    session.phase === "limit",
  holds: ({ session }) => !resumesAutomatically(session),
});

export const third_crash_is_the_last = law({
  says: "a server resumes a session that crashes twice, and after the third time leaves it to a caller",
  restates: true,
  forAll: { crashes: Count },
  holds: ({ crashes }) => resumesAfterCrashes(crashes) === crashes <= 2,
});
