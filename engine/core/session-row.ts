import { clientCalls, configOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { JournalRecord } from "./record.ts";
import type { Append } from "./store.ts";

export interface SessionIdentity {
  id: string;
  name: string | null;
  cwd: string;
  epoch: number;
  /** A fork has one until its first record is written. */
  parent?: string;
}

type SessionRow = Pick<Append, "sessionId" | "name" | "epoch" | "parent" | "spawnedBy" | "summary">;

/** What the store keeps beside the records, so that sessions can be listed without reading them. */
export function sessionRowAfter(
  { input, ts }: JournalRecord,
  state: SessionState,
  session: SessionIdentity,
): SessionRow {
  return {
    sessionId: session.id,
    name: session.name,
    epoch: session.epoch,
    parent: input.type === "fork" ? session.parent : undefined,
    spawnedBy: input.type === "create" ? input.config.origin?.parent : undefined,
    summary: {
      model: configOf(state).model,
      cwd: session.cwd,
      phase: state.phase,
      gist: { usage: state.usage, awaitsClient: clientCalls(state).length > 0 },
      updatedAt: ts,
    },
  };
}
