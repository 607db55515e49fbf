// Jobs: work that continues in the background.
import * as z from "zod";
import { JobStatus } from "../../calls/job.ts";
import { Count, Millis } from "../../common/count.ts";
import { Id, JobSummary, RecalledJob, TextRef, WorkResult } from "./facts.ts";
import { StopReason } from "./reasons.ts";
import type { Topic } from "./topic.ts";

const ofJob = JobSummary.omit({ stopping: true }).shape;

export const JOBS_TOPIC = {
  rules: {
    job: ["calls", "Follows a job, which is work that continues in the background, to its one end."],
  },
  settings: { jobWaitMs: Millis },
  inputs: {
    /** A user's own command. */
    command: { job: Id, arguments: TextRef },
    /** A user stops one job. */
    stop_job: { job: Id },
  },
  events: {
    "job.started": { ...ofJob, written_bytes: Count },
    "job.detached": { job_id: Id, ...WorkResult.shape },
    "job.stopping": {
      job_id: Id,
      reason: z.enum([...StopReason.options, "model", "stalled", "verification"]),
    },
    "job.killing": { job_id: Id },
    "job.interrupted": { job_id: Id },
    "job.restarted": ofJob,
    "job.recalled": RecalledJob.shape,
    "job.ended": {
      ...ofJob,
      status: JobStatus,
      success: z.boolean(),
      duration_ms: Millis,
      written_bytes: Count,
      /** Whether the model is told of it with its next request. */
      mailed: z.boolean(),
      ...WorkResult.shape,
    },
  },
} satisfies Topic;
