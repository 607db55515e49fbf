// The OpenAPI document. It is made when it is asked for, so it has the routes that were added late too.
import manifest from "../../../package.json" with { type: "json" };
import type { Api } from "./api.ts";
import { ProblemJson } from "./problem.ts";

const FAILURE = {
  description: "What went wrong, and the fix.",
  content: { "application/problem+json": { schema: ProblemJson } },
};

/** Generators name a client's methods by it: GET /api/v1/agents/{id} is getAgentsById. */
function operationIdOf(method: string, path: string): string {
  const words =
    path
      .replace(/^\/api\/v1/, "")
      .replaceAll("{", "by ")
      .match(/[a-z]+/g) ?? [];
  return method + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}

export function openApiDocument(app: Api): object {
  const { openAPIRegistry: registry } = app;
  for (const definition of registry.definitions) {
    if (definition.type !== "route") continue;
    const { route } = definition;
    route.operationId = operationIdOf(route.method, route.path);
    route.responses.default = FAILURE;
    // The token is for TCP. The socket needs none.
    route.security = [{ token: [] }, {}];
  }
  registry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  return app.getOpenAPI31Document({ openapi: "3.1.0", info: { title: "lawful", version: manifest.version } });
}
