// Opens a child's session for an assignment, and creates it the first time.
import { directoryProblem } from "../../base/directory.ts";
import type { InboxRow } from "../../core/store.ts";
import { createRuntime, type Opener, openRuntime } from "../../session/open.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { ChildRecord } from "../../views/child-index.ts";
import { copyPlaceOf } from "./copy-place.ts";
import { planChild, planChildAgain } from "./plan.ts";
import { NEW_COPY } from "./words.ts";

export async function openChild(
  parent: Runtime,
  member: ChildRecord,
  opener: Opener,
  signal: AbortSignal,
): Promise<Runtime> {
  const { birth } = member;
  const id = birth.child_id;
  if (member.hasCopy && member.mergedCopies > 0)
    await (await import("./copies/copy.ts")).renewCopy(copyPlaceOf(parent, id), signal);
  const [stored] = await opener.store.find(id);
  // An imported journal may name any session as its child.
  if (stored !== undefined && stored.parentId !== parent.parts.id)
    throw new Error(`${id} is another session of this home, and no child of this one`);
  if (stored !== undefined)
    return openRuntime(opener, id, {}, (earlier) => planChildAgain(parent, birth, earlier));

  const plan = await planChild(parent, birth);
  const problem = directoryProblem(plan.setup.cwd);
  if (problem !== null) throw new Error(problem);
  return createRuntime(opener, { id, name: null, plan, prompt: birth.prompt });
}

/** Null for the first assignment, whose prompt is stored with the session. */
export function messageFor(member: ChildRecord): InboxRow | null {
  const { job, birth, prompt } = member;
  if (job === birth.job_id) return null;
  return { key: job, text: member.hasNewCopy ? `${NEW_COPY}\n\n${prompt}` : prompt };
}
