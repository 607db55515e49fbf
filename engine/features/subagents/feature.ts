// Subagents: the tools that spawn and steer them, and the supervisor that runs them.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import type { SubagentServices, Subagents } from "../calls/subagents.ts";
import { agents } from "./agents-tool.ts";
import { spawnAgent } from "./spawn-agent.ts";
import { Supervisor, type SupervisorDeps } from "./supervisor.ts";

export const SUBAGENT_TOOLS: readonly Tool<SubagentServices>[] = [spawnAgent, agents];

export function subagentsFeature(deps: SupervisorDeps): Feature & SubagentServices {
  const supervisor = new Supervisor(deps);
  let service: Promise<Subagents> | undefined;
  const subagents = (): Promise<Subagents> => {
    service ??= import("./service.ts").then(
      ({ SubagentService }) => new SubagentService(deps.parent, supervisor),
    );
    return service;
  };
  return {
    subagents,
    tools: withServices(SUBAGENT_TOOLS, { subagents }),
    onEvent: (event, state) => supervisor.onEvent(event, state),
    report: (workId, put) => supervisor.report(workId, put),
    close: () => supervisor.close(),
    abandon: () => supervisor.abandon(),
  };
}
