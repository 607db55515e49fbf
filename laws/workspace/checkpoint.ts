import * as z from "zod";
import { Count, Millis } from "../../model/common/count.ts";
import { authorOf, stampIsTrusted, standsForNow, Writers } from "../../model/workspace/checkpoint.ts";
import { law } from "../law.ts";

const anyWriters = { writers: Writers };

export const outside_means_nothing_of_the_session_ran = law({
  says: "a change is recorded as from outside exactly when no call, job or test run of the session could have made it",
  forAll: anyWriters,
  holds: ({ writers }) =>
    (authorOf(writers) === "outside") === (writers.calls === 0 && writers.jobs === 0 && !writers.tests),
});

export const overlap_is_never_guessed = law({
  says: "a change is put down to a call, a job or the tests only if nothing else that the engine knows of could have made it",
  forAll: anyWriters,
  given: ({ writers }) => authorOf(writers) !== "overlap" && authorOf(writers) !== "outside",
  holds: ({ writers }) =>
    writers.calls === (authorOf(writers) === "call" ? 1 : 0) &&
    writers.jobs === (authorOf(writers) === "job" ? 1 : 0) &&
    writers.tests === (authorOf(writers) === "tests") &&
    writers.others === 0,
});

export const one_writer_is_named = law({
  says: "if only one thing could write, the record never says that it cannot tell which",
  forAll: anyWriters,
  given: ({ writers }) => writers.others === 0 && writers.calls === (writers.tests ? 0 : 1) - writers.jobs,
  holds: ({ writers }) => authorOf(writers) !== "overlap",
});

export const file_written_in_this_tick_is_read_again = law({
  says: "a file's times vouch for its content exactly when it was read over 50 ms after it was written, or over 2,020 ms where times are in whole seconds",
  restates: true,
  forAll: { ageMs: Millis, isInWholeSeconds: z.boolean() },
  holds: ({ ageMs, isInWholeSeconds }) =>
    stampIsTrusted(ageMs, isInWholeSeconds) === (ageMs >= 2021 || (ageMs >= 51 && !isInWholeSeconds)),
});

export const only_a_recent_checkpoint_serves_the_next_call = law({
  says: "a call goes without a checkpoint of its own exactly when the last is at most 250 ms old, and under 1 ms for each 200 files",
  restates: true,
  forAll: { ageMs: Millis, files: Count },
  holds: ({ ageMs, files }) => standsForNow(ageMs, files) === !(ageMs > 250 || files <= 200 * ageMs),
});
