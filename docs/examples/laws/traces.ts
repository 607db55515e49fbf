import { invariant, machine, proof } from "lawful/laws";
import { Cap, Count, Job, JobEvent, jobStep, NEW_JOB } from "lawful/model";

const job = machine({ setting: Cap, state: Job, event: JobEvent, initial: () => NEW_JOB, step: jobStep });

export const one_term = invariant(job, {
  says: "a job is sent TERM at most once",
  ghost: Count,
  start: () => 0,
  track: ({ ghost: terms, step }) => terms + (step.signal === "TERM" ? 1 : 0),
  holds: ({ ghost: terms }) => terms <= 1,
});

export const oneTerm = proof(one_term, {
  using: ({ state, ghost: terms }) => state.stop.phase !== "running" || terms === 0,
});
