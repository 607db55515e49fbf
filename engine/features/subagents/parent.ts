// The interfaces through which this feature reaches the parent's session and each subagent's session.

import type { Config } from "../../../model/session/schema/config.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { WorkspaceMode } from "../../../model/session/schema/subagents.ts";
import type { Clock } from "../../base/clock.ts";
import { workspacesFolder } from "../../base/home.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { Loop } from "../../core/loop.ts";
import type { Store } from "../../core/store.ts";
import type { SessionEvent } from "../../views/events.ts";
import type { RunResult } from "../../views/result.ts";
import type { SubagentRecord } from "../../views/subagent-index.ts";
import type { TreeSpending } from "../budgets/tree-spending.ts";
import type { SpawnRequest } from "../calls/subagents.ts";
import type { CopyLocation } from "./copies/layout.ts";

/** Which subagent to plan or open. */
export interface SubagentSpec {
  child_id: string;
  model: string;
  workspace: WorkspaceMode;
  blueprint?: string | undefined;
  /** JSON. */
  config?: string | undefined;
}

/** A subagent's own session, open. */
export interface SubagentSession {
  readonly loop: Pick<Loop, "state" | "head" | "texts" | "halt">;
  /** Runs `request` once those made before it have been recorded. */
  inOrder<Result>(request: () => Promise<Result>): Promise<Result>;
  /** Records the messages that were posted to it. */
  readInbox(): Promise<unknown>;
  resume(): Promise<unknown>;
  cancel(): Promise<unknown>;
  close(): Promise<void>;
  latestResult(): RunResult | null;
}

export interface SubagentOptions {
  /** The ids of the jobs that run a subagent, anywhere in the tree. Its size is what `maxAtOnce` limits. */
  slots: Set<string>;
  listener(event: SessionEvent): void;
}

export interface ParentSession {
  readonly id: string;
  readonly cwd: string;
  readonly home: string;
  readonly config: Config;
  readonly settings: Settings;
  readonly clock: Clock;
  readonly store: Pick<Store, "post">;
  /** By id, oldest first, as of the latest commit. Read it again after an await. */
  readonly children: ReadonlyMap<string, SubagentRecord>;
  readonly loop: Pick<Loop, "state" | "submit" | "halt">;
  readonly spending: Pick<TreeSpending, "unreportedBy">;
  /** Whether a turn that a report starts could run to its end. */
  readonly staysOpen: boolean;
  readonly isClosing: boolean;
  /** Resolves after the first record that leaves `isOver` true, or at once if it is true already. */
  until(isOver: (state: SessionState) => boolean): Promise<unknown>;
  isProtected(realPath: string): boolean;
  /** The model that a spawn gets. It throws if the request names a model or a blueprint that is not allowed. */
  modelFor(request: SpawnRequest): Promise<string>;
  /** Throws if such a subagent could not start. It stores and starts nothing. */
  checkSubagent(spec: SubagentSpec): Promise<unknown>;
  /** Opens the subagent's session, and creates it the first time. */
  openSubagent(record: SubagentRecord, options: SubagentOptions): Promise<SubagentSession>;
}

export function copyLocationOf(parent: ParentSession, subagentId: string): CopyLocation {
  const { id, cwd, home, children } = parent;
  const record = children.get(subagentId);
  return {
    source: cwd,
    folder: workspacesFolder(home, id, subagentId),
    home,
    generation: record?.mergedCopies ?? 0,
    mergedPaths: record?.mergedPaths ?? [],
    isProtected: parent.isProtected,
  };
}
