// Settles a session's mounts, once, when it is created.
import { existsSync } from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Config, MemoryMount } from "../../../model/session/schema/facts.ts";
import { badInput } from "../../base/errors.ts";
import type { Layer } from "../../base/settings/check.ts";
import type { MountSetting } from "../../base/settings/memories.ts";
import { Settings } from "../../base/settings/schema.ts";
import { subjectsOf } from "../budgets/subjects.ts";
import type { Memories } from "./memories.ts";
import { isWithin, scopeOf, subjectStore } from "./names.ts";

const SUBJECTS = ["agent", "user"] as const;
/** Every project of a user's shares that user's store, so a run in one could steer the runs in all the others. */
const DEFAULT_ACCESS = { agent: "read_write", user: "read_only" } as const;
const MountSettings = Settings.pick({ memories: true, subjectMemories: true, budgetSubjects: true }).strip();

/** Absolute, or else relative to the session's directory, so that it moves with a child's copy of that. */
function placeOf(given: string, cwd: string): string {
  if (given.split("/").includes("..") || given.startsWith("~"))
    throw badInput(`the mount path ${given} has ".." or "~"; write it out`);
  const place = path.resolve(cwd, isWithin(cwd, given) ? given : given.replace(/^\/workspace(?=\/|$)/, "."));
  if (existsSync(place)) throw badInput(`a memory at ${place} would hide what is there; give another path`);
  return isWithin(cwd, place) ? path.relative(cwd, place) : place;
}

async function chosenMount(setting: MountSetting, cwd: string, memories: Memories): Promise<MemoryMount> {
  const { id, name, status, scope } = await memories.get(setting.memory);
  if (scope !== "shared")
    throw badInput(`the store of an agent or a user mounts only in its own sessions; set budgetSubjects`);
  if (status === "archived")
    throw badInput(`the memory "${name}" is archived; restore it, or take it out of the setting memories`);
  return { memory: id, name, path: placeOf(setting.path ?? `/memory/${name}`, cwd), access: setting.access };
}

function checkApart(mounts: readonly MemoryMount[], cwd: string): void {
  const taken = SUBJECTS.map((scope) => `/memory/${scope}`);
  for (const mount of mounts) {
    const place = path.resolve(cwd, mount.path);
    const other = taken.find((each) => isWithin(each, place) || isWithin(place, each));
    if (other !== undefined)
      throw badInput(`the mount of "${mount.name}" at ${place} overlaps ${other}; give it another path`);
    taken.push(place);
  }
}

/** The stores of the subjects need not exist yet, so a session that names no memory reads nothing for this. */
export async function planMounts(
  chosen: Layer,
  cwd: string,
  memories: Memories | undefined,
): Promise<MemoryMount[]> {
  const settings = MountSettings.parse(chosen);
  const mounts = memories
    ? await Promise.all(settings.memories.map((it) => chosenMount(it, cwd, memories)))
    : [];
  checkApart(mounts, cwd);
  const subjects = subjectsOf("", settings.budgetSubjects);
  for (const scope of SUBJECTS) {
    const place = `/memory/${scope}`;
    const access = settings.subjectMemories ?? DEFAULT_ACCESS[scope];
    if (access === "off" || subjects[scope] === null || existsSync(place)) continue;
    const { id, name } = subjectStore(`${scope}:${subjects[scope]}`);
    mounts.push({ memory: id, name, path: place, access });
  }
  return mounts;
}

/** A stored session may date from when the user's store was writable by default. */
export function withUserStoreAccess(
  mounts: MemoryMount[] | undefined,
  chosen: Layer,
): MemoryMount[] | undefined {
  const { subjectMemories: access = DEFAULT_ACCESS.user } = MountSettings.parse(chosen);
  if (access === "off") return mounts;
  return mounts?.map((mount) => (scopeOf(mount.name) === "user" ? { ...mount, access } : mount));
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

/** For the system prompt. */
export function mountsNote(mounts: readonly MemoryMount[], cwd: string): string | null {
  const places = mounts.map(({ name, path: place, access }) => {
    const scope = scopeOf(name);
    const facts = [
      ...(scope === "shared" ? [JSON.stringify(name)] : []),
      access === "read_only" ? "read-only" : "writable",
    ];
    return `${path.resolve(cwd, place)} (${facts.join(", ")})`;
  });
  return places.length === 0 ? null : `Memory across sessions, for file tools only: ${places.join(", ")}.`;
}
