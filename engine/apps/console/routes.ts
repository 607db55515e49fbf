// The console's own routes, under /api/v1/console. It lists and answers approvals through the server's routes.
import * as z from "zod";
import { LawfulError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import type { SessionRow } from "../../core/store.ts";
import { checkedMessage } from "../../session/session.ts";
import { cancelSession } from "../cli/live/cancel.ts";
import { servedSession } from "../cli/live/owner.ts";
import { type Api, controllableRow, queryCount, sessionRow } from "../server/api.ts";
import type { ServerDeps } from "../server/deps.ts";
import { Problem } from "../server/problem.ts";
import type { Continued, Overview } from "./data.ts";
import { addPage, GUARD_HEADERS } from "./page.ts";
import { listRuns, RunFilter, readRun, rootReader, searchRuns } from "./runs.ts";
import { SpendingReader } from "./spending.ts";

const BASE = "/api/v1/console";
const Period = z.object({ days: queryCount(1, 366) });
const Message = z.strictObject({ text: z.string() });

function parsed<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (error !== undefined) throw new Problem(400, "bad_input", z.prettifyError(error));
  return data;
}

/** The queue is bounded by the limit on connections. Work whose caller has gone is skipped. */
function oneAtATime(): <Result>(signal: AbortSignal, work: () => Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  return (signal, work) => {
    const result = last.then(() => signal.throwIfAborted()).then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** A session that cannot be opened here, as without its provider's key, can still be resumed in a terminal. */
async function continued({ engine }: ServerDeps, id: string, start: Promise<unknown>): Promise<Continued> {
  try {
    await start;
    return { state: "running" };
  } catch (error) {
    if (!(error instanceof LawfulError) || error.code !== "bad_input") throw error;
    const database = engine.storeLocation.database === null ? "" : " --database URL";
    return { state: "blocked", problem: error.message, command: `lawful resume ${id}${database}` };
  }
}

async function resume(deps: ServerDeps, { id }: SessionRow): Promise<Continued> {
  const served = await servedSession(deps.store, id);
  if (served !== null) return continued(deps, id, served.post("/resume?keep_paused=true"));
  if (await deps.store.isOwned(id)) return { state: "queued" };
  return continued(deps, id, deps.control.execute(id, { kind: "resume" }));
}

async function send(deps: ServerDeps, { id, phase }: SessionRow, text: string): Promise<Continued> {
  const { store, engine, control } = deps;
  const served = await servedSession(store, id);
  if (served !== null)
    return continued(deps, id, served.post("/messages", { message: { content: [{ type: "text", text }] } }));
  if (phase !== "waiting" && !(await store.isOwned(id)))
    return continued(deps, id, control.post(id, { id: newId("message"), text }));
  await engine.send(id, text);
  return { state: "queued" };
}

export function addConsole(app: Api, deps: ServerDeps, { isServer }: { isServer: boolean }): void {
  const { engine, store } = deps;
  const readRoots = rootReader(deps);
  const spending = new SpendingReader(deps);
  const [inSearchOrder, inSpendingOrder] = [oneAtATime(), oneAtATime()];

  addPage(app);
  app.use(`${BASE}/*`, async (context, next) => {
    for (const [name, value] of Object.entries(GUARD_HEADERS)) context.header(name, value);
    await next();
  });

  app.get(`${BASE}/overview`, async ({ json }) => {
    const { home, database } = engine.storeLocation;
    const { length: waiting } = await store.approvals.waiting(engine.host.clock.wall().getTime());
    return json({ place: database === null ? home : "PostgreSQL", isServer, waiting } satisfies Overview);
  });

  app.get(`${BASE}/runs`, async ({ req, json }) =>
    json(listRuns(deps, await readRoots(), parsed(RunFilter, req.query()))),
  );

  app.get(`${BASE}/search`, async ({ req, json }) => {
    const filter = parsed(RunFilter, req.query());
    return json(await inSearchOrder(req.raw.signal, () => searchRuns(deps, filter)));
  });

  app.get(`${BASE}/spending`, async ({ req, json }) => {
    const [{ days = 30 }, { signal }] = [parsed(Period, req.query()), req.raw];
    return json(await inSpendingOrder(signal, () => spending.read(days, signal)));
  });

  app.get(`${BASE}/runs/:id`, async ({ req, json }) =>
    json(await readRun(deps, await sessionRow(deps, req.param("id")), req.query("known"), req.raw.signal)),
  );

  app.post(`${BASE}/runs/:id/cancel`, async ({ req, json }) => {
    const row = await controllableRow(deps, req.param("id"));
    return json({ cancelled: await cancelSession(engine, store, row) });
  });

  app.post(`${BASE}/runs/:id/resume`, async ({ req, json }) =>
    json(await resume(deps, await controllableRow(deps, req.param("id")))),
  );

  app.post(`${BASE}/runs/:id/messages`, async ({ req, json }) => {
    const { text } = parsed(Message, await req.json().catch(() => undefined));
    const row = await controllableRow(deps, req.param("id"));
    return json(await send(deps, row, checkedMessage(text).toWellFormed()));
  });
}
