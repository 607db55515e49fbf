import * as z from "zod";
import { badInput } from "../../../base/errors.ts";
import {
  type Agent,
  AgentBody,
  AgentJson,
  agentAt,
  agentJson,
  findAgent,
  putAgent,
  saveAgent,
} from "../agents.ts";
import { type Api, idSchema, jsonBody, jsonReply, QueryFlag } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { matchesSearch, PageQuery, Paging, paginate } from "../lists.ts";
import { UNSTORED_FIELDS } from "../setup/fields.ts";

const ID_OR_NAME = /^(agent_[0-9a-f]{32}|[a-z0-9]+(-[a-z0-9]+)*)$/;
const Params = z.object({ id: z.string().regex(ID_OR_NAME, "must be an agent's id or its name") });

const Whole = z.strictObject({
  ...AgentBody.shape,
  ...UNSTORED_FIELDS,
  id: idSchema("agent").nullish(),
  status: AgentBody.shape.status.optional(),
  default_model_id: z.string().nullish().describe("Another name for model."),
});
const Changes = Whole.omit({ id: true }).partial();

const AgentList = Paging.extend({ data: z.array(AgentJson), agents: z.array(AgentJson) });

function fieldsIn({ default_model_id, ...fields }: z.infer<typeof Changes>): object {
  return { ...(default_model_id !== undefined && { model: default_model_id }), ...fields };
}

/** Some clients cannot send these, and applying an agent again must not lift its restrictions. */
function keptOf({ body }: Agent): object {
  const { description, tags, network_access, max_iterations, settings, memories } = body;
  return { description, tags, network_access, max_iterations, settings, memories };
}

export function addAgentRoutes(api: Api, deps: ServerDeps): void {
  api.openapi(
    {
      method: "post",
      path: "/agents",
      summary: "Create an agent, or update the one with this id or else this name",
      request: { body: jsonBody(Whole) },
      responses: { 201: jsonReply(AgentJson, "The agent.") },
    },
    async ({ req, json }) => {
      const given = req.valid("json");
      const earlier = await findAgent(deps, given.id ?? given.name);
      const body = { status: "active", ...(earlier && keptOf(earlier)), ...fieldsIn(given) };
      return json(agentJson(await saveAgent(deps, given.id ?? undefined, body)), 201);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/agents",
      summary: "List agents, newest first",
      request: { query: PageQuery.extend({ include_archived: QueryFlag }) },
      responses: { 200: jsonReply(AgentList, "One page, under both keys.") },
    },
    async ({ req, json }) => {
      const query = req.valid("query");
      const all = await deps.store.documents.list<Agent["body"]>("agent");
      const found = all
        .filter(({ body }) => query.include_archived || body.status === "active")
        .filter(({ body }) => matchesSearch([body.name, body.display_name, body.description], query.search));
      const { items, paging } = paginate(found.reverse(), query, req.url);
      const data = items.map(agentJson);
      return json({ data, agents: data, ...paging }, 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/agents/{id}",
      summary: "Get an agent by its id or its name",
      request: { params: Params },
      responses: { 200: jsonReply(AgentJson, "The agent.") },
    },
    async ({ req, json }) => json(agentJson(await agentAt(deps, req.valid("param").id)), 200),
  );

  api.openapi(
    {
      method: "put",
      path: "/agents/{id}",
      summary: "Create an agent at this id or name, or replace it whole",
      request: { params: Params, body: jsonBody(Whole) },
      responses: { 200: jsonReply(AgentJson, "It was replaced."), 201: jsonReply(AgentJson, "It is new.") },
    },
    async ({ req, json }) => {
      const [{ id: reference }, given] = [req.valid("param"), req.valid("json")];
      const isId = reference.startsWith("agent_");
      if (reference !== (isId ? (given.id ?? reference) : given.name))
        throw badInput(`the path names ${reference}, and the body another agent; make them agree`);
      const earlier = await findAgent(deps, reference);
      const id = isId ? reference : (given.id ?? undefined);
      const agent = agentJson(await saveAgent(deps, id, { status: "active", ...fieldsIn(given) }));
      return earlier === null ? json(agent, 201) : json(agent, 200);
    },
  );

  api.openapi(
    {
      method: "patch",
      path: "/agents/{id}",
      summary: "Change the fields that are given; null clears one",
      request: { params: Params, body: jsonBody(Changes) },
      responses: { 200: jsonReply(AgentJson, "The agent.") },
    },
    async ({ req, json }) => {
      const { id, body } = await agentAt(deps, req.valid("param").id);
      return json(agentJson(await saveAgent(deps, id, { ...body, ...fieldsIn(req.valid("json")) })), 200);
    },
  );

  api.openapi(
    {
      method: "delete",
      path: "/agents/{id}",
      summary: "Archive an agent",
      request: { params: Params },
      responses: { 204: { description: "Its sessions continue, and no new one can be made from it." } },
    },
    async (context) => {
      const { id, body } = await agentAt(deps, context.req.valid("param").id);
      await putAgent(deps, id, { ...body, status: "archived" });
      return context.body(null, 204);
    },
  );
}
