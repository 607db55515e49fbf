// What an open session is made from.

import type { Clock } from "../base/clock.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { RestoredState } from "../core/restore.ts";
import type { Ownership, Store } from "../core/store.ts";
import type { TreeSpending } from "../features/budgets/tree-spending.ts";
import type { ReadTree } from "../features/changes/feature.ts";
import type { SubagentRunFactory } from "../features/subagents/supervisor.ts";
import type { RunSuite } from "../features/verify/feature.ts";
import type { SessionEvent } from "../views/events.ts";
import type { Views } from "../views/views.ts";
import type { Plan } from "./plan.ts";

/** What every session of an engine shares. */
export interface Host {
  home: string;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** Once a session is open, its own, which its subagents share. */
  secrets?: Secrets;
  listener?: (event: SessionEvent) => void;
  /** Its sessions are closed when their turns end, so a child's late report must start no other. */
  closesAfterTurn?: boolean | undefined;
  /** Its sessions are served, so a client may send the results of its own tools. */
  hasClients?: boolean | undefined;
  /** Works after the engine has closed too, for a watcher that is still reading. */
  committedAfter(sessionId: string, sequence: number): Promise<CommittedEvent[]>;
}

export interface RuntimeDeps {
  id: string;
  name: string | null;
  host: Host;
  store: Store;
  ownership: Ownership;
  plan: Plan;
  views: Views;
  from: RestoredState;
  /** By default, the real files, tests and processes. */
  inspector?: { readTree: ReadTree; runSuite: RunSuite; endProcesses(force: AbortSignal): Promise<void> };
  /** For a child: the jobs that hold a child anywhere in its tree. */
  slots?: Set<string>;
  /** For a child: what its tree has spent. */
  spending?: TreeSpending;
  /** By default, an assignment runs the child's own session. */
  createSubagentRun?: SubagentRunFactory;
}
