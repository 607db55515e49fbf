import type { Config } from "../../model/session/schema/config.ts";
import type { SessionSetup } from "../../model/session/schema/facts.ts";
import type { AddedPolicies } from "../../model/session/schema/policies.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Project } from "../base/project-files.ts";
import type { Settings } from "../base/settings/schema.ts";
import type { Feature } from "../core/feature.ts";
import type { Loop } from "../core/loop.ts";
import type { Observation } from "../core/observation.ts";
import type { Provider } from "../core/provider.ts";
import { type PutText, resolveTexts, type Texts, type WithTexts } from "../core/texts.ts";
import type { Tool } from "../core/tool.ts";
import { intentOf, type ReplyContext } from "../features/calls/observations.ts";
import type { McpPlan } from "../features/mcp/plan.ts";
import type { SessionPolicies } from "../features/policies/index.ts";
import { type EarlierPolicies, storedConfig } from "./policies.ts";
import type { ToolSetup } from "./tool-setup.ts";

/** What a rerun puts in place of a session's models, and around its tools. */
export interface SessionPlayback extends Feature {
  providers: ReadonlyMap<string, Provider>;
  wrap(tool: Tool): Tool;
}

/** Shared by a rerun's session and its subagents. */
export interface Playback {
  /** The name that they all have for their model. */
  model: string;
  attach(sessionId: string, loop: Loop, plan: Plan): SessionPlayback;
}

export interface Plan extends ReplyContext {
  setup: WithTexts<SessionSetup>;
  config: Config;
  policies?: SessionPolicies | undefined;
  settings: Settings;
  /** For every model that the session may call. */
  providers: ReadonlyMap<string, Provider>;
  mcp: McpPlan;
  /** With it, there are no providers. */
  playback?: Playback | undefined;
  /** For a new session: that the project lists MCP servers which were not asked for. */
  unusedServers?: string | null;
  /** The tools and blueprints that are available to its subagents. */
  supplies: ToolSetup["supplies"];
  /** Where its instructions and skills come from. For a subagent in a copy, that is the original directory. */
  project: Project;
  /** The real paths of its skills' folders. */
  skills: string[];
  /** One for each file that is skipped, and each setting in the project's file that was ignored. */
  warnings?: string[];
  /** What was assumed, for a person who watches the run. */
  notices?: string[];
}

/** What a stored session was last set up with. */
export interface StoredSetup {
  setup: WithTexts<SessionSetup>;
  config: Config;
  /** For a subagent that its parent opens: the directories that it must not write. */
  parentDirectories?: string[];
  /** A subagent that its parent opens has that parent's. */
  project?: Project;
  /** Where the policies that it must keep come from. */
  policies?: EarlierPolicies | undefined;
  playback?: Playback | undefined;
}

export function setupFrom(
  { model, cwd, system, tools, settings, wire }: WithTexts<SessionSetup>,
  put: PutText,
): SessionSetup {
  return {
    model,
    cwd,
    system: put(system),
    tools: put(tools),
    settings: put(settings),
    ...(wire && { wire }),
  };
}

/** Calls that were pending at a crash were parsed under the old policy, so they are parsed again. */
export function observeSetup(
  plan: Plan,
  state: SessionState,
  texts: Texts,
  added?: WithTexts<AddedPolicies>,
): Observation {
  return (put) => {
    const intents = Object.entries(state.calls).map(([id, call]) => [
      id,
      intentOf(resolveTexts(call, texts), plan, put),
    ]);
    return {
      type: "configure",
      setup: setupFrom(plan.setup, put),
      config: storedConfig(plan, put),
      ...(intents.length > 0 && { intents: Object.fromEntries(intents) }),
      ...(added && { added: { note: put(added.note), memory: added.memory } }),
    };
  };
}
