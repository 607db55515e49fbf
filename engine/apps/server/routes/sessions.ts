import * as z from "zod";
import { forkStored } from "../../../session/fork.ts";
import { type Api, idSchema, jsonBody, jsonReply, noBodyIsEmpty, SessionParams, sessionRow } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { matchesSearch, PageQuery, Paging, paginate } from "../lists.ts";
import { ownersOf, type Profile, profileOf, putProfile, SessionJson, sessionJson } from "../sessions.ts";
import { createSession, NewSession } from "../setup/create.ts";
import { Tags, Title } from "../setup/fields.ts";
import { yieldingStore } from "../yielding-store.ts";

const SessionList = Paging.extend({ data: z.array(SessionJson), sessions: z.array(SessionJson) });
const Changes = z.strictObject({ title: Title.nullish(), tags: Tags.optional() });
const NewFork = Changes.extend({
  at: z.int().optional().describe("The sequence of the last event to share. By default the latest."),
});

export function addSessionRoutes(api: Api, deps: ServerDeps): void {
  const { store, engine, control } = deps;
  const shown = async (id: string) => sessionJson(deps, await sessionRow(deps, id));

  api.openapi(
    {
      method: "post",
      path: "/sessions",
      summary: "Create a session, from an agent or from none",
      middleware: noBodyIsEmpty,
      request: { body: { ...jsonBody(NewSession), required: false } },
      responses: { 201: jsonReply(SessionJson, "The session.") },
    },
    async ({ req, json }) => json(await shown(await createSession(deps, req.valid("json"))), 201),
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions",
      summary: "List every session of the home, newest first",
      request: { query: PageQuery.extend({ agent_id: idSchema("agent").optional() }) },
      responses: { 200: jsonReply(SessionList, "One page, under both keys.") },
    },
    async ({ req, json }) => {
      const { agent_id, ...query } = req.valid("query");
      const documents = agent_id || query.search ? await store.documents.list<Profile>("profile") : [];
      const profiles = new Map(documents.map(({ id, body }) => [id, body]));
      const found = (await store.sessions()).filter(({ id, name }) => {
        const profile = profiles.get(id);
        const isOfAgent = agent_id === undefined || profile?.agent_id === agent_id;
        return isOfAgent && matchesSearch([name, profile?.title, ...(profile?.tags ?? [])], query.search);
      });
      const { items, paging } = paginate(found, query, req.url);
      const [data, owners] = [[] as z.infer<typeof SessionJson>[], ownersOf(deps)];
      for (const row of items) data.push(await sessionJson(deps, row, owners));
      return json({ data, sessions: data, ...paging }, 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}",
      summary: "Get a session",
      request: { params: SessionParams },
      responses: { 200: jsonReply(SessionJson, "The session.") },
    },
    async ({ req, json }) => json(await shown(req.valid("param").id), 200),
  );

  api.openapi(
    {
      method: "patch",
      path: "/sessions/{id}",
      summary: "Change a session's title or tags",
      request: { params: SessionParams, body: jsonBody(Changes) },
      responses: { 200: jsonReply(SessionJson, "The session.") },
    },
    async ({ req, json }) => {
      const { id } = await sessionRow(deps, req.valid("param").id);
      await putProfile(deps, id, { ...(await profileOf(deps, id)), ...req.valid("json") });
      return json(await shown(id), 200);
    },
  );

  api.openapi(
    {
      method: "delete",
      path: "/sessions/{id}",
      summary: "Stop a session, and remove it for good with its subagents and its private directory",
      request: { params: SessionParams },
      responses: { 204: { description: "It is gone." } },
    },
    async (context) => {
      const { id, parentId } = await sessionRow(deps, context.req.valid("param").id);
      // A subagent is not deleted alone, and a request that is refused must not stop it.
      const hasParent = parentId !== null && (await store.find(parentId)).length > 0;
      if (!hasParent) await control.execute(id, { kind: "unload", force: true });
      await engine.deleteSession(id);
      return context.body(null, 204);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/fork",
      summary: "Make a session that shares this one's history, directory and profile",
      middleware: noBodyIsEmpty,
      request: { params: SessionParams, body: { ...jsonBody(NewFork), required: false } },
      responses: { 201: jsonReply(SessionJson, "The fork.") },
    },
    async ({ req, json }) => {
      const source = await sessionRow(deps, req.valid("param").id);
      const { at = source.head.sequence, ...changes } = req.valid("json");
      const { id } = await forkStored(engine.host, yieldingStore(store, req.raw.signal), source, at);
      await putProfile(deps, id, { ...(await profileOf(deps, source.id)), ...changes });
      return json(await shown(id), 201);
    },
  );
}
