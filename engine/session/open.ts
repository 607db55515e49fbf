// Takes ownership of a session, new or stored, and starts its runtime.

import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ownQuestions } from "../../model/session/approval-lookup.ts";
import { NEW_SESSION } from "../../model/session/evolve.ts";
import { configOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { findSession } from "../adapters/store/find.ts";
import { badInput } from "../base/errors.ts";
import { keepFolderPrivate, sessionFolder } from "../base/home.ts";
import { newId } from "../base/ids.ts";
import { projectOf } from "../base/project-files.ts";
import { readVault, saveVault } from "../base/secrets/vault.ts";
import { readJournal } from "../core/read.ts";
import { EMPTY_HEAD } from "../core/record.ts";
import { restore } from "../core/restore.ts";
import { storedSource } from "../core/source.ts";
import type { SessionRow, Store } from "../core/store.ts";
import type { ToolImage } from "../core/tool.ts";
import { JournaledSpending } from "../features/budgets/journaled-spending.ts";
import { budgetsOnReopen, checkModelsPriced } from "../features/budgets/open.ts";
import { PendingWrites } from "../features/files/edit/pending-writes.ts";
import { withoutMounts } from "../features/memories/plan.ts";
import { restoreAfterCrash, unrecordedChanges } from "../features/protection/guard.ts";
import { Views } from "../views/views.ts";
import type { Host, RuntimeDeps } from "./deps.ts";
import { storedImages } from "./inbox.ts";
import type { OpenOptions } from "./options.ts";
import { observeSetup, type Plan, setupFrom } from "./plan.ts";
import { planStored } from "./planner.ts";
import { earlierPolicies, storedConfig } from "./policies.ts";
import type { Runtime } from "./runtime.ts";
import { checkNotMasked } from "./secrets.ts";

/** Whoever opens the session: an engine, or a parent. */
export interface Opener {
  host: Host;
  store: Store;
  start(deps: RuntimeDeps): Runtime;
}

interface NewSession {
  id: string;
  name: string | null;
  plan: Plan;
  /** It is stored with the session in one commit, and `resume` then starts its turn. */
  prompt?: string | undefined;
  images?: readonly ToolImage[] | undefined;
}

async function recordRestored({ loop, deps: { host, plan } }: Runtime): Promise<void> {
  const restored = unrecordedChanges(host.home, plan.setup.cwd);
  if (restored !== null) await loop.submit(restored);
}

export async function createRuntime(
  { host, store, start }: Opener,
  { id, name, plan, prompt, images }: NewSession,
): Promise<Runtime> {
  const ownership = await store.own(id);
  // Checked first, since the cleanup below would remove the existing session's folder.
  if ((await store.find(id)).length > 0) {
    await ownership.release();
    throw badInput(`${id} exists; open it, or give another id`);
  }
  try {
    keepFolderPrivate(sessionFolder(host.home, id));
    saveVault(host.home, id, plan.mcp.vault);
    const isFromModel = plan.config.origin !== undefined;
    const from = { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts: new Map() };
    const trace = await host.traceOf?.(id);
    const runtime = start({ id, name, host, store, ownership, plan, from, views: new Views(), trace });
    await runtime.loop.submit((put, _, putAsWritten) => ({
      type: "create",
      name,
      setup: setupFrom(plan.setup, put),
      config: storedConfig(plan, put),
      message:
        prompt === undefined
          ? null
          : {
              id: newId("message"),
              text: (isFromModel ? putAsWritten : put)(prompt),
              ...storedImages(images, putAsWritten),
            },
    }));
    await recordRestored(runtime);
    return runtime;
  } catch (error) {
    await ownership.release();
    rmSync(sessionFolder(host.home, id), { recursive: true, force: true });
    throw error;
  }
}

/** An import brings a journal but no inbox, and whoever made the export may have used its approvals since. */
async function hasForeignApprovals(
  store: Store,
  { id, isImported }: SessionRow,
  state: SessionState,
): Promise<boolean> {
  if (isImported && Object.values(state.calls).some(({ approval }) => approval?.answer?.approved))
    return true;
  const ids = ownQuestions(state).map((question) => question.id);
  return (
    ids.length > 0 &&
    (await store.approvals.get(ids)).filter(({ sessionId }) => sessionId === id).length < ids.length
  );
}

/** Recovers from any crash. A parent gives `replan`, to plan its subagent from its own settings. */
export async function openRuntime(
  { host, store, start }: Opener,
  id: string,
  options: OpenOptions,
  replan = planStored,
): Promise<Runtime> {
  const { home, env, clock } = host;
  const ownership = await store.own(id);
  try {
    const [views, spending] = [new Views(), new JournaledSpending()];
    // Looked up now, since the last owner may have written more before it released the session.
    const owned = await findSession(store, id);
    const trace = await host.traceOf?.(id);
    const from = await restore(store, owned, (events) => {
      trace?.restore(events);
      views.apply(events);
      for (const event of events) spending.see(event);
    });
    await views.applyCuts(readJournal(store, owned), owned.head.sequence);
    const { model, cwd, system, tools, settings, wire } = views.prompt.setup;
    const earlier = {
      setup: { model, cwd, system, tools, settings, ...(wire && { wire }) },
      config: configOf(from.state),
    };
    const root = earlier.config.origin?.root;
    if (root !== undefined && options.settings?.budget !== undefined)
      throw badInput(`${id} is a subagent, and spends from the budget of ${root}; set it there`);

    const own =
      root === undefined
        ? await budgetsOnReopen(store, id, { stored: settings, given: options.settings, spending })
        : { changes: [], settings: options.settings };
    const trusted = owned.isImported ? withoutMounts(earlier) : earlier;
    restoreAfterCrash(home, cwd);
    const policies = await earlierPolicies(host, store, owned, from, replan === planStored);
    const plan = await replan(
      { ...trusted, policies, project: projectOf(cwd, home, env) },
      { ...options, settings: own.settings },
      env,
      readVault(home, id),
    );
    checkNotMasked(plan, options.settings);
    await checkModelsPriced(store, root ?? id, own.changes, plan, clock.wall());
    const added = await plan.policies?.addedSince(earlier.config, storedSource(store, owned));
    keepFolderPrivate(sessionFolder(home, id));
    saveVault(home, id, plan.mcp.vault);
    new PendingWrites(sessionFolder(home, id)).recover();
    await store.putBudgets(own.changes, clock.wall());

    const runtime = start({ id, name: owned.name, host, store, ownership, plan, from, views, trace });
    await runtime.spending.restoreBelow(store, id, from.state, views.session.subagents);
    const foreign =
      (await hasForeignApprovals(store, owned, from.state)) && ({ hasForeignApprovals: true } as const);
    await runtime.loop.submit(() => ({ type: "open", rerunsJobs: true, ...foreign }));
    if (!isDeepStrictEqual(earlier, { setup: plan.setup, config: plan.config })) {
      await runtime.loop.submit(observeSetup(plan, runtime.loop.state, from.texts, added));
    }
    await recordRestored(runtime);
    await runtime.inbox.read();
    return runtime;
  } catch (error) {
    await ownership.release();
    throw error;
  }
}
