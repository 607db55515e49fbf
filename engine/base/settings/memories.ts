// The settings `memories` and `subjectMemories`.
import * as z from "zod";
import { MountAccess } from "../../../model/permissions/mount.ts";

const MAX_MOUNTS = 32;

const MountSetting = z
  .strictObject({
    memory: z.string().min(1).describe("a memory's id or name"),
    path: z
      .string()
      .regex(/^\P{C}{1,512}$/u)
      .describe("a path of 1 to 512 printable characters")
      .optional(),
    access: MountAccess.describe('"read_only" or "read_write"').default("read_only"),
  })
  .describe("an object with memory, path and access");
export type MountSetting = z.output<typeof MountSetting>;

export const MemorySettings = z
  .array(MountSetting)
  .max(MAX_MOUNTS)
  .describe(`a list of at most ${MAX_MOUNTS} mounts, such as [{"memory": "notes", "access": "read_write"}]`);

export const SubjectMemories = z
  .enum([...MountAccess.options, "off"])
  .describe('"read_write", "read_only" or "off"');
