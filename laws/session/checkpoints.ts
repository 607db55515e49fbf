// Checkpoints: that each write has one on both sides, and who is named for a change.
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { OpenCall, SessionState } from "../../model/session/schema/state.ts";
import { sessionLaw } from "../session-law.ts";
import { KERNEL_READERS, mayWrite } from "./policy.ts";
import { toolOf } from "./reading.ts";

const asJob = (id: string): string => id.replace(/^call_/, "job_");

const has = (events: readonly Event[], wanted: Event["type"]): boolean =>
  events.some(({ type }) => type === wanted);

function writes(
  tool: Parameters<typeof mayWrite>[0] | undefined,
  { intent }: Pick<OpenCall, "intent">,
): boolean {
  return (
    tool !== undefined && intent.kind === "run" && intent.children === undefined && mayWrite(tool, intent)
  );
}

/** By the id of the job that each is, or may become. */
function ableToWrite(state: SessionState): string[] {
  const calls = Object.entries(state.calls).filter(
    ([, call]) => call.startedAt !== null && !call.queued && writes(toolOf(state, call.name), call),
  );
  const nested = Object.entries(state.nestedCalls ?? {}).filter(([, call]) =>
    writes({ name: call.name, readOnly: KERNEL_READERS.includes(call.name) }, call),
  );
  const jobs = Object.entries(state.jobs).filter(([, { child, interrupted, name }]) =>
    child ? !child.asleep : !interrupted && toolOf(state, name)?.readOnly !== true,
  );
  return [...calls, ...nested, ...jobs].map(([id]) => asJob(id));
}

function idleIn(input: Input): string[] {
  const facts = "checkpoint" in input ? input.checkpoint : undefined;
  return facts && "idle" in facts ? (facts.idle ?? []).map(asJob) : [];
}

export const change_lies_between_two_checkpoints = sessionLaw<{
  earlier: string | null;
  latest: string | null;
}>({
  says: "each recorded change leads from one checkpoint's tree to the very next one's, so no change is counted twice",
  reads: "records",
  start: { earlier: null, latest: null },
  holds: ({ earlier, latest }, { type, data }) =>
    type !== "files.changed" || (data.from === earlier && data.to === latest),
  track(trees, { type, data }) {
    if (type === "checkpoint.taken") return { earlier: trees.latest, latest: data.digest };
    return trees.earlier === null ? trees : { ...trees, earlier: null };
  },
});

export const turn_writes_only_after_a_checkpoint = sessionLaw({
  says: "with checkpoints on, the snapshot that a turn's first write waits for is a checkpoint that succeeded",
  reads: "records",
  types: ["tree.read"],
  holds: (_, { type, data }, before, _input, { events }) =>
    type !== "tree.read" ||
    data.stage === "after" ||
    !before.config?.checkpoints ||
    events.some((event) => event.type === "checkpoint.taken" && event.data.digest === data.digest),
});

export const finished_write_brings_its_checkpoint = sessionLaw({
  says: "with checkpoints on, a call of the model's that may write finishes only in a record that first takes a checkpoint or says that it failed",
  reads: "records",
  types: ["tool.completed"],
  holds(_, { type, data }, before, _input, { events: [first] }) {
    if (type !== "tool.completed" || data.status !== "finished" || !before.config?.checkpoints) return true;
    const isWriter =
      data.parent_call_id === undefined && ableToWrite(before).includes(asJob(data.tool_call_id));
    return !isWriter || first?.type === "checkpoint.taken" || first?.type === "checkpoint.failed";
  },
});

export const failed_checkpoint_stands_for_no_tree = sessionLaw({
  says: "a checkpoint that fails is recorded, records no tree and no change, and lets no call start that waited for it",
  reads: "records",
  holdsAfter(_, { before, input, events, after }) {
    const hasFailed = "checkpoint" in input && input.checkpoint !== undefined && "error" in input.checkpoint;
    if (!hasFailed || events.length === 0) return !has(events, "checkpoint.failed");
    const wasAwaited = input.type === "tree" && !before.tree;
    return (
      has(events, "checkpoint.failed") &&
      !has(events, "checkpoint.taken") &&
      !has(events, "files.changed") &&
      (after.checkpoint?.digest ?? null) === (before.checkpoint?.digest ?? null) &&
      !(wasAwaited && (after.tree || ableToWrite(after).some((id) => !ableToWrite(before).includes(id))))
    );
  },
});

export const tests_are_named_once_they_have_begun = sessionLaw({
  says: "a change is put down to the tests only once they have begun, and while they run none is from outside",
  reads: "records",
  types: ["files.changed"],
  holds(_, { type, data }, before, input) {
    if (type !== "files.changed") return true;
    const facts = "checkpoint" in input ? input.checkpoint : undefined;
    const areRunning = before.errand?.kind === "verify" && !(facts && "beforeTests" in facts);
    return data.by !== (areRunning ? "outside" : "tests");
  },
});

/** Remembers the work that ended without a checkpoint, by a crash or because that failed. */
export const change_names_all_who_could_have_made_it = sessionLaw<string[]>({
  says: "a change names every call and job that could write since the checkpoint before, even one that a crash cut, and is from outside only if there is none",
  reads: "records",
  start: [],
  holds(owed, { type, data }, _before, input, { before }) {
    if (type !== "files.changed" || data.by === "undo") return true;
    const running = ableToWrite(before).filter((id) => !idleIn(input).includes(id));
    const named = (data.candidates ?? [data.tool_call_id ?? data.job_id ?? []].flat()).map(asJob);
    const cells = Object.entries(before.nestedCalls ?? {}).flatMap(([id, { parent }]) =>
      running.includes(asJob(id)) ? asJob(parent) : [],
    );
    const possible = [...owed, ...running];
    return (
      possible.every((id) => named.includes(id) || cells.includes(id)) &&
      (data.by === "overlap" || named.every((id) => possible.includes(id))) &&
      (data.late === true) === owed.length > 0
    );
  },
  trackAfter(owed, { before, input, events, after }) {
    if (!after.config?.checkpoints || has(events, "checkpoint.taken")) return owed.length === 0 ? owed : [];
    const isCrash = input.type === "open" && Boolean(before.checkpoint?.digest);
    const uncovered = has(events, "checkpoint.failed") && "work" in input ? input.work : null;
    const cut = ableToWrite(before).filter((id) => (isCrash || id === uncovered) && !owed.includes(id));
    return cut.length === 0 ? owed : [...owed, ...cut];
  },
});
