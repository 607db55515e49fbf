// Memories. The server cannot tell one user from another, so it serves no agent's or user's own store.
import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { type MemoryRefusal, MemoryRefused } from "../../../core/memory-store.ts";
import type { MemoryInfo } from "../../../features/memories/info.ts";
import { type Api, idSchema, jsonBody, jsonReply } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { notFound, Problem } from "../problem.ts";
import { addMemoryFileRoutes } from "./memory-files.ts";

const Status = z.enum(["active", "archived"]);

const Memory = z.object({
  id: z.string(),
  name: z.string(),
  description: z.string().nullable(),
  status: Status,
  source: z.object({ provider: z.literal("manual") }),
  source_type: z.literal("manual"),
  sync_status: z.literal("idle"),
  is_readonly: z.literal(false),
  size_bytes: z.int(),
  created_at: z.string(),
  updated_at: z.string(),
});

const described = { description: z.string().nullish(), source: z.record(z.string(), z.unknown()).nullish() };
const Creation = z.object({ id: idSchema("mem").nullish(), name: z.string(), ...described });
const Change = z.object({ name: z.string().nullish(), status: Status.nullish(), ...described });
const params = z.object({ id: idSchema("mem") });

const STATUSES: Record<MemoryRefusal, number> = {
  missing: 404,
  taken: 409,
  archived: 409,
  clash: 409,
  stale: 409,
  too_large: 413,
  full: 413,
};

function noSyncing(): Problem {
  const detail = "memories are not synced from git here; leave out source, and put the files in through /fs";
  return new Problem(400, "not_supported", detail);
}

function checkSource({ source }: Pick<z.infer<typeof Creation>, "source">): void {
  if (source && (source.type ?? source.provider) !== "manual") throw noSyncing();
}

function shown({ scope: _, ...memory }: MemoryInfo): z.infer<typeof Memory> {
  const manual = { source: { provider: "manual" }, source_type: "manual", sync_status: "idle" } as const;
  return { ...memory, ...manual, is_readonly: false };
}

function addGuards(api: Api, { engine }: ServerDeps): void {
  api.use("/memories/*", async (context, next) => {
    await next();
    const { error } = context;
    if (!(error instanceof MemoryRefused)) return;
    const code = error.reason === "missing" ? "not_found" : error.reason;
    context.res = new Problem(STATUSES[error.reason], code, error.message).response();
  });
  api.use("/memories/:id/*", async (context, next) => {
    const id = context.req.param("id");
    const memory = await engine.memories.get(id).catch((error) => {
      if (!(error instanceof MemoryRefused)) throw error;
    });
    if (memory?.scope !== "shared") throw notFound(`memory ${id}`);
    await next();
  });
}

export function addMemoryRoutes(api: Api, deps: ServerDeps): void {
  const { memories } = deps.engine;
  addGuards(api, deps);
  addMemoryFileRoutes(api, deps);

  const query = z.object({ search: z.string().default(""), include_archived: z.stringbool().default(false) });
  const list = createRoute({
    method: "get",
    path: "/memories",
    summary: "List the named memories",
    request: { query },
    responses: { 200: jsonReply(z.object({ data: z.array(Memory) }), "The memories, oldest first") },
  });
  api.openapi(list, async (context) => {
    const { search, include_archived: includeArchived } = context.req.valid("query");
    const isWanted = ({ scope, name, description }: MemoryInfo): boolean =>
      scope === "shared" && `${name}\n${description ?? ""}`.toLowerCase().includes(search.toLowerCase());
    return context.json(
      { data: (await memories.list({ includeArchived })).filter(isWanted).map(shown) },
      200,
    );
  });

  const create = createRoute({
    method: "post",
    path: "/memories",
    summary: "Create a memory",
    request: { body: jsonBody(Creation) },
    responses: { 201: jsonReply(Memory, "The new memory") },
  });
  api.openapi(create, async (context) => {
    const body = context.req.valid("json");
    checkSource(body);
    const { id, name, description } = body;
    return context.json(shown(await memories.create({ id: id ?? undefined, name, description })), 201);
  });

  const one = { path: "/memories/{id}", responses: { 200: jsonReply(Memory, "The memory") } } as const;
  const read = createRoute({ ...one, method: "get", summary: "Get a memory", request: { params } });
  api.openapi(read, async (context) =>
    context.json(shown(await memories.get(context.req.valid("param").id)), 200),
  );

  const update = createRoute({
    ...one,
    method: "patch",
    summary: "Rename, describe, archive or restore a memory",
    request: { params, body: jsonBody(Change) },
  });
  api.openapi(update, async (context) => {
    const body = context.req.valid("json");
    checkSource(body);
    const changes = {
      description: body.description,
      name: body.name ?? undefined,
      status: body.status ?? undefined,
    };
    return context.json(shown(await memories.update(context.req.valid("param").id, changes)), 200);
  });

  const archive = createRoute({
    method: "delete",
    path: one.path,
    summary: "Archive a memory, or delete it",
    request: { params, query: z.object({ purge: z.stringbool().default(false) }) },
    responses: { 204: { description: "It is archived, or with purge gone for good" } },
  });
  api.openapi(archive, async (context) => {
    const { id } = context.req.valid("param");
    await (context.req.valid("query").purge ? memories.delete(id) : memories.archive(id));
    return context.body(null, 204);
  });

  const sync = createRoute({
    method: "post",
    path: "/memories/{id}/sync",
    summary: "Refused, as no memory has a git source",
    request: { params },
    responses: { 400: { description: "Memories are not synced from git" } },
  });
  api.openapi(sync, () => {
    throw noSyncing();
  });
}
