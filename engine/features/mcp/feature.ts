// MCP servers, and the `dyn` tool through which the model reaches them and the kernel's functions.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import type { ToolSource } from "../calls/tool-source.ts";
import { type DynServices, dyn, REMOTE } from "./dyn.ts";
import { maskLogins } from "./oauth/store.ts";
import type { LoginContext } from "./oauth/tokens.ts";
import type { McpPlan } from "./plan.ts";
import { McpServer } from "./server.ts";

export const MCP_TOOLS: readonly Tool<DynServices>[] = [dyn];

export function mcpFeature(plan: McpPlan, context: LoginContext, kernelFunctions: ToolSource): Feature {
  maskLogins(context.secrets, context.home);
  const servers = new Map(plan.servers.map((server) => [server.name, new McpServer(server, context)]));
  const sources = new Map<string, ToolSource>([...servers, [REMOTE, kernelFunctions]]);
  const close = async (force: AbortSignal): Promise<void> => {
    await Promise.all([...servers.values()].map((server) => server.close(force)));
  };
  return { tools: withServices(MCP_TOOLS, { sources }), close, abandon: () => close(AbortSignal.abort()) };
}
