import { memory_loses_no_edit } from "../../../laws/permissions/memory.ts";
import { only_granted_memories_are_written } from "../../../laws/permissions/mount.ts";
import { many } from "./amounts.ts";
import { type Explainers, excerpt } from "./explainer.ts";

export const MEMORY_EXPLAINERS: Explainers<"memory.written"> = {
  "memory.written": (context) => {
    const { memory_id, path, sha256, bytes } = context.event.data;
    const mounts = context.state.config?.mounts?.filter(({ memory }) => memory === memory_id) ?? [];
    return {
      title: `Wrote ${many(bytes, "byte")} to a memory`,
      tone: "quiet",
      state: [
        ["Memory", memory_id],
        ["Mounted at", mounts.map((mount) => `${mount.path} (${mount.access})`).join(", ")],
        ["File", excerpt(context, path)],
        ["SHA-256 of its content", sha256],
      ],
      outcome: "The memory takes the new content in the same commit as this event.",
      laws: { only_granted_memories_are_written, memory_loses_no_edit },
    };
  },
};
