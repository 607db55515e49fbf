// The tools of `lawful mcp`. None of them takes a setting, or answers an approval.
import { McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { Currency } from "../../../model/limits/budget.ts";
import manifest from "../../../package.json" with { type: "json" };
import { badInput } from "../../base/errors.ts";
import { storedSource } from "../../core/source.ts";
import { withChanges } from "../../session/changes/read.ts";
import { latestResult } from "../../views/latest-result.ts";
import { auditReply, diffReply, outcomeReply } from "./replies.ts";
import type { Runs } from "./runs.ts";

const INSTRUCTIONS =
  "Hands a coding task to an agent that works unattended in the operator's directory, under the operator's policies " +
  "and limits. It knows nothing of your conversation, so give agent_run the whole task.";

const session_id = z.string().describe("As agent_run returned it.");
const OfSession = z.strictObject({ session_id });

const RunArguments = z.strictObject({
  message: z.string().describe("The task."),
  session_id: z
    .string()
    .optional()
    .describe("Sends the message to this earlier session, and not to a new one."),
  budget_limit: z
    .number()
    .optional()
    .describe("Stop once this is spent. A lower limit of the operator's still holds."),
  budget_soft_limit: z.number().optional().describe("Pause once this is spent."),
  budget_currency: Currency.optional().describe("Of both limits; usd by default. A credit is 1,000 tokens."),
});

const DiffArguments = OfSession.extend({
  from: z.int().optional().describe("Only the changes after the event of this number."),
  to: z.int().optional().describe("Only the changes up to the event of this number."),
});

const READS = { readOnlyHint: true, openWorldHint: false };

function addRunTools(server: McpServer, runs: Runs): void {
  server.registerTool(
    "agent_run",
    {
      description: "Runs a task to its end, and returns the answer. It may edit files and run commands.",
      inputSchema: RunArguments,
    },
    async (given, context) => outcomeReply(await runs.run(given, context)),
  );
  server.registerTool(
    "session_resume",
    {
      description:
        "Continues a run that waited for an approval, once a person has answered. It approves nothing.",
      inputSchema: OfSession,
    },
    async (given, context) => outcomeReply(await runs.resume(given.session_id, context)),
  );
}

function addReadTools(server: McpServer, runs: Runs): void {
  const { engine } = runs;
  server.registerTool(
    "session_result",
    {
      description: "A session's latest answer, with its status, cost and changed files.",
      inputSchema: OfSession,
      annotations: READS,
    },
    async (given) => {
      const { store, row } = await runs.find(given.session_id);
      const status = await engine.statusOf(store, row);
      const result = status === "running" || status === "interrupted" ? null : await latestResult(store, row);
      if (result === null) throw badInput(`${row.id} has no result, as its status is "${status}"`);
      return outcomeReply({ result, notes: [] });
    },
  );
  server.registerTool(
    "session_diff",
    {
      description: "What a session changed in its files, as a git patch with secrets masked.",
      inputSchema: DiffArguments,
      annotations: READS,
    },
    async ({ session_id: id, ...range }) => {
      const { store, row } = await runs.find(id);
      return withChanges(storedSource(store, row), engine.host.home, (changes) =>
        diffReply(changes, range, engine.host),
      );
    },
  );
  server.registerTool(
    "session_audit",
    {
      description:
        'Checks a session\'s journal, and derives every decision again. It has passed only if "ok" is true.',
      inputSchema: OfSession,
      annotations: READS,
    },
    async (given) => {
      const { store, row } = await runs.find(given.session_id);
      const { auditJournal } = await import("../../audit/replay.ts");
      return auditReply(await auditJournal(storedSource(store, row)));
    },
  );
}

export function createServer(runs: Runs): McpServer {
  const server = new McpServer(
    { name: manifest.name, version: manifest.version },
    { instructions: INSTRUCTIONS },
  );
  addRunTools(server, runs);
  addReadTools(server, runs);
  return server;
}
