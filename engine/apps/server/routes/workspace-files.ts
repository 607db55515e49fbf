// The files in a session's directory.
import { hash } from "node:crypto";
import path from "node:path";
import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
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
import type { WorkspaceEntry } from "../files/listing.ts";
import { isReadOnly, type LineMatch, WorkspaceFiles } from "../files/workspace.ts";
import { notFound } from "../problem.ts";

const FileInfo = z.object({
  id: z.string(),
  session_id: z.string(),
  path: z.string(),
  name: z.string(),
  is_directory: z.boolean(),
  is_readonly: z.boolean(),
  size_bytes: z.int(),
  created_at: z.string(),
  updated_at: z.string(),
});
type FileInfo = z.infer<typeof FileInfo>;

const SessionFile = FileInfo.extend({ content: z.string().optional(), encoding: ContentEncoding.optional() });
const FileList = z.object({ data: z.array(FileInfo), truncated: z.boolean() });
const Match = z.object({ path: z.string(), line_number: z.int(), line: z.string() });
const Matches = z.object({
  data: z.array(z.object({ path: z.string(), matches: z.array(Match) })),
  truncated: z.boolean(),
});

const Change = FileContent.extend({ is_readonly: z.boolean().nullish() });
const Creation = Change.extend({ is_directory: z.boolean().nullish() });
const Transfer = z.object({ src_path: z.string(), dst_path: z.string() });

const ROOT = "/workspaces/{id}/fs";
const FILE = `${ROOT}/{path}` as const;
const params = z.object({ id: idSchema("workspace") });
const atPath = params.extend({ path: z.string() });
const query = z.object({ recursive: z.stringbool().default(false) });

function sessionOf(workspaceId: string): string {
  return workspaceId.replace(/^workspace_/, "session_");
}

async function open({ store, engine }: ServerDeps, id: string): Promise<WorkspaceFiles> {
  const [row] = await store.find(sessionOf(id));
  if (row === undefined) throw notFound(`workspace ${id}`);
  return new WorkspaceFiles(row.cwd, engine.host.home);
}

function infoOf(id: string, { path: name, stats }: WorkspaceEntry): FileInfo {
  return {
    id: `file_${hash("sha256", `${id}${name}`).slice(0, 32)}`,
    session_id: sessionOf(id),
    path: name,
    name: path.posix.basename(name) || "/",
    is_directory: stats.isDirectory(),
    is_readonly: isReadOnly(stats),
    size_bytes: stats.isDirectory() ? 0 : stats.size,
    // Some file systems keep no time of birth.
    created_at: (stats.birthtimeMs > 0 ? stats.birthtime : stats.mtime).toISOString(),
    updated_at: stats.mtime.toISOString(),
  };
}

async function listed(id: string, workspace: WorkspaceFiles, folder: string, recursive: boolean) {
  const { entries, truncated } = await workspace.list(folder, recursive);
  return { data: entries.map((entry) => infoOf(id, entry)), truncated };
}

function byFile(matches: LineMatch[]): z.infer<typeof Matches>["data"] {
  const files = new Map<string, LineMatch[]>(matches.map((match) => [match.path, []]));
  for (const match of matches) files.get(match.path)?.push(match);
  return [...files].map(([name, inFile]) => ({ path: name, matches: inFile }));
}

/** They come before the routes of a path, which would take `_/move` for a file. */
function addActions(api: Api, deps: ServerDeps): void {
  for (const action of ["move", "copy"] as const) {
    const transfer = createRoute({
      method: "post",
      path: `${ROOT}/_/${action}`,
      summary: action === "move" ? "Move a workspace's file or folder" : "Copy a workspace's file",
      request: { params, body: jsonBody(Transfer) },
      responses: { 200: jsonReply(SessionFile, "The file at its new path") },
    });
    api.openapi(transfer, async (context) => {
      const [{ id }, { src_path, dst_path }] = [context.req.valid("param"), context.req.valid("json")];
      const workspace = await open(deps, id);
      await workspace[action](src_path, dst_path);
      return context.json(infoOf(id, await workspace.stat(dst_path)), 200);
    });
  }

  const grep = createRoute({
    method: "post",
    path: `${ROOT}/_/grep`,
    summary: "Search a workspace",
    request: { params, body: jsonBody(GrepRequest) },
    responses: { 200: jsonReply(Matches, "The lines that match, by file") },
  });
  api.openapi(grep, async (context) => {
    const workspace = await open(deps, context.req.valid("param").id);
    const { matches, truncated } = await workspace.grep(context.req.valid("json"), deps.stopping);
    return context.json({ data: byFile(matches), truncated }, 200);
  });

  const stat = createRoute({
    method: "post",
    path: `${ROOT}/_/stat`,
    summary: "Describe a workspace's file or folder",
    request: { params, body: jsonBody(z.object({ path: z.string() })) },
    responses: { 200: jsonReply(FileInfo, "The file or folder, without content") },
  });
  api.openapi(stat, async (context) => {
    const { id } = context.req.valid("param");
    const workspace = await open(deps, id);
    return context.json(infoOf(id, await workspace.stat(context.req.valid("json").path)), 200);
  });
}

