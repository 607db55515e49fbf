// Cancels, resumes, rewinds and unloads a session, and returns its turn's result.

import * as z from "zod";
import { isOpen } from "../../../../model/turn/turn.ts";
import { latestResult } from "../../../views/latest-result.ts";
import {
  type Api,
  controllableRow,
  JsonObject,
  jsonBody,
  jsonReply,
  QueryFlag,
  queryCount,
  SessionParams,
  sessionRow,
} from "../api.ts";
import { liftPauses } from "../budgets.ts";
import type { ServerDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { hasTurnWaiting } from "../sessions.ts";
import { yieldingStore } from "../yielding-store.ts";
import { QuestionJson } from "./approvals.ts";
import { Undone } from "./changes.ts";

const Cancelled = z.object({ status: z.enum(["cancelled", "no_op"]), message: z.string() });
const Resumed = z.object({ resumed: z.boolean(), resumed_budgets: z.int(), session_id: z.string() });
const Rewound = z.object({
  to: z.int(),
  stopped_jobs: z.array(z.string()),
  stopping_jobs: z.array(z.string()),
  files: Undone.optional(),
});

const Result = z
  .object({
    type: z.literal("result"),
    session_id: z.string(),
    status: z.enum(["answered", "failed", "limit", "cancelled", "waiting"]),
    approvals: z.array(QuestionJson).optional(),
    reason: z.string().optional(),
    message: z.string().optional(),
    bound: JsonObject.optional(),
    retry_at: z.string().optional(),
    answer: z.string(),
    usage: z.record(z.string(), z.int()),
    changed_files: z.array(z.object({ path: z.string(), change: z.string() })),
    changed_files_partial: z.boolean(),
    verification: z.object({ verdict: z.string() }).optional(),
    abandoned_jobs: z.array(
      z.object({ job_id: z.string(), label: z.string(), subagent: z.literal(true).optional() }),
    ),
    children: z.array(z.object({})).optional(),
    journal_head: z.string(),
  })
  .meta({ id: "Result" });

export function addTurnRoutes(api: Api, deps: ServerDeps): void {
  const { control, store } = deps;

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/cancel",
      summary: "Stop the turn and the model's jobs",
      request: { params: SessionParams },
      responses: { 200: jsonReply(Cancelled, "They have stopped.") },
    },
    async ({ req, json }) => {
      const { id } = await controllableRow(deps, req.valid("param").id);
      const { cancelled } = await control.execute(id, { kind: "cancel" });
      const message = cancelled ? "The work has stopped." : "Nothing was running.";
      return json({ status: cancelled ? ("cancelled" as const) : ("no_op" as const), message }, 200);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/resume",
      summary: "Lift the pauses of the session's own budgets, and continue an unfinished turn",
      request: { params: SessionParams, query: z.object({ keep_paused: QueryFlag }) },
      responses: { 200: jsonReply(Resumed, "`resumed` is false if there was nothing to continue.") },
    },
    async ({ req, json }) => {
      const { id } = await controllableRow(deps, req.valid("param").id);
      const lifted = req.valid("query").keep_paused ? 0 : await liftPauses(deps, id);
      const { resumed } = await control.execute(id, { kind: "resume" });
      return json({ resumed, resumed_budgets: lifted, session_id: id }, 200);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/rewind",
      summary: "Take the conversation back to just after an event, and with `files` the files too",
      request: {
        params: SessionParams,
        body: jsonBody(
          z.strictObject({ to: z.int(), files: z.boolean().optional(), force: z.boolean().optional() }),
        ),
      },
      responses: { 200: jsonReply(Rewound, "The last event kept, and the later jobs.") },
    },
    async ({ req, json }) => {
      const { id } = await controllableRow(deps, req.valid("param").id);
      const { to, stoppedJobs, stoppingJobs, files } = await control.execute(id, {
        kind: "rewind",
        ...req.valid("json"),
      });
      return json({ to, stopped_jobs: stoppedJobs, stopping_jobs: stoppingJobs, files }, 200);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/unload",
      summary: "Unload an idle session, so that another process can open it",
      request: { params: SessionParams },
      responses: { 200: jsonReply(z.object({ unloaded: z.boolean() }), "False if it is busy.") },
    },
    async ({ req, json }) => {
      const { id } = await sessionRow(deps, req.valid("param").id);
      return json(await control.execute(id, { kind: "unload", force: false }), 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/result",
      summary: "Get the result of the latest turn; 409 until it has ended",
      description: "With `at`, the result of the latest turn that had ended by that event.",
      request: { params: SessionParams, query: z.object({ at: queryCount(1) }) },
      responses: { 200: jsonReply(Result, "The last line that `lawful run --json` would print.") },
    },
    async ({ req, json }) => {
      const { id } = req.valid("param");
      const { at } = req.valid("query");
      // In this order, a message that is read meanwhile is seen by one check or the other.
      const isWaiting = await hasTurnWaiting(deps, id);
      const row = await sessionRow(deps, id);
      if (at === undefined && (isWaiting || isOpen(row.phase) || row.phase === "interrupted"))
        throw new Problem(409, "turn_open", `the turn of ${row.id} has not ended; wait for it, or resume it`);
      const result = await latestResult(yieldingStore(store, req.raw.signal), row, at);
      if (result === null) throw new Problem(409, "no_turn", `${row.id} has had no turn; send it a message`);
      return json(result, 200);
    },
  );
}
