// Ties checkpoints to their route: all that one finds is recorded, and one that fails stops the call that waited for it.
import { mayWrite } from "../policy.ts";
import { callIdOf, toolOf } from "../reading.ts";
import { CHECKPOINT_WORLDS } from "../worlds/checkpoint-worlds.ts";
import { UNDO_WORLD } from "../worlds/undo.ts";
import { eventOf, shows } from "./facts.ts";
import { routeLaw } from "./form.ts";

const worlds = [...CHECKPOINT_WORLDS, UNDO_WORLD].map(({ name }) => name);

export const every_change_is_recorded = routeLaw({
  says: "each checkpoint is recorded with what it could not keep, and each change that it finds with all its paths; it is put down to an undo exactly if that made it",
  worlds,
  on: {
    "checkpoint.missed": ({ data }, { before }) => data.work.length > 0 && Boolean(before.checkpoint?.digest),
  },
  afterAny(record) {
    const { before, input } = record;
    const found = "checkpoint" in input ? input.checkpoint : undefined;
    const changed = eventOf(record, "files.changed")?.data;
    if (found === undefined || "error" in found) return changed === undefined;
    const { digest, files, unkept, from, changes, unlisted, folders, byUndo, background } = found;
    if (!shows(eventOf(record, "checkpoint.taken")?.data, { digest, files, unkept })) return false;
    if (from === null || (changes.length === 0 && !folders)) return changed === undefined;
    if (!changed || !shows(changed, { from, to: digest, changes, unlisted, folders })) return false;
    if (byUndo || changed.by === "undo") return byUndo === true && changed.by === "undo";
    const named = (changed.candidates ?? []).map(callIdOf);
    return (
      changed.background === background &&
      // What a nested call does is its cell's doing too, so the two do not overlap.
      named.every((id) => !named.includes(before.nestedCalls?.[id]?.parent ?? ""))
    );
  },
});

export const failed_checkpoint_fails_the_writing_call = routeLaw({
  says: "if a turn's first checkpoint fails, the first call that waits to write fails with that error, and no other call does",
  worlds,
  after: {
    tree({ before, input, events }) {
      const hasFailed = !before.tree && input.checkpoint !== undefined && "error" in input.checkpoint;
      const waiting = Object.entries(before.calls).find(([, { name, intent, startedAt }]) => {
        const tool = toolOf(before, name);
        return hasFailed && startedAt === null && tool !== undefined && mayWrite(tool, intent);
      });
      const failed = events.flatMap(({ type, data }) =>
        type === "tool.completed" && data.cause === "no_checkpoint" ? [data.tool_call_id] : [],
      );
      return `${failed}` === (waiting?.[0] ?? "");
    },
  },
});
