import * as z from "zod";
import { endIsMailed, JobEndFacts } from "../../model/calls/mail.ts";
import { Count } from "../../model/common/count.ts";
import { law } from "../law.ts";

export const job_end_is_not_told_twice = law({
  says: "the model is not told of an end whose result it took, or of a job that it cancelled or that a rewind removed",
  restates: true,
  forAll: { end: JobEndFacts },
  given: ({ end }) => end.taken || end.dismissed,
  holds: ({ end }) => !endIsMailed(end),
});

export const job_end_is_mailed = law({
  says: "any other end is told, except that of a user's command when 1,024 messages are waiting",
  restates: true,
  forAll: { end: JobEndFacts },
  given: ({ end }) => !end.taken && !end.dismissed,
  holds: ({ end }) => endIsMailed(end) === !(end.owner === "user" && end.mailWaiting >= 1024),
});

export const own_job_reports_exactly_once = law({
  says: "however many messages are pending, the model learns once of the end of a job that it started and still wants: by a result or by a message",
  forAll: { taken: z.boolean(), mailWaiting: Count },
  holds: ({ taken, mailWaiting }) =>
    endIsMailed({ owner: "model", dismissed: false, taken, mailWaiting }) !== taken,
});
