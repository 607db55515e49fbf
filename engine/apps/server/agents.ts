// Agents: named setups from which sessions are made. A session keeps the setup that it was made with.
import * as z from "zod";
import { badInput } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import type { Document } from "../../core/document-store.ts";
import { idSchema } from "./api.ts";
import type { ServerDeps } from "./deps.ts";
import { notFound, Problem } from "./problem.ts";
import { checkFiles } from "./setup/directory.ts";
import { HARNESS_ID, SetupFields, Title } from "./setup/fields.ts";
import { optionsOf } from "./setup/options.ts";

export const AgentName = z
  .string()
  .max(64)
  .regex(/^[a-z0-9]+(-[a-z0-9]+)*$/, "must be lowercase letters and digits, in groups joined by hyphens");

export const AgentBody = z.object({
  ...SetupFields.shape,
  name: AgentName,
  system_prompt: z.string(),
  display_name: Title.nullish(),
  description: z.string().nullish(),
  status: z.enum(["active", "archived"]),
});
type AgentBody = z.infer<typeof AgentBody>;
export type Agent = Document<AgentBody>;

export const AgentJson = AgentBody.extend({
  id: idSchema("agent"),
  default_model_id: z.string().nullish(),
  harness_id: z.string(),
  created_at: z.string(),
  updated_at: z.string(),
}).meta({ id: "Agent" });

export function agentJson({ id, body, createdAt, updatedAt }: Agent): z.infer<typeof AgentJson> {
  return {
    id,
    ...body,
    default_model_id: body.model,
    tags: body.tags ?? [],
    capabilities: body.capabilities ?? [],
    tools: (body.tools ?? []).map((tool) => ({ ...tool, type: "client_side" })),
    initial_files: body.initial_files ?? [],
    harness_id: HARNESS_ID,
    created_at: createdAt,
    updated_at: updatedAt,
  };
}

/** By id or by name. */
export function findAgent({ store }: ServerDeps, reference: string): Promise<Agent | null> {
  return store.documents.get<AgentBody>("agent", reference);
}

export async function agentAt(deps: ServerDeps, reference: string): Promise<Agent> {
  const agent = await findAgent(deps, reference);
  if (agent === null) throw notFound(`agent ${reference}`);
  return agent;
}

export function putAgent({ store, engine }: ServerDeps, id: string, body: AgentBody): Promise<Agent> {
  return store.documents.put("agent", { id, name: body.name, body }, engine.host.clock.wall());
}

/** Validated now rather than at its first session, so that its author gets the error. With no id, the name identifies it. */
export async function saveAgent(deps: ServerDeps, id: string | undefined, given: unknown): Promise<Agent> {
  const { data: body, error } = AgentBody.safeParse(given);
  if (error) throw badInput(z.prettifyError(error));
  await optionsOf(deps, [body]);
  checkFiles(body.initial_files ?? []);
  const chosen = id ?? (await findAgent(deps, body.name))?.id ?? newId("agent");
  return putAgent(deps, chosen, body).catch(async (failure: unknown) => {
    const holder = await findAgent(deps, body.name);
    if (holder === null || holder.id === chosen) throw failure;
    // Another request has just made it.
    if (id === undefined) return putAgent(deps, holder.id, body);
    throw new Problem(409, "exists", `${holder.id} is named "${body.name}"; choose another name`);
  });
}
