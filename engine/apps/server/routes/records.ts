// A session's journal: exported, audited, and as a page.
import * as z from "zod";
import { exportLines } from "../../../audit/export/export.ts";
import type { Audit } from "../../../audit/findings.ts";
import { badInput } from "../../../base/errors.ts";
import { jsonLine } from "../../../base/json-line.ts";
import { type JournalSource, storedSource } from "../../../core/source.ts";
import type { SessionRow, Store } from "../../../core/store.ts";
import { type Api, jsonReply, QueryFlag, SessionParams, sessionRow } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { Problem, unsupported } from "../problem.ts";
import { streamOf } from "../stream.ts";
import { yieldingStore } from "../yielding-store.ts";

const MAX_AUDITS = 2;
/** An audit does much with each record, so it yields to the event loop more often. */
const AUDIT_PAGE_RECORDS = 32;
/** A page is built whole in memory. */
const MAX_REPORT_EVENTS = 50_000;

/** Widely typed, or the handler would have to return one JSON value. */
const LINES: Record<string, { schema: z.ZodString }> = { "application/x-ndjson": { schema: z.string() } };

const Note = z.object({
  sequence: z.int(),
  message: z.string(),
  child_id: z.string().optional(),
  child_sequence: z.int().optional(),
});
const Tally = z.object({
  ok: z.boolean(),
  records: z.int(),
  events: z.int(),
  head: z.string().nullable(),
  requests: z.int(),
  requests_rebuilt: z.int(),
});
const AuditJson = Tally.extend({
  type: z.literal("audit"),
  redacted: z.boolean(),
  findings: z.array(Note.extend({ kind: z.string(), rule: z.string().optional() })),
  undetermined: z.array(Note),
  unlisted: z.object({ findings: z.int(), undetermined: z.int() }),
  children: z.array(Tally.extend({ session_id: z.string(), parent_id: z.string() })).optional(),
}).meta({ id: "Audit" });

async function eventsInTree(store: Store, row: SessionRow): Promise<number> {
  let events = row.head.sequence;
  for (const child of await store.children(row.id)) events += await eventsInTree(store, child);
  return events;
}

/** The page's own policy, and what only a header can say. */
function policyOf(page: string): string {
  const [, own = "default-src 'none'"] = /"Content-Security-Policy" content="([^"]+)"/.exec(page) ?? [];
  return `${own}; frame-ancestors 'none'`;
}

export function addRecordRoutes(api: Api, deps: ServerDeps): void {
  const { store, engine, warn } = deps;
  let audits = 0;

  /** It runs on this thread, as a second one would set V8's flags for the whole process. */
  async function audited<Result>(
    row: SessionRow,
    { signal, head }: { signal: AbortSignal; head?: string | undefined },
    use: (source: JournalSource, audit: Audit) => Result | Promise<Result>,
  ): Promise<Result> {
    if (audits === MAX_AUDITS)
      throw new Problem(429, "overloaded", `${audits} audits are running; try again`, 1);
    audits += 1;
    try {
      const source = storedSource(yieldingStore(store, signal, AUDIT_PAGE_RECORDS), row);
      const { auditJournal } = await import("../../../audit/replay.ts");
      return await use(source, await auditJournal(source, { head }));
    } finally {
      audits -= 1;
    }
  }

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/export",
      summary: "Export a session, as `lawful export` does",
      request: {
        params: SessionParams,
        query: z.object({ redact: QueryFlag, artifacts: QueryFlag, changes: QueryFlag }),
      },
      responses: {
        200: { description: "JSON lines.", content: LINES },
      },
    },
    async ({ req, body }) => {
      const row = await sessionRow(deps, req.valid("param").id);
      const { redact = false, artifacts = false, changes: withChanges } = req.valid("query");
      if (redact && artifacts)
        throw badInput("artifacts are text too, so redact leaves them out; give one of the two");
      if (redact && withChanges)
        throw badInput("changes are text too, so redact leaves them out; give one of the two");
      const source = storedSource(yieldingStore(store, req.raw.signal), row);
      const changes = withChanges
        ? await (await import("../../../audit/export/changes.ts")).exportedChanges(source, engine.host)
        : undefined;
      const onMissingArtifact = (name: string): void =>
        warn(`the artifact ${name} of ${row.id} is no longer on disk`);
      const options = { home: engine.host.home, redact, artifacts, changes, onMissingArtifact };
      async function* texts(signal: AbortSignal): AsyncGenerator<string> {
        const streamed = storedSource(yieldingStore(store, signal), row);
        for await (const line of exportLines(streamed, options)) yield jsonLine(line);
      }
      return body(streamOf(deps, { texts }), 200, { "content-type": "application/x-ndjson" });
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/audit",
      summary: "Audit a session, as `lawful replay` does",
      request: {
        params: SessionParams,
        query: z.object({ head: z.string().optional().describe("The hash that the last record must have.") }),
      },
      responses: { 200: jsonReply(AuditJson, "Whether it passed or not.") },
    },
    async ({ req, json }) => {
      const row = await sessionRow(deps, req.valid("param").id);
      return json(
        await audited(row, { signal: req.raw.signal, ...req.valid("query") }, (_, audit) => audit),
        200,
      );
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/report",
      summary: "Get the report page, as `lawful replay --html` writes it",
      request: { params: SessionParams },
      responses: { 200: { description: "One file.", content: { "text/html": { schema: z.string() } } } },
    },
    async ({ req, html }) => {
      const row = await sessionRow(deps, req.valid("param").id);
      if ((await eventsInTree(store, row)) > MAX_REPORT_EVENTS)
        throw unsupported(
          `${row.id} has over ${MAX_REPORT_EVENTS} events with its subagents; use "lawful replay --html" for it`,
        );
      const { renderPage } = await import("../../../audit/page/html.ts");
      const page = await audited(row, { signal: req.raw.signal }, (source, audit) =>
        renderPage(source, audit, { host: engine.host }),
      );
      return html(page, 200, {
        "content-security-policy": policyOf(page),
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
      });
    },
  );
}
