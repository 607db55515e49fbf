import {
  OpenFailure,
  openRetry,
  pickupVerdict,
  QueuedSession,
  releaseVerdict,
  SessionRelease,
} from "../../model/hosting/requeue.ts";
import { law } from "../law.ts";

export const worker_drops_no_work = law({
  says: "a session with a message, a command or an unfinished run is opened, or else waited for while another process owns it",
  restates: true,
  forAll: { session: QueuedSession },
  given: ({ session }) => session.exists && (session.hasWork || session.wasLeftLoaded),
  holds: ({ session }) => pickupVerdict(session) === (session.isOwned ? "wait" : "open"),
});

export const needless_job_leaves_the_queue = law({
  says: "the job of a session that was deleted, or has nothing to do, is dropped whoever owns the session",
  restates: true,
  forAll: { session: QueuedSession },
  given: ({ session }) => !session.exists || (!session.hasWork && !session.wasLeftLoaded),
  holds: ({ session }) => pickupVerdict(session) === "drop",
});

export const message_outlasts_failures_to_open = law({
  says: "however often a session fails to open, it is tried again if it has a message or an unfinished run, but not for a command alone",
  forAll: { failure: OpenFailure },
  holds: ({ failure }) => openRetry(failure).persists === (failure.hasMessages || failure.wasLeftLoaded),
  restates: true,
});

export const retry_delay_is_bounded = law({
  says: "the first retry is immediate, and later ones wait at least a second and at most 8",
  restates: true,
  forAll: { failure: OpenFailure },
  holds: ({ failure }) => {
    const { afterSeconds } = openRetry(failure);
    if (failure.failures === 1) return afterSeconds === 0;
    return afterSeconds >= 1 && afterSeconds <= 8 && (failure.failures < 9 || afterSeconds === 8);
  },
});

export const one_bad_worker_fails_no_command = law({
  says: "a command survives two failures to open its session, and its caller is told at the third",
  forAll: { failure: OpenFailure },
  holds: ({ failure }) => openRetry(failure).failsCommands === failure.failures > 2,
  restates: true,
});

export const endless_retries_fill_no_log = law({
  says: "failures to open are logged up to the one at which callers are told, and no further",
  forAll: { failure: OpenFailure },
  holds: ({ failure }) =>
    openRetry(failure).logs !== openRetry({ ...failure, failures: failure.failures - 1 }).failsCommands,
});

export const open_turn_is_never_done = law({
  says: "a job is done only if the worker closed its session on purpose, with no turn open, and then it always is",
  forAll: { release: SessionRelease },
  holds: ({ release }) => (releaseVerdict(release) === "done") === (release.wasClosed && !release.turnIsOpen),
  restates: true,
});

export const drain_and_takeover_are_not_crashes = law({
  says: "a drain hands an open turn over and a takeover waits for it, however often the session has crashed",
  restates: true,
  forAll: { release: SessionRelease },
  given: ({ release }) => release.turnIsOpen && (release.isDraining || release.wasTakenOver),
  holds: ({ release }) => releaseVerdict(release) === (release.isDraining ? "hand_over" : "wait"),
});

export const crash_loop_ends = law({
  says: "workers retry a session after two crashes in a row, and give up at the third",
  restates: true,
  forAll: { release: SessionRelease },
  given: ({ release }) => !release.wasClosed && !release.isDraining && !release.wasTakenOver,
  holds: ({ release }) => releaseVerdict(release) === (release.crashes <= 2 ? "retry" : "give_up"),
});
