// Lists and answers the calls that wait for approval.
import * as z from "zod";
import { type Caller, mayApprove } from "../../../../model/hosting/access.ts";
import { waitAtMost } from "../../../base/timeout.ts";
import {
  approvalOf,
  MAX_BY_LENGTH,
  MAX_REASON_LENGTH,
  NotWaiting,
} from "../../../features/approvals/inbox.ts";
import { type Api, idSchema, JsonObject, jsonBody, jsonReply, noBodyIsEmpty, sessionRow } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { PageQuery, Paging, paginate } from "../lists.ts";
import { notFound, Problem } from "../problem.ts";

/** How long an answer waits for its session to continue, so that the caller's next request sees that. */
const CONTINUE_MS = 2000;

export const QuestionJson = z.object({
  id: z.string(),
  law: z.string().describe("The name of the policy that asks."),
  says: z.string(),
  tool_call: z.object({ id: z.string(), name: z.string(), arguments: JsonObject }),
  writes: z.string().optional().describe("If the call has run: its changes, which were put back."),
});

const Approval = QuestionJson.extend({
  type: z.literal("approval"),
  session_id: idSchema("session"),
  root_session_id: idSchema("session"),
  cwd: z.string(),
  requested_at: z.string(),
  expires_at: z.string(),
}).meta({ id: "Approval" });

const Answered = z
  .object({
    ...Approval.shape,
    type: z.literal("answer"),
    approved: z.boolean(),
    by: z.string(),
    reason: z.string().nullable(),
    continues: z
      .boolean()
      .describe("False if no server started the turn and nobody has it open. Then resume it."),
  })
  .meta({ id: "ApprovalAnswer" });

const ApprovalParams = z.object({
  id: z.string().regex(/^(approval|write)_[0-9a-f]{32}$/, "must be the whole id of a question"),
});

/** The journal records the name that a caller claims, and how the server knew the caller. */
const CREDENTIALS: Partial<Record<Caller, string>> = {
  owner: "socket",
  key_holder: "API key",
  approver: "approval key",
};

const AnswerBody = z.strictObject({
  by: z
    .string()
    .max(MAX_BY_LENGTH - 20)
    .optional()
    .describe("Who answers. The server adds which key was used."),
  reason: z.string().max(MAX_REASON_LENGTH).optional(),
});

const ANSWERS = {
  approve: "Let a waiting call run, once; on TCP it takes LAWFUL_APPROVAL_KEY",
  deny: "Refuse a waiting call",
};

function addAnswerRoute(
  api: Api,
  { engine, store, control }: ServerDeps,
  answer: keyof typeof ANSWERS,
): void {
  api.openapi(
    {
      method: "post",
      path: `/approvals/{id}/${answer}`,
      summary: ANSWERS[answer],
      middleware: [noBodyIsEmpty],
      request: { params: ApprovalParams, body: { ...jsonBody(AnswerBody), required: false } },
      responses: { 200: jsonReply(Answered, "The answer is durable.") },
    },
    async ({ req, json, env }) => {
      const { caller = "stranger", credential = CREDENTIALS[caller] ?? "HTTP" } = (env ?? {}) as {
        caller?: Caller;
        credential?: string;
      };
      if (answer === "approve" && !mayApprove(caller))
        throw new Problem(
          403,
          "forbidden",
          "LAWFUL_API_KEY cannot approve; start the server with LAWFUL_APPROVAL_KEY and send that, or use the socket",
        );
      const [{ id }, { by, reason }] = [req.valid("param"), req.valid("json")];
      const [row] = await store.approvals.get([id]);
      const answered = await engine.approvals[answer](id, {
        by: by ? `${by} (${credential})` : credential,
        reason,
      }).catch((error) => {
        throw error instanceof NotWaiting ? new Problem(409, "not_waiting", error.message) : error;
      });
      // The answer is safe whatever happens now: whoever owns the session, or is next to, reads it.
      if (row?.isServed)
        await waitAtMost(
          CONTINUE_MS,
          control.execute(answered.root_session_id, { kind: "wake" }).catch(() => {}),
        );
      return json(answered, 200);
    },
  );
}

export function addApprovalRoutes(api: Api, deps: ServerDeps): void {
  const { approvals } = deps.engine;

  api.openapi(
    {
      method: "get",
      path: "/approvals",
      summary: "List the calls that wait for approval, oldest first",
      request: {
        query: PageQuery.omit({ search: true }).extend({ session_id: idSchema("session").optional() }),
      },
      responses: {
        200: jsonReply(
          Paging.extend({ data: z.array(Approval) }),
          "With `session_id`, its own and its subagents'.",
        ),
      },
    },
    async ({ req, json }) => {
      const { session_id, ...page } = req.valid("query");
      if (session_id !== undefined) await sessionRow(deps, session_id);
      const rows = await deps.store.approvals.waiting(deps.engine.host.clock.wall().getTime(), session_id);
      const { items, paging } = paginate(rows, page, req.url);
      return json(
        { data: await Promise.all(items.map((row) => approvalOf(deps.store, row))), ...paging },
        200,
      );
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/approvals/{id}",
      summary: "Get a call that waits for approval",
      request: { params: ApprovalParams },
      responses: { 200: jsonReply(Approval, "It is still waiting.") },
    },
    async ({ req, json }) => {
      const { id } = req.valid("param");
      const approval = await approvals.get(id);
      if (approval === null) throw notFound(`waiting question ${id}`);
      return json(approval, 200);
    },
  );

  addAnswerRoute(api, deps, "approve");
  addAnswerRoute(api, deps, "deny");
}
