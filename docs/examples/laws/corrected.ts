import { law } from "lawful/laws";
import { Cap, Job, JobEvent, jobStep } from "lawful/model";

export const stays_under_cap = law({
  says: "after any event, a job keeps no more than its cap",
  forAll: { cap: Cap, job: Job, event: JobEvent },
  given: ({ cap, job }) => cap === null || job.kept <= cap,
  holds: ({ cap, job, event }) => cap === null || jobStep(cap, job, event).state.kept <= cap,
});
