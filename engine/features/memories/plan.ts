// Chooses a session's mounts, once, when it is created.
import { existsSync } from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { subjectStoreAccess } from "../../../model/permissions/mount.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { MemoryMount } from "../../../model/session/schema/memories.ts";
import { badInput } from "../../base/errors.ts";
import type { Layer } from "../../base/settings/check.ts";
import type { MountSetting } from "../../base/settings/memories.ts";
import { Settings } from "../../base/settings/schema.ts";
import { budgetSubjectsOf } from "../budgets/subjects.ts";
import type { Memories } from "./memories.ts";
import { isWithin, memoryScopeOf, subjectStore } from "./names.ts";

const SUBJECTS = ["agent", "user"] as const;
const MountSettings = Settings.pick({ memories: true, subjectMemories: true, budgetSubjects: true }).strip();

/** Absolute, or else relative to the session's directory, so that it moves with a subagent's copy of that. */
function mountPathOf(given: string, cwd: string): string {
  if (given.split("/").includes("..") || given.startsWith("~"))
    throw badInput(`the mount path ${given} has ".." or "~"; write it out`);
  const mountPath = path.resolve(
    cwd,
    isWithin(cwd, given) ? given : given.replace(/^\/workspace(?=\/|$)/, "."),
  );
  if (existsSync(mountPath))
    throw badInput(`a memory at ${mountPath} would hide what is there; give another path`);
  return isWithin(cwd, mountPath) ? path.relative(cwd, mountPath) : mountPath;
}

async function mountFromSetting(
  setting: MountSetting,
  cwd: string,
  memories: Memories,
): Promise<MemoryMount> {
  const { id, name, status, scope } = await memories.get(setting.memory);
  if (scope !== "shared")
    throw badInput(`the store of an agent or a user mounts only in its own sessions; set budgetSubjects`);
  if (status === "archived")
    throw badInput(`the memory "${name}" is archived; restore it, or take it out of the setting memories`);
  return {
    memory: id,
    name,
    path: mountPathOf(setting.path ?? `/memory/${name}`, cwd),
    access: setting.access,
  };
}

function checkNoOverlap(mounts: readonly MemoryMount[], cwd: string): void {
  const taken = SUBJECTS.map((scope) => `/memory/${scope}`);
  for (const mount of mounts) {
    const mountPath = path.resolve(cwd, mount.path);
    const other = taken.find((each) => isWithin(each, mountPath) || isWithin(mountPath, each));
    if (other !== undefined)
      throw badInput(`the mount of "${mount.name}" at ${mountPath} overlaps ${other}; give it another path`);
    taken.push(mountPath);
  }
}

/** The agent's and the user's stores need not exist yet, so this reads nothing unless a memory is named. */
export async function planMounts(
  chosen: Layer,
  cwd: string,
  memories: Memories | undefined,
): Promise<MemoryMount[]> {
  const settings = MountSettings.parse(chosen);
  const mounts = memories
    ? await Promise.all(settings.memories.map((it) => mountFromSetting(it, cwd, memories)))
    : [];
  checkNoOverlap(mounts, cwd);
  const subjects = budgetSubjectsOf("", settings.budgetSubjects);
  for (const scope of SUBJECTS) {
    const mountPath = `/memory/${scope}`;
    const access = subjectStoreAccess(scope, settings.subjectMemories ?? null);
    if (access === "off" || subjects[scope] === null || existsSync(mountPath)) continue;
    const { id, name } = subjectStore(`${scope}:${subjects[scope]}`);
    mounts.push({ memory: id, name, path: mountPath, access });
  }
  return mounts;
}

/** A stored session may date from when the user's store was writable by default. */
export function withUserStoreAccess(
  mounts: MemoryMount[] | undefined,
  chosen: Layer,
): MemoryMount[] | undefined {
  const access = subjectStoreAccess("user", MountSettings.parse(chosen).subjectMemories ?? null);
  if (access === "off") return mounts;
  return mounts?.map((mount) => (memoryScopeOf(mount.name) === "user" ? { ...mount, access } : mount));
}

/** A session that left `subjectMemories` at its default may still be given "read_write". */
export function checkMountsKept(stored: Layer, chosen: Layer): void {
  const [before, after] = [stored, chosen].map((layer) => ({
    ...MountSettings.parse({ subjectMemories: "read_write", ...layer }),
    budgetSubjects: null,
  }));
  if (!isDeepStrictEqual(before, after))
    throw badInput("a session keeps the memories that it was created with; start a new session");
}

/** For a session that came from an export, whose journal may name any memory. */
export function withoutMounts<Stored extends { config: Config }>(stored: Stored): Stored {
  const { mounts: _, ...config } = stored.config;
  return { ...stored, config };
}

/** Lists the mounts for the system prompt. */
export function mountsNote(mounts: readonly MemoryMount[], cwd: string): string | null {
  const descriptions = mounts.map(({ name, path: mountPath, access }) => {
    const scope = memoryScopeOf(name);
    const facts = [
      ...(scope === "shared" ? [JSON.stringify(name)] : []),
      access === "read_only" ? "read-only" : "writable",
    ];
    return `${path.resolve(cwd, mountPath)} (${facts.join(", ")})`;
  });
  return descriptions.length === 0
    ? null
    : `Memory across sessions, for file tools only: ${descriptions.join(", ")}.`;
}
