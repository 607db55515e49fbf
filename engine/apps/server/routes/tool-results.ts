// Takes the results of the tools that a client runs.
import * as z from "zod";
import { type Api, jsonBody, jsonReply, SessionParams, sessionRow } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { MAX_LISTED } from "../lists.ts";
import { Problem } from "../problem.ts";
import { SessionStatus, sessionJson } from "../sessions.ts";

const ToolResult = z.object({
  tool_call_id: z.string(),
  result: z.unknown().optional().describe("The model gets a string as it is, and anything else as JSON."),
  error: z.string().nullish(),
});

const ToolResults = z.object({ tool_results: z.array(ToolResult).min(1).max(MAX_LISTED) });
const Accepted = z.object({ accepted: z.int(), status: SessionStatus });

function resultOf({ tool_call_id: callId, result = null, error = null }: z.infer<typeof ToolResult>) {
  const output = typeof result === "string" ? result : JSON.stringify(result);
  return { callId, output: result === null ? "" : output, error: error === "" ? "The tool failed." : error };
}

export function addToolResultRoutes(api: Api, deps: ServerDeps): void {
  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/tool-results",
      summary: "Answer some or all of the calls in a tool.call_requested event",
      request: { params: SessionParams, body: jsonBody(ToolResults) },
      responses: { 200: jsonReply(Accepted, "Those that a call was waiting for are journaled.") },
    },
    async ({ req, json }) => {
      const { id, gist } = await sessionRow(deps, req.valid("param").id);
      // Clients match this message, and then retry.
      const notWaiting = new Problem(409, "not_waiting", `${id} is not waiting for tool results`);
      if (!gist?.awaitsClient) throw notWaiting;

      const results = req.valid("json").tool_results.map(resultOf);
      const { waiting, accepted } = await deps.control.execute(id, { kind: "tool_results", results });
      if (!waiting) throw notWaiting;
      if (accepted === 0) {
        const detail = `${id} is not waiting for tool results with these ids; take them from tool.call_requested`;
        throw new Problem(409, "not_waiting", detail);
      }
      const { status } = await sessionJson(deps, await sessionRow(deps, id));
      return json({ accepted, status }, 200);
    },
  );
}
