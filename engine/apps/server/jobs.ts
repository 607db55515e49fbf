// A session's jobs, from its journal.
import * as z from "zod";
import { JobOwner } from "../../../model/calls/mail.ts";
import { admit } from "../../../model/permissions/admission.ts";
import { traitsOf } from "../../../model/session/lookup.ts";
import { admissionFacts } from "../../../model/session/routes/refusals.ts";
import { commandPolicyOf } from "../../base/settings/policy.ts";
import { Settings } from "../../base/settings/schema.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import { refTo } from "../../core/texts.ts";
import { bash } from "../../features/calls/bash.ts";
import { labelOf } from "../../views/prompt/messages.ts";
import { committedIn } from "./events/list.ts";
import { Problem } from "./problem.ts";
import { latestSetup } from "./reverse-scan.ts";

const MAX_ENDED_JOBS = 1000;

export const JobJson = z
  .object({
    job_id: z.string(),
    owner: JobOwner,
    tool_name: z.string(),
    label: z.string(),
    status: z.string().describe("running, stopping, finished, failed, cancelled or lost"),
    exit_code: z.int().optional(),
    started_at: z.string(),
    ended_at: z.string().optional(),
    sequence: z.int().describe("That of its latest event. Once it has ended, that event has its output."),
  })
  .meta({ id: "Job" });
type JobJson = z.infer<typeof JobJson>;

/** The latest that have ended, and then those that have not. */
export async function listJobs(store: Store, { id, head }: SessionRow): Promise<JobJson[]> {
  const open = new Map<string, JobJson>();
  const ended: JobJson[] = [];
  for await (const { type, data, ts, sequence } of committedIn(store, id, 0, head.sequence)) {
    // They stay with a fork's source.
    if (type === "session.forked") open.clear();
    if (type === "job.started") {
      const { job_id, owner, tool_name } = data;
      const label = labelOf(data);
      open.set(job_id, { job_id, owner, tool_name, label, status: "running", started_at: ts, sequence });
    }
    const job = type === "job.stopping" || type === "job.ended" ? open.get(data.job_id) : undefined;
    if (job === undefined) continue;
    if (type === "job.stopping") Object.assign(job, { status: "stopping", sequence });
    if (type !== "job.ended") continue;
    open.delete(job.job_id);
    ended.push({ ...job, status: data.status, exit_code: data.exit_code, ended_at: ts, sequence });
    if (ended.length > MAX_ENDED_JOBS) ended.shift();
  }
  return [...ended, ...open.values()];
}

/** The library does not judge its user's own commands. A client is not that user, and may not lift the policy. */
export async function checkAdmitted(store: Store, row: SessionRow, command: string): Promise<void> {
  const { settings, config } = await latestSetup(store, row);
  const policy = await commandPolicyOf([Settings.shape.policy.parse(settings.policy)].flat());
  const pattern = policy.denyingPattern(command);
  const deniedBy = pattern === undefined ? undefined : refTo(pattern);
  const call = { name: bash.spec.name, intent: { kind: "run" as const, narrowTo: null, deniedBy } };
  const verdict = admit(...admissionFacts(config, bash.traits, call));
  if (verdict !== "admitted")
    throw new Problem(
      403,
      verdict,
      `the session's policy refuses this command (${verdict}); run it elsewhere`,
    );
  // A blueprint leaves it out with no policy.
  if (traitsOf(config, bash.spec.name) === undefined)
    throw new Problem(403, "no_bash", "the session has no bash tool; run the command elsewhere");
}
