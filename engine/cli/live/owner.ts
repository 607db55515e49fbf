// Finds the server that has a session loaded. The client is loaded only if there is one.
import { LawfulError } from "../../errors.ts";
import type { Lodging } from "../../hosting/control.ts";
import type { Store } from "../../journal/store.ts";
import type { ServedSession } from "./client.ts";

/** A server that is stopped or stuck still accepts connections. */
const GREETING_MS = 30_000;

/** Null if the session is free, or its owner is no server. A note may have outlived its server. */
export async function servedSession(store: Store, id: string): Promise<ServedSession | null> {
  const socket = (await store.documents.get<Lodging>("lodging", id))?.body.socket;
  if (!socket || !(await store.isOwned(id))) return null;
  const [{ hasTrustedDirectory }, { socketCall }, { ServedSession }] = await Promise.all([
    import("../../server/listening/socket-path.ts"),
    import("./socket-call.ts"),
    import("./client.ts"),
  ]);
  if (!hasTrustedDirectory(socket)) return null;

  const call = socketCall(socket);
  const isThere = await new Promise<boolean>((resolve, reject) => {
    const silence = `the server at ${socket} has ${id} and does not answer; wait, or stop that server`;
    const timer = setTimeout(() => reject(new LawfulError("session_owned", silence)), GREETING_MS);
    call("GET", "/health")
      .then((response) => response.text())
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(timer));
  });
  return isThere ? new ServedSession(call, id) : null;
}
