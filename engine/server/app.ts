// The routes as one application. Who may call them is settled before a request gets here.
import { OpenAPIHono } from "@hono/zod-openapi";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../errors.ts";
import type { Api } from "./api.ts";
import { notFound, Problem, ProblemJson, problemOf } from "./problem.ts";
import { addAgentRoutes } from "./routes/agents.ts";
import { addBudgetRoutes } from "./routes/budgets.ts";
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
import type { Services } from "./services.ts";

const ROUTES: ((api: Api, services: Services) => void)[] = [
  addAgentRoutes,
  addSessionRoutes,
  addTurnRoutes,
  addMessageRoutes,
  addToolResultRoutes,
  addEventRoutes,
  addBudgetRoutes,
  addSessionBudgetRoutes,
  addJobRoutes,
  addRecordRoutes,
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

/** What holds for every route is said once. */
function documentAll({ openAPIRegistry: registry }: Api): void {
  const content = { "application/problem+json": { schema: ProblemJson } };
  for (const definition of registry.definitions) {
    if (definition.type !== "route") continue;
    definition.route.responses.default = { description: "What went wrong, and the fix.", content };
    // The token is for TCP. The socket needs none.
    definition.route.security = [{ token: [] }, {}];
  }
  registry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
}

export function createApp(services: Services): Api {
  const api = newApi();
  for (const addRoutes of ROUTES) addRoutes(api, services);
  documentAll(api);

  const app = newApi();
  app.route("/api/v1", api);
  for (const path of ["/health", "/api/health", "/api/v1/health"])
    app.get(path, (context) => context.json({ status: "ok", version: manifest.version }));
  for (const path of ["/openapi.json", "/api/openapi.json", "/api/v1/openapi.json"])
    app.doc31(path, { openapi: "3.1.0", info: { title: "lawful", version: manifest.version } });

  app.notFound(({ req }) =>
    notFound(`route ${req.method} ${req.path}; /api/openapi.json lists them`).response(),
  );
  app.onError((error, { req }) => {
    const problem = problemOf(error);
    // A caller that has left ends the work that was for it, which is no fault.
    if (problem === null && !req.raw.signal.aborted)
      services.warn(`${req.method} ${req.path} failed: ${error.stack ?? messageOf(error)}`);
    return (problem ?? new Problem(500, "internal", "an internal error; the server's log has it")).response();
  });
  return app;
}
