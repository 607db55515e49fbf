// Finds the server that has a session loaded. The client is loaded only if there is one.

import { LawfulError } from "../../../base/errors.ts";
import { TIMED_OUT, waitAtMost } from "../../../base/timeout.ts";
import type { Store } from "../../../core/store.ts";
import type { LoadMarker } from "../../hosting/control.ts";
import type { Daemon } from "../../server/daemon.ts";
import { printStderr } from "../output.ts";
import type { ApiCall, ServedSession } from "./client.ts";

/** A server that is stopped or stuck still accepts connections. */
const HEALTH_CHECK_MS = 30_000;

/** The console asks many times in one process. */
let daemon: Promise<Daemon> | undefined;

/** A worker is reached through the database, by the same routes in this process. */
async function onWorker(id: string): Promise<ServedSession> {
  const [{ openDaemon }, { ServedSession }] = await Promise.all([
    import("../../server/daemon.ts"),
    import("./client.ts"),
  ]);
  daemon ??= openDaemon({ socket: null, defaults: { model: undefined, settings: {} }, warn: printStderr });
  const { app } = await daemon.catch((error: unknown) => {
    daemon = undefined;
    throw error;
  });
  const headers = { "content-type": "application/json" };
  const call: ApiCall = async (method, route, body) =>
    app.request(`/api/v1${route}`, { method, headers, body: JSON.stringify(body) });
  return new ServedSession(call, id);
}

/** Null if the session is free, or its owner is no server. A load marker may have outlived its server. */
export async function servedSession(store: Store, id: string): Promise<ServedSession | null> {
  const marker = await store.documents.get<LoadMarker>("lodging", id);
  if (marker === null || !(await store.isOwned(id))) return null;
  const { socket } = marker.body;
  if (socket === null) return process.env.LAWFUL_DATABASE_URL ? onWorker(id) : null;
  const [{ hasTrustedDirectory }, { socketCall }, { ServedSession }] = await Promise.all([
    import("../../server/http/socket-path.ts"),
    import("./socket-call.ts"),
    import("./client.ts"),
  ]);
  if (!hasTrustedDirectory(socket)) return null;

  const call = socketCall(socket);
  const health = call("GET", "/health")
    .then((response) => response.text())
    .then(
      () => true,
      () => false,
    );
  const isListening = await waitAtMost(HEALTH_CHECK_MS, health);
  if (isListening === TIMED_OUT)
    throw new LawfulError(
      "session_owned",
      `the server at ${socket} has ${id} and does not answer; wait, or stop that server`,
    );
  return isListening ? new ServedSession(call, id) : null;
}
