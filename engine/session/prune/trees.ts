// Prunes one tree: a session with all of its descendants.
import { rm } from "node:fs/promises";
import path from "node:path";
import { pruneVerdict, type TreeFacts } from "../../../model/hosting/pruning.ts";
import { isOpen, type Phase } from "../../../model/turn/turn.ts";
import { artifactFolder, privateDirectory, sessionFolder, workspacesFolder } from "../../base/home.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import { deleteTree } from "../delete.ts";
import { diskUsageOf, pathsIn, unmergedIn } from "./disk.ts";
import { isOwnedError, whileOwning } from "./ownership.ts";
import type { PruneContext } from "./report.ts";

/** A root session in these phases waits for `resume`. A subagent does not: it has reported to its parent. */
const PAUSED: readonly Phase[] = ["limit", "cancelled", "waiting"];

async function membersOf(store: Store, root: SessionRow): Promise<SessionRow[]> {
  const members = [root];
  for (const member of members) members.push(...(await store.children(member.id)));
  return members;
}

async function isUnfinished(store: Store, { id, phase, parentId }: SessionRow): Promise<boolean> {
  if (isOpen(phase) || phase === "interrupted" || (parentId === null && PAUSED.includes(phase))) return true;
  return (await store.inbox(id)).length > 0;
}

function unmergedOf(home: string, members: SessionRow[]): string[] {
  return members.flatMap(({ id }) => unmergedIn(workspacesFolder(home, id)));
}

async function treeFacts(
  { store, home, nowMs, remaining }: PruneContext,
  members: SessionRow[],
): Promise<TreeFacts> {
  const any = async (ask: (row: SessionRow) => Promise<boolean>): Promise<boolean> =>
    (await Promise.all(members.map(ask))).includes(true);
  const latestMs = Math.max(...members.map(({ updatedAt }) => Date.parse(updatedAt)));
  return {
    ageMs: Math.max(0, nowMs - latestMs) || 0,
    isOpen: await any(({ id }) => store.isOwned(id)),
    isHosted: await any(async ({ id }) => (await store.documents.get("lodging", id)) !== null),
    isUnfinished: await any((row) => isUnfinished(store, row)),
    hasUnmerged: unmergedOf(home, members).length > 0,
    isWorkedIn: members.some(({ id }) => remaining.anyWorksIn(workspacesFolder(home, id), members)),
  };
}

async function pathsToRemove(
  { home, criteria, remaining }: PruneContext,
  members: SessionRow[],
): Promise<string[]> {
  const paths: string[][] = [];
  for (const { id } of members) {
    const inherited = await remaining.artifactsOf(id);
    const artifacts = artifactFolder(home, id);
    paths.push(pathsIn(artifacts).filter((file) => !inherited.has(path.basename(file))));
    const others = pathsIn(sessionFolder(home, id)).filter((entry) => entry !== artifacts);
    if (criteria.artifactsOnly)
      paths.push(others.filter((it) => path.basename(it).startsWith("kernel.snapshot")));
    else paths.push(others, [workspacesFolder(home, id)]);
  }
  const isLastIn = (cwd: string): boolean =>
    cwd === privateDirectory(home, path.basename(cwd)) && !remaining.anyWorksIn(cwd, members);
  if (!criteria.artifactsOnly) paths.push([...new Set(members.map(({ cwd }) => cwd))].filter(isLastIn));
  return paths.flat();
}

async function removeArtifacts(store: Store, members: SessionRow[], files: string[]): Promise<void> {
  await whileOwning(
    store,
    members.map(({ id }) => id),
    async () => {
      for (const file of files) await rm(file, { recursive: true, force: true });
    },
  );
}

/** Null if the tree stays. It is read anew, as it may have been resumed since it was listed. */
async function membersToPrune(context: PruneContext, rootId: string): Promise<SessionRow[] | null> {
  const { store, home, criteria, report } = context;
  const root = (await store.find(rootId)).find(({ id }) => id === rootId);
  if (root === undefined) return null;
  const members = await membersOf(store, root);
  const verdict = pruneVerdict(criteria, await treeFacts(context, members));
  if (verdict === "remove" || verdict === "strip") return members;
  if (verdict !== "recent")
    report.kept.push({
      session_id: rootId,
      name: root.name,
      reason: verdict,
      paths: unmergedOf(home, members),
    });
  return null;
}

export async function pruneTree(context: PruneContext, { id, name }: SessionRow): Promise<void> {
  const { store, home, criteria, dryRun, remaining, report } = context;
  const listed = await membersToPrune(context, id);
  if (listed === null) return;
  const paths = await pathsToRemove(context, listed);
  const { bytes } = diskUsageOf(paths);
  // Measuring takes time, so check again that the tree has not been resumed.
  const members = await membersToPrune(context, id);
  if (members === null) return;

  try {
    if (!dryRun && !criteria.artifactsOnly) await deleteTree(store, home, id);
    else if (!dryRun && paths.length > 0) await removeArtifacts(store, members, paths);
  } catch (error) {
    if (!isOwnedError(error)) throw error;
    report.kept.push({ session_id: id, name, reason: "open", paths: [] });
    return;
  }
  remaining.drop(members, !criteria.artifactsOnly);
  if (!criteria.artifactsOnly || paths.length > 0)
    report.pruned.push({ session_id: id, name, sessions: members.length, bytes });
}
