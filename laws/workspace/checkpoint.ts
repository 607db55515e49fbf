import { authorOf, Writers } from "../../model/workspace/checkpoint.ts";
import { law } from "../law.ts";

const anyWriters = { writers: Writers };

export const outside_means_nothing_of_the_session_ran = law({
  says: "a change is recorded as from outside exactly when no call, job, test run or background process of the session could have made it",
  forAll: anyWriters,
  holds: ({ writers }) =>
    (authorOf(writers) === "outside") ===
    (writers.calls === 0 && writers.jobs === 0 && !writers.tests && !writers.background),
});

export const overlap_is_never_guessed = law({
  says: "a change is put down to a call, a job or the tests only if nothing else that the engine knows of could have made it",
  forAll: anyWriters,
  given: ({ writers }) => authorOf(writers) !== "overlap" && authorOf(writers) !== "outside",
  holds: ({ writers }) =>
    writers.calls === (authorOf(writers) === "call" ? 1 : 0) &&
    writers.jobs === (authorOf(writers) === "job" ? 1 : 0) &&
    writers.tests === (authorOf(writers) === "tests") &&
    writers.others === 0 &&
    !writers.background,
});

export const one_writer_is_named = law({
  says: "if only one thing could write, the record never says that it cannot tell which",
  forAll: anyWriters,
  given: ({ writers }) =>
    !writers.background &&
    writers.others === 0 &&
    writers.calls + writers.jobs + (writers.tests ? 1 : 0) === 1,
  holds: ({ writers }) => authorOf(writers) !== "overlap",
});
