import { job_wait_polls_each_event } from "../../laws/calls/wait.ts";
import { proof } from "../../laws/law.ts";

export const pollsEachEvent = proof(job_wait_polls_each_event, {
  using: ({ state, ghost: { endedAt } }) =>
    endedAt === null ? state.job.end === null : state.job.end !== null && endedAt <= state.now,
});
