// Memories that are mounted in a session.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { MountAccess } from "../../permissions/mount.ts";
import { Id, Sha256, TextRef } from "./facts.ts";
import type { Topic } from "./topic.ts";

/** A relative `path` lies in the session's directory. `name` is the one that the memory had at the time. */
export const MemoryMount = z.strictObject({
  memory: Id,
  name: z.string(),
  path: z.string(),
  access: MountAccess,
});
export type MemoryMount = z.infer<typeof MemoryMount>;

/** `path` is the file's within its memory. */
const MemoryWritten = z.strictObject({ memory_id: Id, path: TextRef, sha256: Sha256, bytes: Count });

export const MEMORIES_TOPIC = {
  rules: {
    mount: ["permissions", "Says which memories a session may write to, and records each write."],
  },
  config: { mounts: z.array(MemoryMount).optional() },
  inputs: {
    /** Running work is about to write to a memory. */
    remember: { work: Id, write: MemoryWritten },
  },
  events: { "memory.written": { tool_call_id: Id, ...MemoryWritten.shape } },
} satisfies Topic;
