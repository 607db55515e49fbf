// A stored session as the API shows it. One that the server did not make has no profile.
import * as z from "zod";
import { Usage } from "../../../model/common/usage.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import type { SubjectIds } from "../../core/budget-store.ts";
import type { SessionRow } from "../../core/store.ts";
import { budgetSubjectsOf } from "../../features/budgets/subjects.ts";
import type { LoadMarker } from "../hosting/control.ts";
import { idSchema, workspaceIdOf } from "./api.ts";
import type { ServerDeps } from "./deps.ts";
import { Capability, HARNESS_ID, Tags } from "./setup/fields.ts";
import { serverSettings } from "./setup/options.ts";

const Profile = z.object({
  agent_id: idSchema("agent").nullable(),
  title: z.string().nullable(),
  tags: Tags,
  locale: z.string().nullable(),
  capabilities: z.array(Capability),
});
export type Profile = z.infer<typeof Profile>;

const NO_PROFILE: Profile = { agent_id: null, title: null, tags: [], locale: null, capabilities: [] };

export const SessionStatus = z.enum(["started", "active", "idle", "waitingfortoolresults"]);

export const SessionJson = Profile.extend({
  id: idSchema("session"),
  status: SessionStatus,
  state: z
    .enum(["idle", "running", "interrupted", "waiting", "answered", "failed", "limit", "cancelled"])
    .describe("As `lawful sessions` shows it."),
  problem: z.string().optional().describe("Why the server cannot resume it."),
  name: z.string().nullable(),
  parent_session_id: idSchema("session").nullable(),
  model_id: z.string(),
  cwd: z.string(),
  usage: z.object(Usage.shape).optional(),
  last_sequence: z.int(),
  workspace_id: z.string(),
  harness_id: z.string(),
  organization_id: z.string(),
  owner_principal_id: z.string(),
  created_at: z.string(),
  updated_at: z.string(),
}).meta({ id: "Session" });
type SessionJson = z.infer<typeof SessionJson>;

/** Whose shared budgets the server's sessions spend from. */
export function ownersOf(deps: ServerDeps): { organization_id: string; owner_principal_id: string } {
  const { organization, user }: SubjectIds = budgetSubjectsOf("", serverSettings(deps).budgetSubjects ?? {});
  return { organization_id: organization ?? "", owner_principal_id: user ?? "" };
}

export async function profileOf({ store }: ServerDeps, id: string): Promise<Profile> {
  return (await store.documents.get<Profile>("profile", id))?.body ?? NO_PROFILE;
}

export async function putProfile({ store, engine }: ServerDeps, id: string, body: Profile): Promise<void> {
  await store.documents.put("profile", { id, name: null, body }, engine.host.clock.wall());
}

/** A message waits in the inbox until a worker takes the session, and its turn counts as started. */
export async function hasTurnWaiting({ store }: ServerDeps, id: string): Promise<boolean> {
  return (await store.inbox(id)).some(({ startsTurn }) => startsTurn);
}

function statusOf(
  row: SessionRow,
  isRunning: boolean,
  marker: LoadMarker | undefined,
): SessionJson["status"] {
  if (row.phase === "idle") return "started";
  // If it is not running yet, a server is about to resume it.
  const willResume = marker !== undefined && marker.problem === undefined;
  if (!isOpen(row.phase) || !(isRunning || willResume)) return "idle";
  return row.gist?.awaitsClient ? "waitingfortoolresults" : "active";
}

export async function sessionJson(
  deps: ServerDeps,
  row: SessionRow,
  owners = ownersOf(deps),
): Promise<SessionJson> {
  const { store, engine } = deps;
  const state = await engine.statusOf(store, row);
  const marker = (await store.documents.get<LoadMarker>("lodging", row.id))?.body;
  const isAboutToRun =
    !isOpen(row.phase) && marker?.problem === undefined && (await hasTurnWaiting(deps, row.id));
  return {
    id: row.id,
    status: isAboutToRun ? "active" : statusOf(row, state === "running", marker),
    state,
    problem: marker?.problem,
    ...(await profileOf(deps, row.id)),
    name: row.name,
    parent_session_id: row.parentId,
    model_id: row.model,
    cwd: row.cwd,
    usage: row.gist?.usage,
    last_sequence: row.head.sequence,
    workspace_id: workspaceIdOf(row.id),
    harness_id: HARNESS_ID,
    ...owners,
    created_at: row.createdAt,
    updated_at: row.updatedAt,
  };
}
