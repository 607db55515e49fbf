import * as z from "zod";
import {
  type Api,
  controllableRow,
  idSchema,
  JsonObject,
  jsonBody,
  jsonReply,
  SessionParams,
  sessionRow,
} from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { checkAdmitted, JobJson, listJobs } from "../jobs.ts";
import { notFound } from "../problem.ts";
import { yieldingStore } from "../yielding-store.ts";

const Command = z.strictObject({ command: z.string().regex(/\S/, "is empty; give a command") });

const CommandResult = z.object({
  job_id: z.string(),
  status: z.string().describe('"detached" if it is still running.'),
  success: z.boolean().nullable().describe("Null while it is detached."),
  exit_code: z.int().optional(),
  error: z.string().optional(),
  text: z.string(),
  output: JsonObject,
});

export function addJobRoutes(api: Api, deps: ServerDeps): void {
  const { store, control } = deps;

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/jobs",
      summary: "List a session's jobs",
      request: { params: SessionParams },
      responses: {
        200: jsonReply(z.object({ data: z.array(JobJson) }), "The latest that ended, then the others."),
      },
    },
    async ({ req, json }) => {
      const row = await sessionRow(deps, req.valid("param").id);
      return json({ data: await listJobs(yieldingStore(store, req.raw.signal), row) }, 200);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/jobs",
      summary: "Run a command as a job, if the session's policy admits it",
      request: { params: SessionParams, body: jsonBody(Command) },
      responses: { 201: jsonReply(CommandResult, "It has ended, or has outlasted the blocking budget.") },
    },
    async ({ req, json }) => {
      const [row, { command }] = [await controllableRow(deps, req.valid("param").id), req.valid("json")];
      await checkAdmitted(yieldingStore(store, req.raw.signal), row, command);
      return json(await control.execute(row.id, { kind: "command", command }), 201);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/jobs/{job_id}/cancel",
      summary: "Stop a job",
      request: { params: SessionParams.extend({ job_id: idSchema("job") }) },
      responses: {
        200: jsonReply(z.object({ status: z.enum(["stopping", "no_op"]) }), '"no_op" if it had ended.'),
      },
    },
    async ({ req, json }) => {
      const { id, job_id: job } = req.valid("param");
      const row = await controllableRow(deps, id);
      const { found } = await control.execute(id, { kind: "stop_job", job });
      if (found) return json({ status: "stopping" as const }, 200);
      const jobs = await listJobs(yieldingStore(store, req.raw.signal), row);
      if (!jobs.some(({ job_id }) => job_id === job)) throw notFound(`job ${job} in ${id}`);
      return json({ status: "no_op" as const }, 200);
    },
  );
}