function addReads(api: Api, deps: ServerDeps): void {
  const list = createRoute({
    method: "get",
    path: ROOT,
    summary: "List a workspace",
    request: { params, query },
    responses: { 200: jsonReply(FileList, "What the workspace holds") },
  });
  for (const route of [list, { ...list, path: `${ROOT}/` as typeof ROOT, hide: true }]) {
    api.openapi(route, async (context) => {
      const [{ id }, { recursive }] = [context.req.valid("param"), context.req.valid("query")];
      return context.json(await listed(id, await open(deps, id), "/", recursive), 200);
    });
  }

  const read = createRoute({
    method: "get",
    path: FILE,
    summary: "Read a workspace's file, or list its folder",
    request: { params: atPath, query },
    responses: { 200: jsonReply(z.union([SessionFile, FileList]), "A file, or what a folder holds") },
  });
  api.openapi(atAnyDepth(api, read), async (context) => {
    const [{ id, path: name }, { recursive }] = [context.req.valid("param"), context.req.valid("query")];
    const workspace = await open(deps, id);
    const entry = await workspace.stat(name);
    if (entry.stats.isDirectory()) return context.json(await listed(id, workspace, name, recursive), 200);
    return context.json({ ...infoOf(id, entry), ...encodeFileContent(await workspace.read(name)) }, 200);
  });
}

function addChanges(api: Api, deps: ServerDeps): void {
  const create = createRoute({
    method: "post",
    path: FILE,
    summary: "Create a file or a folder in a workspace",
    request: { params: atPath, body: jsonBody(Creation) },
    responses: { 201: jsonReply(SessionFile, "The new file or folder") },
  });
  api.openapi(atAnyDepth(api, create), async (context) => {
    const [{ id, path: name }, body] = [context.req.valid("param"), context.req.valid("json")];
    const workspace = await open(deps, id);
    const bytes = body.is_directory ? null : decodeFileContent(body);
    await (bytes ? workspace.create(name, bytes, body.is_readonly ?? false) : workspace.createFolder(name));
    return context.json(
      { ...infoOf(id, await workspace.stat(name)), ...(bytes && encodeFileContent(bytes)) },
      201,
    );
  });

  const put = createRoute({
    method: "put",
    path: FILE,
    summary: "Create or replace a workspace's file",
    request: { params: atPath, body: jsonBody(Change) },
    responses: { 200: jsonReply(SessionFile, "The file as it now is") },
  });
  api.openapi(atAnyDepth(api, put), async (context) => {
    const [{ id, path: name }, body] = [context.req.valid("param"), context.req.valid("json")];
    const workspace = await open(deps, id);
    const bytes = typeof body.content === "string" ? decodeFileContent(body) : undefined;
    await workspace.put(name, bytes, body.is_readonly ?? undefined);
    return context.json(
      { ...infoOf(id, await workspace.stat(name)), ...(bytes && encodeFileContent(bytes)) },
      200,
    );
  });

  const remove = createRoute({
    method: "delete",
    path: FILE,
    summary: "Delete a workspace's file or folder",
    request: { params: atPath, query },
    responses: { 200: jsonReply(z.object({ deleted: z.boolean() }), "Whether something was there") },
  });
  api.openapi(atAnyDepth(api, remove), async (context) => {
    const [{ id, path: name }, { recursive }] = [context.req.valid("param"), context.req.valid("query")];
    return context.json({ deleted: await (await open(deps, id)).remove(name, recursive) }, 200);
  });
}

export function addWorkspaceFileRoutes(api: Api, deps: ServerDeps): void {
  for (const add of [addActions, addReads, addChanges]) add(api, deps);
}
