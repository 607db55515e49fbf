// Creates a session for a request. It is closed at once: its first message loads it.
import * as z from "zod";
import { badInput } from "../../../base/errors.ts";
import { newId } from "../../../base/ids.ts";
import { type Agent, AgentName, agentAt } from "../agents.ts";
import { Ignored, idSchema } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { putProfile } from "../sessions.ts";
import { inDirectory } from "./directory.ts";
import { SetupFields, Title, UNSTORED_FIELDS } from "./fields.ts";
import { optionsOf } from "./options.ts";

export const NewSession = SetupFields.extend({
  ...UNSTORED_FIELDS,
  id: idSchema("session").nullish(),
  agent_id: idSchema("agent").nullish(),
  agent_name: AgentName.nullish(),
  title: Title.nullish(),
  locale: z.string().max(64).nullish(),
  model_id: z.string().nullish().describe("Another name for model."),
  cwd: z
    .string()
    .nullish()
    .describe("An absolute path. Without it, the session gets a new private directory."),
  workspace_id: z.null("a workspace cannot be shared by its id; give its directory as cwd").optional(),
  hints: Ignored,
});
type NewSession = z.infer<typeof NewSession>;

async function agentOf(deps: ServerDeps, { agent_id, agent_name }: NewSession): Promise<Agent | null> {
  const reference = agent_id ?? agent_name;
  if (!reference) return null;
  const agent = await agentAt(deps, reference);
  if (agent_name && agent_name !== agent.name)
    throw badInput(`${agent.id} is not named "${agent_name}"; give agent_id or agent_name alone`);
  if (agent.body.status === "archived")
    throw new Problem(
      409,
      "archived",
      `the agent ${agent.name} is archived; set its status to "active" first`,
    );
  return agent;
}

/** Resolves to its id. */
export async function createSession(deps: ServerDeps, given: NewSession): Promise<string> {
  const { engine, store } = deps;
  const id = given.id ?? newId("session");
  if ((await store.find(id)).length > 0)
    throw new Problem(409, "exists", `${id} exists; use it, or give another id`);

  const agent = await agentOf(deps, given);
  const asked = [...(agent ? [agent.body] : []), { ...given, model: given.model ?? given.model_id }];
  const options = await optionsOf(deps, asked, agent?.id);
  const files = asked.flatMap(({ initial_files }) => initial_files ?? []);
  const profile = {
    agent_id: agent?.id ?? null,
    title: given.title ?? null,
    tags: given.tags ?? [],
    locale: given.locale ?? null,
    capabilities: given.capabilities ?? [],
  };

  await inDirectory({ home: engine.host.home, sessionId: id, cwd: given.cwd, files }, async (cwd) => {
    const session = await engine.createSession({ ...options, id, cwd });
    try {
      await session.close();
      await putProfile(deps, id, profile);
    } catch (error) {
      await engine.deleteSession(id);
      throw error;
    }
  });
  return id;
}
