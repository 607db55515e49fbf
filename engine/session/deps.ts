// The dependencies of an open session.

import type { Clock } from "../base/clock.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { Loop } from "../core/loop.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { RestoredState } from "../core/restore.ts";
import type { Ownership, Store } from "../core/store.ts";
import type { OnApproval } from "../features/approvals/types.ts";
import type { TreeSpending } from "../features/budgets/tree-spending.ts";
import type { SnapshotResult } from "../features/checkpoints/differences.ts";
import type { PolicyFile } from "../features/policies/index.ts";
import type { SubagentRunFactory } from "../features/subagents/supervisor.ts";
import type { SessionTrace } from "../features/tracing/index.ts";
import type { RunSuite } from "../features/verify/feature.ts";
import type { SessionEvent } from "../views/events.ts";
import type { Views } from "../views/views.ts";
import type { Plan } from "./plan.ts";

/** What every session of an engine shares. */
export interface Host {
  home: string;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** An open session's secrets, which its subagents share. */
  secrets?: Secrets;
  /** The operator's policies, which every session gets. */
  policyFiles?: readonly PolicyFile[] | undefined;
  listener?: (event: SessionEvent) => void;
  /** Gives nothing unless a collector is named. */
  traceOf?(sessionId: string): Promise<SessionTrace | undefined>;
  /** Tells the operator, unless this engine has said the same before. */
  warnOnce?(message: string): void;
  /** Its sessions are closed when their turns end, so a subagent's late report must not start another turn. */
  closesAfterTurn?: boolean | undefined;
  /** Its sessions run in a server, so a client may send the results of its own tools. */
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
  trace?: SessionTrace | undefined;
  /** By default, the real files, tests and processes. */
  taskOverrides?: {
    snapshotDirectory: (() => Promise<SnapshotResult>) | undefined;
    runSuite: RunSuite;
    endProcesses(force: AbortSignal): Promise<void>;
  };
  /** For a subagent: the jobs that hold a subagent anywhere in its tree. */
  slots?: Set<string>;
  /** For a subagent: what its tree has spent. */
  spending?: TreeSpending;
  /** For a subagent: the loops of its tree's open sessions, by id. */
  treeLoops?: Map<string, Loop>;
  onApproval?: OnApproval | undefined;
  /** By default, an assignment runs the subagent's own session. */
  createSubagentRun?: SubagentRunFactory;
}
