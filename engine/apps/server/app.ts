// All the routes as one application. Requests are authorized before they get here, in http/gate.ts.

import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { messageOf } from "../../base/errors.ts";
import { type Api, jsonReply } from "./api.ts";
import type { ServerDeps } from "./deps.ts";
import { openApiDocument } from "./openapi.ts";
import { notFound, Problem, problemOf } from "./problem.ts";
import { addAgentRoutes } from "./routes/agents.ts";
import { addApprovalRoutes } from "./routes/approvals.ts";
import { addBudgetRoutes } from "./routes/budgets.ts";
import { addChangeRoutes } from "./routes/changes.ts";
import { addEventRoutes } from "./routes/events.ts";
import { addJobRoutes } from "./routes/jobs.ts";
import { addMemoryRoutes } from "./routes/memories.ts";
import { addMessageRoutes } from "./routes/messages.ts";
import { addRecordRoutes } from "./routes/records.ts";
import { addSessionBudgetRoutes } from "./routes/session-budgets.ts";
import { addSessionRoutes } from "./routes/sessions.ts";
import { addToolResultRoutes } from "./routes/tool-results.ts";
import { addTurnRoutes } from "./routes/turns.ts";
import { addWorkspaceFileRoutes } from "./routes/workspace-files.ts";

const ROUTES: ((api: Api, deps: ServerDeps) => void)[] = [
  addAgentRoutes,
  addSessionRoutes,
  addTurnRoutes,
  addMessageRoutes,
  addToolResultRoutes,
  addApprovalRoutes,
  addEventRoutes,
  addBudgetRoutes,
  addSessionBudgetRoutes,
  addJobRoutes,
  addRecordRoutes,
  addChangeRoutes,
  addWorkspaceFileRoutes,
  addMemoryRoutes,
];

const PROBLEMS_NAMED = 10;

function newApi(): Api {
  return new OpenAPIHono({
    defaultHook(result) {
      if (result.success) return;
      const issues = result.error.issues.slice(0, PROBLEMS_NAMED);
      const problems = issues.map(({ path, message }) => `${path.join(".") || result.target}: ${message}`);
      throw new Problem(400, "bad_input", problems.join("; "));
    },
  });
}

function addOwnRoutes(app: Api): void {
  app.openAPIRegistry.registerPath({
    method: "get",
    path: "/health",
    summary: "Ask whether the server is up; it needs no token",
    responses: { 200: jsonReply(z.object({ status: z.literal("ok"), version: z.string() }), "It is.") },
  });
  let document: object | undefined;
  for (const base of ["", "/api", "/api/v1"]) {
    app.get(`${base}/health`, (context) => context.json({ status: "ok", version: manifest.version }));
    app.get(`${base}/openapi.json`, (context) => {
      document ??= openApiDocument(app);
      return context.json(document);
    });
  }
}

export function createApp(deps: ServerDeps, routes = ROUTES): Api {
  const api = newApi();
  for (const addRoutes of routes) addRoutes(api, deps);

  const app = newApi();
  app.route("/api/v1", api);
  addOwnRoutes(app);

  app.notFound(({ req }) =>
    notFound(`route ${req.method} ${req.path}; /api/openapi.json lists them`).response(),
  );
  app.onError((error, { req }) => {
    const problem = problemOf(error);
    // A client that disconnects aborts its request, which is not worth logging.
    if (problem === null && !req.raw.signal.aborted)
      deps.warn(`${req.method} ${req.path} failed: ${error.stack ?? messageOf(error)}`);
    return (problem ?? new Problem(500, "internal", "an internal error; the server's log has it")).response();
  });
  return app;
}
