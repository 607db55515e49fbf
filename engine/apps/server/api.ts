// Helpers for the routes. A route is declared with its schemas, from which the OpenAPI document is made.
import type { OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import * as z from "zod";
import type { SessionRow } from "../../core/store.ts";
import type { ServerDeps } from "./deps.ts";
import { notFound, Problem } from "./problem.ts";

/** Paths are relative to /api/v1. */
export type Api = OpenAPIHono;

export function idSchema(prefix: string): z.ZodString {
  return z
    .string()
    .regex(new RegExp(`^${prefix}_[0-9a-f]{32}$`), `must be "${prefix}_" and 32 lowercase hex digits`);
}

export const SessionParams = z.object({ id: idSchema("session") });

interface Json<Schema> {
  content: { "application/json": { schema: Schema } };
}

export function jsonBody<Schema extends z.ZodType>(schema: Schema): Json<Schema> & { required: true } {
  return { content: { "application/json": { schema } }, required: true };
}

export function jsonReply<Schema extends z.ZodType>(
  schema: Schema,
  description: string,
): Json<Schema> & { description: string } {
  return { content: { "application/json": { schema } }, description };
}

/** For a route whose fields are all optional: clients name the type JSON even when they send no body. */
export const noBodyIsEmpty: MiddlewareHandler = async ({ req }, next) => {
  if (req.header("content-type") !== undefined && (await req.text()) === "")
    Object.assign(req.bodyCache, { text: Promise.resolve("{}") });
  await next();
};

export const JsonObject = z.record(z.string(), z.unknown());

/** A field that clients send, and that changes nothing here. */
export const Ignored = z.unknown().optional().describe("Accepted, and not acted on.");

export const QueryFlag = z.stringbool().optional().meta({ type: "boolean" });

export function queryCount(least: number, most = Number.MAX_SAFE_INTEGER) {
  return z.coerce.number().int().min(least).max(most).optional();
}

export async function sessionRow({ store }: ServerDeps, id: string): Promise<SessionRow> {
  const [row] = await store.find(id);
  if (row === undefined) throw notFound(`session ${id}`);
  return row;
}

/** For a request that would load the session. If the server loaded a subagent, its parent could not open it. */
export async function controllableRow(deps: ServerDeps, id: string): Promise<SessionRow> {
  const row = await sessionRow(deps, id);
  if (row.parentId === null || (await deps.store.find(row.parentId)).length === 0) return row;
  throw new Problem(409, "child", `${id} is a subagent, and only ${row.parentId} steers it; send this there`);
}

/** A workspace's id has the same hex digits as its session's. */
export function workspaceIdOf(sessionId: string): string {
  return sessionId.replace(/^session_/, "workspace_");
}
