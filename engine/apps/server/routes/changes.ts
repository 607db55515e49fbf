// A session's changes to files: as a patch, by line, and undone.
import * as z from "zod";
import { storedSource } from "../../../core/source.ts";
import {
  type Api,
  controllableRow,
  jsonBody,
  jsonReply,
  noBodyIsEmpty,
  queryCount,
  SessionParams,
  sessionRow,
} from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { yieldingStore } from "../yielding-store.ts";

const Paths = z.array(z.string());

export const Undone = z
  .object({
    ok: z.boolean(),
    to: z.int(),
    restored: Paths,
    removed: Paths,
    conflicts: Paths,
    failures: z.array(z.object({ path: z.string(), error: z.string() })),
    redo_to: z.int().nullable(),
    warnings: z.array(z.string()),
  })
  .meta({ id: "Undone" });

const Hunk = z.object({
  oldStart: z.int(),
  oldLines: z.int(),
  newStart: z.int(),
  newLines: z.int(),
  lines: z.array(z.string()),
});

const Diff = z.object({
  files: z.array(
    z.object({
      path: z.string(),
      change: z.string(),
      old_mode: z.string().nullable(),
      new_mode: z.string().nullable(),
      content: z.enum(["text", "binary", "not_kept"]),
      masked: z.boolean(),
      hunks: z.array(Hunk),
    }),
  ),
  complete: z.boolean(),
  masked: z.boolean(),
  warnings: z.array(z.string()),
});

const BlameLine = z.object({
  line: z.int(),
  text: z.string(),
  session_id: z.string().nullable(),
  sequence: z.int().nullable(),
  tool_call_id: z.string().nullable(),
  by: z.string().nullable(),
  job_id: z.string().optional(),
  candidates: z.array(z.string()).optional(),
});

const Range = z.object({ from: queryCount(0), to: queryCount(0) });

/** Widely typed, or the handler would have to return text. */
const PATCH: Record<string, { schema: z.ZodString }> = { "text/x-diff": { schema: z.string() } };

export function addChangeRoutes(api: Api, deps: ServerDeps): void {
  const { home } = deps.engine.host;
  const load = () => import("../../../session/changes/library.ts");
  const sourceOf = async (id: string, signal: AbortSignal) =>
    storedSource(yieldingStore(deps.store, signal), await sessionRow(deps, id));

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/diff",
      summary: "Get the session's changes as a patch, as `lawful diff` prints it",
      request: { params: SessionParams, query: Range },
      responses: {
        200: {
          description:
            "Its exact bytes. The headers `lawful-complete` and `lawful-masked` are true or false.",
          content: PATCH,
        },
      },
    },
    async ({ req, body }) => {
      const source = await sourceOf(req.valid("param").id, req.raw.signal);
      const { patch, complete, masked } = await (await load()).diffSession(source, home, req.valid("query"));
      return body(new Uint8Array(patch), 200, {
        "content-type": "text/x-diff",
        "x-content-type-options": "nosniff",
        "lawful-complete": String(complete),
        "lawful-masked": String(masked),
      });
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/changes",
      summary: "Get the session's changes by file, as hunks",
      request: { params: SessionParams, query: Range },
      responses: { 200: jsonReply(Diff, "What `lawful diff --json` prints.") },
    },
    async ({ req, json }) => {
      const source = await sourceOf(req.valid("param").id, req.raw.signal);
      const { patch: _patch, ...diff } = await (await load()).diffSession(source, home, req.valid("query"));
      return json(diff, 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/blame",
      summary: "Get the call that wrote each line of a file",
      request: { params: SessionParams, query: z.object({ path: z.string().min(1) }) },
      responses: { 200: jsonReply(z.object({ data: z.array(BlameLine) }), "The file's lines.") },
    },
    async ({ req, json }) => {
      const source = await sourceOf(req.valid("param").id, req.raw.signal);
      return json({ data: await (await load()).blameFile(source, home, req.valid("query").path) }, 200);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/undo",
      summary: "Take back the session's changes to files; 409 while a turn or a job runs",
      middleware: noBodyIsEmpty,
      request: {
        params: SessionParams,
        body: {
          ...jsonBody(z.strictObject({ to: z.int().optional(), force: z.boolean().optional() })),
          required: false,
        },
      },
      responses: { 200: jsonReply(Undone, "`ok` is false with a conflict or a failure.") },
    },
    async ({ req, json }) => {
      const { id } = await controllableRow(deps, req.valid("param").id);
      return json(await deps.control.execute(id, { kind: "undo", ...req.valid("json") }), 200);
    },
  );
}
