import { proof } from "../laws/law.ts";
import { job_wait_polls_each_event } from "../laws/wait.ts";

export const pollsEachEvent = proof(job_wait_polls_each_event, {
  using: ({ state, ghost: { endedAt } }) =>
    endedAt === null ? state.job.end === null : state.job.end !== null && endedAt <= state.now,
});
