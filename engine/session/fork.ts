// Forks a session. The fork's first record follows one of the source's, and inherits those before it.
import { rmSync } from "node:fs";
import { configOf } from "../../model/session/lookup.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { SetupAndConfig } from "../../model/session/schema/inputs.ts";
import type { PolicyPast } from "../../model/session/schema/policies.ts";
import { badInput, LawfulError } from "../base/errors.ts";
import { sessionFolder } from "../base/home.ts";
import { newId } from "../base/ids.ts";
import { readVault, saveVault } from "../base/secrets/vault.ts";
import type { ChainLink } from "../core/chain.ts";
import { readJournal } from "../core/read.ts";
import { checkMayContinue, type Head, type JournalRecord } from "../core/record.ts";
import type { SessionRow, Store } from "../core/store.ts";
import type { Texts } from "../core/texts.ts";
import { lookBack } from "../views/look-back.ts";
import type { Host } from "./deps.ts";
import { journalOnlyLoop } from "./journal-only-loop.ts";
import { checkName } from "./planner.ts";
import { afterEarlierRewind, checkTarget, nextCompletion, type OrphanedJobs } from "./rewind.ts";
import type { Runtime } from "./runtime.ts";

interface Forked {
  id: string;
  to: number;
  committedThrough: number;
}

interface LaterSetup {
  latest: SetupAndConfig | null;
  texts: Texts;
}

/** Read from the events, as `restore` does, since the record's input could disagree with them. */
function setupIn({ events }: JournalRecord, config: Config | null): SetupAndConfig | null {
  const { data } =
    events.findLast((event) => event.type === "session.created" || event.type === "session.configured") ?? {};
  if (data === undefined || config === null) return null;
  const { model, cwd, system, tools, settings, wire } = data;
  return { setup: { model, cwd, system, tools, settings, ...(wire && { wire }) }, config };
}

/** A fork gets the latest settings, as a rewind keeps them. Otherwise a setting that an import dropped would return. */
async function setupAfter(links: AsyncIterable<ChainLink>, sequence: number): Promise<LaterSetup> {
  let found: LaterSetup = { latest: null, texts: new Map() };
  let config: Config | null = null;
  try {
    for await (const { record, after, texts } of links) {
      for (const { next } of record.events) config = next.config ?? config;
      const latest = setupIn(record, config);
      if (latest !== null && after.sequence >= sequence) found = { latest, texts };
    }
  } catch (error) {
    // Forking is how a user gets past a record that is damaged, or that a newer release wrote.
    if (!(error instanceof LawfulError && error.code === "journal_unreadable")) throw error;
  }
  return found;
}

/** The hash is the stored one, since a record that has been decoded need not encode to the same bytes. */
async function headAfter(store: Store, source: SessionRow, { record, after }: ChainLink): Promise<Head> {
  const [sealed] = await store.records(source.id, after.sequence);
  if (sealed === undefined) throw badInput(`${source.id} was deleted meanwhile; fork another session`);
  return { position: record.position, sequence: sealed.sequence, hash: sealed.hash };
}

/** It only reads the source, which may be open elsewhere, or damaged after the target. */
export async function forkStored(
  host: Host,
  store: Store,
  source: SessionRow,
  target: number,
  name?: string,
): Promise<Forked> {
  checkName(name);
  checkTarget(source, target, 1);
  const { past, commit, texts } = await lookBack(readJournal(store, source), target, 0);
  if (commit === null) throw badInput(`${source.id} has no event ${target}`);

  const { record } = commit.link;
  checkMayContinue(record);
  const head = await headAfter(store, source, commit.link);
  const from = { state: commit.state, head, now: record.input.now, texts };
  const { latest, texts: setupTexts } = await setupAfter(readJournal(store, source), past.committedThrough);
  // What the source has done since the target stays done.
  const { origin, policies } = latest?.config ?? configOf(commit.state);
  const stored =
    policies && (await store.documents.get<PolicyPast>("policy_past", origin?.root ?? source.id));
  const policyPast = stored ? { policyPast: stored.body } : {};
  const id = newId("session");
  const ownership = await store.own(id);
  try {
    saveVault(host.home, id, readVault(host.home, source.id));
    const session = { id, name: name ?? null, cwd: source.cwd, epoch: ownership.epoch, parent: source.id };
    await journalOnlyLoop(host, store, session, from).submit((_, reuse) => {
      reuse(texts);
      reuse(setupTexts);
      return { type: "fork", name: session.name, from: record.session, past, latest, ...policyPast };
    });
    return { id, to: past.to, committedThrough: past.committedThrough };
  } catch (error) {
    rmSync(sessionFolder(host.home, id), { recursive: true, force: true });
    throw error;
  } finally {
    await ownership.release();
  }
}

/** Records that the caller moves to the fork. `completion` resolves once the source's later jobs have stopped. */
export async function recordMoveToFork(
  runtime: Runtime,
  fork: Forked,
): Promise<{ completion: Promise<OrphanedJobs> }> {
  await afterEarlierRewind(runtime);
  const completion = nextCompletion(runtime);
  await runtime.loop.submit(() => ({
    type: "leave",
    fork: fork.id,
    committedThrough: fork.committedThrough,
  }));
  return { completion };
}
