// The files of a memory.

import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { badInput } from "../../../base/errors.ts";
import { MemoryMirror } from "../../../features/memories/mirror.ts";
import { checkedMemoryPath, isWithin } from "../../../features/memories/names.ts";
import { type Api, idSchema, jsonBody, jsonReply } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import {
  atAnyDepth,
  ContentEncoding,
  decodeFileContent,
  encodeFileContent,
  FileContent,
  GrepRequest,
} from "../files/content.ts";
import { filesMatching, type Matches, withSearchSlot } from "../files/grep.ts";

/** Searches a temporary copy of the memory. */
function grepMemory(
  { store, stopping }: ServerDeps,
  id: string,
  search: GrepRequest,
): Promise<Matches<unknown>> {
  return withSearchSlot(async () => {
    const scratch = await fs.mkdtemp(path.join(tmpdir(), "lawful-search-"));
    try {
      const folder = path.join(scratch, "files");
      await new MemoryMirror(folder, store.memories).refresh(await store.memories.get(id), "/");
      return await filesMatching({ folder, signal: stopping }, search);
    } finally {
      await fs.rm(scratch, { recursive: true, force: true });
    }
  });
}

const FileInfo = z.object({
  path: z.string(),
  is_directory: z.boolean(),
  size_bytes: z.int(),
  sha256: z.string().nullable(),
  created_at: z.string(),
  updated_at: z.string(),
});
const File = FileInfo.extend({ content: z.string(), encoding: ContentEncoding });
const FileList = z.object({ data: z.array(FileInfo) });
const Found = z.object({ data: z.array(FileInfo), truncated: z.boolean() });

const Creation = FileContent.extend({ is_directory: z.boolean().nullish() });
const Change = FileContent.extend({ content: z.string(), replaces: z.string().optional() });

const ROOT = "/memories/{id}/fs";
const FILE = `${ROOT}/{path}` as const;
const params = z.object({ id: idSchema("mem") });
const atPath = params.extend({ path: z.string() });

/** They come before the routes of a path, which would take `_/grep` for a file. */
function addActions(api: Api, deps: ServerDeps): void {
  const { memories } = deps.engine;
  const download = createRoute({
    method: "get",
    path: `${ROOT}/_/download/{path}`,
    summary: "Download a memory's file",
    request: { params: atPath },
    responses: { 200: { description: "The file's bytes" } },
  });
  api.openapi(atAnyDepth(api, download), async (context) => {
    const { id, path } = context.req.valid("param");
    const { content, is_directory } = await memories.read(id, path);
    if (is_directory) throw badInput(`${path} is a folder; name a file in it`);
    const headers = { "content-type": "application/octet-stream", "x-content-type-options": "nosniff" };
    return context.body(new Uint8Array(content), 200, headers);
  });

  const grep = createRoute({
    method: "post",
    path: `${ROOT}/_/grep`,
    summary: "Search a memory",
    request: { params, body: jsonBody(GrepRequest) },
    responses: { 200: jsonReply(Found, "The files that match") },
  });
  api.openapi(grep, async (context) => {
    const { id } = context.req.valid("param");
    const files = await memories.files(id);
    const { items, truncated } = await grepMemory(deps, id, context.req.valid("json"));
    const matching = new Set(items.map(({ name }) => `/${name}`));
    return context.json({ data: files.filter(({ path }) => matching.has(path)), truncated }, 200);
  });

  const stat = createRoute({
    method: "post",
    path: `${ROOT}/_/stat`,
    summary: "Describe a memory's file or folder",
    request: { params, body: jsonBody(z.object({ path: z.string() })) },
    responses: { 200: jsonReply(FileInfo, "The file or folder, without content") },
  });
  api.openapi(stat, async (context) => {
    const [{ id }, path] = [context.req.valid("param"), checkedMemoryPath(context.req.valid("json").path)];
    if (path !== "/") return context.json(FileInfo.parse(await memories.read(id, path)), 200);
    const { created_at, updated_at } = await memories.get(id);
    return context.json(
      { path, is_directory: true, size_bytes: 0, sha256: null, created_at, updated_at },
      200,
    );
  });
}

function addReads(api: Api, { engine: { memories } }: ServerDeps): void {
  const list = createRoute({
    method: "get",
    path: ROOT,
    summary: "List a memory's files",
    request: { params },
    responses: { 200: jsonReply(FileList, "Every file and folder") },
  });
  for (const route of [list, { ...list, path: `${ROOT}/` as typeof ROOT, hide: true }]) {
    api.openapi(route, async (context) =>
      context.json({ data: await memories.files(context.req.valid("param").id) }, 200),
    );
  }

  const read = createRoute({
    method: "get",
    path: FILE,
    summary: "Read a memory's file, or list its folder",
    request: { params: atPath },
    responses: { 200: jsonReply(z.union([File, FileList]), "A file, or all that a folder holds") },
  });
  api.openapi(atAnyDepth(api, read), async (context) => {
    const { id, path } = context.req.valid("param");
    const file = await memories.read(id, path);
    if (!file.is_directory) return context.json({ ...file, ...encodeFileContent(file.content) }, 200);
    const data = (await memories.files(id)).filter((each) => isWithin(`${file.path}/`, each.path));
    return context.json({ data }, 200);
  });
}

function addChanges(api: Api, { engine: { memories } }: ServerDeps): void {
  const create = createRoute({
    method: "post",
    path: FILE,
    summary: "Create a file or a folder in a memory",
    request: { params: atPath, body: jsonBody(Creation) },
    responses: { 201: jsonReply(FileInfo, "The new file or folder") },
  });
  api.openapi(atAnyDepth(api, create), async (context) => {
    const [{ id, path }, body] = [context.req.valid("param"), context.req.valid("json")];
    const content = body.is_directory ? null : decodeFileContent(body);
    return context.json(await memories.write(id, path, content, { replaces: null }), 201);
  });

  const put = createRoute({
    method: "put",
    path: FILE,
    summary: "Create or replace a memory's file",
    request: { params: atPath, body: jsonBody(Change) },
    responses: { 200: jsonReply(File, "The file as it now is") },
  });
  api.openapi(atAnyDepth(api, put), async (context) => {
    const [{ id, path }, body] = [context.req.valid("param"), context.req.valid("json")];
    const bytes = decodeFileContent(body);
    const file = await memories.write(id, path, bytes, { replaces: body.replaces });
    return context.json({ ...file, ...encodeFileContent(bytes) }, 200);
  });

  const remove = createRoute({
    method: "delete",
    path: FILE,
    summary: "Delete a memory's file or folder",
    request: { params: atPath },
    responses: { 204: { description: "It is gone, a folder with all that it held" } },
  });
  api.openapi(atAnyDepth(api, remove), async (context) => {
    const { id, path } = context.req.valid("param");
    await memories.remove(id, path);
    return context.body(null, 204);
  });
}

export function addMemoryFileRoutes(api: Api, deps: ServerDeps): void {
  for (const add of [addActions, addReads, addChanges]) add(api, deps);
}
