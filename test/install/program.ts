// A user's program, against all three entry points. Each expected error shows that a type did not decay to `any`.
import { defineTool, openEngine, type RunResult, type Settings } from "lawful";
import { law, traceLaw } from "lawful/laws";
import { Cap, Job, JobEvent, jobStep, NEW_JOB } from "lawful/model";
import * as z from "zod";

let doubled = 0;
const double = defineTool({
  name: "double",
  description: "Doubles a number.",
  input: z.object({ n: z.number() }),
  execute({ n }) {
    // @ts-expect-error: it is a number
    n satisfies string;
    doubled = n * 2;
    return String(doubled);
  },
});

export const keeps_a_count = law({
  says: "a job keeps no less than nothing",
  forAll: { cap: Cap, job: Job, event: JobEvent },
  holds({ cap, job, event }) {
    // @ts-expect-error: a job has no such field
    job.missing;
    return jobStep(cap, job, event).state.kept >= 0;
  },
});

export const is_numbered = traceLaw({ says: "events count from 1", holds: ({ sequence }) => sequence >= 1 });

// @ts-expect-error: it is a number
export const wrong: Settings = { maxRounds: "many" };

const engine = await openEngine();
const session = await engine.createSession({ cwd: ".", model: process.argv[2], tools: [double] });
const result: RunResult = await session.run("go");
// @ts-expect-error: there is no such status
result.status === "finished";
await engine.close();
console.log(doubled, result.status, NEW_JOB.kept);
