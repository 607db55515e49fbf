// Rewinds or deletes a session: through the server that has it, or else here.

import type { SessionRow, Store } from "../../../core/store.ts";
import { rewindStoredWithFiles } from "../../../session/changes/library.ts";
import type { LocalEngine } from "../../../session/engine.ts";
import { type RewindOptions, type Rewound, rewindStored } from "../../../session/rewind.ts";
import { servedSession } from "./owner.ts";

export async function rewindAnywhere(
  engine: LocalEngine,
  store: Store,
  row: SessionRow,
  target: number,
  { files, force }: RewindOptions,
): Promise<Rewound> {
  const served = await servedSession(store, row.id);
  if (served === null && files) return rewindStoredWithFiles(engine.host, store, row, { to: target, force });
  if (served === null) return rewindStored(engine.host, store, row, target);
  const reply = await served.post<
    { to: number; stopped_jobs: string[]; stopping_jobs: string[] } & Pick<Rewound, "files">
  >("/rewind", { to: target, files, force });
  return {
    to: reply.to,
    stoppedJobs: reply.stopped_jobs,
    stoppingJobs: reply.stopping_jobs,
    ...(reply.files && { files: reply.files }),
  };
}

export async function deleteAnywhere(engine: LocalEngine, id: string): Promise<void> {
  const served = await servedSession(await engine.writableStore(), id);
  await (served === null ? engine.deleteSession(id) : served.remove());
}
