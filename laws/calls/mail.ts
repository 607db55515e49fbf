import { endIsMailed, JobEndFacts } from "../../model/calls/mail.ts";
import { law } from "../law.ts";

export const job_end_is_not_told_twice = law({
  says: "the model is not told of an end whose result it took, or of a job that it cancelled or that a rewind removed",
  forAll: { end: JobEndFacts },
  given: ({ end }) => end.taken || end.dismissed,
  holds: ({ end }) => !endIsMailed(end),
});

export const job_end_is_mailed = law({
  says: "any other end is told, except that of a user's command when 1,024 letters are waiting",
  forAll: { end: JobEndFacts },
  given: ({ end }) => !end.taken && !end.dismissed,
  holds: ({ end }) => endIsMailed(end) === !(end.owner === "user" && end.mailWaiting >= 1024),
});
