// What the sessions of one tree have spent, for the limit that they share. It is rebuilt from their journals.

import { addSpend, NO_SPEND, type Spend, spendSince } from "../../../model/limits/spend-limit.ts";
import type { TreeSpend } from "../../../model/session/schema/budgets.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { subagentJobs } from "../../../model/session/subagent-lookup.ts";
import { restore } from "../../core/restore.ts";
import type { Store } from "../../core/store.ts";
import { foldSubagents, NO_SUBAGENTS, type SubagentIndex } from "../../views/subagent-index.ts";

interface SessionSpending {
  state: SessionState;
  /** The part of its spending that its parent's state holds already. */
  reported: Spend;
}

export class TreeSpending {
  readonly #rootId: string;
  /** The root, and the subagents that have yet to report. */
  readonly #sessions = new Map<string, SessionSpending>();

  constructor(rootId: string, state: SessionState) {
    this.#rootId = rootId;
    this.join(rootId, state);
  }

  join(id: string, state: SessionState, reported: Spend = NO_SPEND): void {
    this.#sessions.set(id, { state, reported });
  }

  /** Adds the subagents that a crash interrupted, so that they count before any of them runs again. */
  async restoreBelow(
    store: Store,
    parentId: string,
    state: SessionState,
    children: SubagentIndex,
  ): Promise<void> {
    for (const { child } of subagentJobs(state)) {
      const [row] = await store.find(child.id);
      if (row?.parentId !== parentId || this.#sessions.has(child.id)) continue;
      let grandchildren = NO_SUBAGENTS;
      // A damaged journal fails that subagent when it is opened. It must not keep the parent from opening.
      const restored = await restore(store, row, (events) => {
        grandchildren = foldSubagents(grandchildren, events);
      }).catch(() => null);
      if (restored === null) continue;
      this.join(child.id, restored.state, children.byId.get(child.id)?.spent);
      await this.restoreBelow(store, child.id, restored.state, grandchildren);
    }
  }

  /** Called as soon as a record is decided, so that two sessions cannot both take the last request. */
  see(id: string, events: readonly Event[], state: SessionState): () => void {
    const reported = events.flatMap(({ type, data }) => (type === "child.reported" ? [data.child_id] : []));
    const before = [id, ...reported].map((each) => [each, this.#sessions.get(each)] as const);
    const session = this.#sessions.get(id);
    if (session !== undefined) this.#sessions.set(id, { ...session, state });
    for (const child of reported) this.#sessions.delete(child);
    return () => {
      for (const [each, was] of before) if (was !== undefined) this.#sessions.set(each, was);
    };
  }

  unreportedBy(id: string): Spend {
    const session = this.#sessions.get(id);
    return session === undefined ? NO_SPEND : spendSince(session.reported, session.state.spent ?? NO_SPEND);
  }

  /** Undefined for a root with no running subagent, since its own state is then enough. */
  factsFor(id: string): TreeSpend | undefined {
    const isRoot = id === this.#rootId;
    if (isRoot && this.#sessions.size === 1) return undefined;
    const total = [...this.#sessions.keys()]
      .map((each) => this.unreportedBy(each))
      .reduce(addSpend, NO_SPEND);
    const others = spendSince(this.#sessions.get(id)?.state.spent ?? NO_SPEND, total);
    if (isRoot) return { others };
    const root = this.#sessions.get(this.#rootId)?.state;
    const limit = root?.config?.spending?.limit ?? null;
    return { others, root: { limit, grantedAt: root?.grantedAt ?? NO_SPEND } };
  }
}
