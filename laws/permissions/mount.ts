import * as z from "zod";
import {
  MountAccess,
  MountGrant,
  mayWriteMemory,
  mountVerdict,
  subjectStoreAccess,
} from "../../model/permissions/mount.ts";
import { FileAccess } from "../../model/permissions/path.ts";
import { law } from "../law.ts";

export const read_only_mount_takes_no_write = law({
  says: "a write to a memory that is mounted read-only is refused",
  restates: true,
  forAll: { granted: MountAccess },
  given: ({ granted }) => granted !== "read_write",
  holds: ({ granted }) => mountVerdict("write", granted) === "read_only_mount",
});

export const mount_rule_refuses_nothing_else = law({
  says: "every mount can be read, and one that is mounted read-write can be written",
  restates: true,
  forAll: { access: FileAccess, granted: MountAccess },
  given: ({ access, granted }) => !(access === "write" && granted === "read_only"),
  holds: ({ access, granted }) => mountVerdict(access, granted) === "allowed",
});

export const only_granted_memories_are_written = law({
  says: "a session may write to a memory exactly when it has mounted that memory read-write",
  restates: true,
  forAll: { grants: z.array(MountGrant), memory: z.string() },
  holds: ({ grants, memory }) =>
    mayWriteMemory(grants, memory) !==
    grants.every((grant) => grant.memory !== memory || grant.access === "read_only"),
});

const Subject = z.enum(["agent", "user"]);
const SubjectSetting = z.enum(["read_only", "read_write", "off"]).nullable();

export const user_store_is_written_only_by_choice = law({
  says: "a session can write to the store that all of a user's projects share only if subjectMemories is read_write",
  forAll: { setting: SubjectSetting },
  holds: ({ setting }) => {
    const access = subjectStoreAccess("user", setting);
    return (access !== "off" && mountVerdict("write", access) === "allowed") === (setting === "read_write");
  },
});

export const subject_stores_follow_their_setting = law({
  says: "subjectMemories applies to both stores, and without it the agent's is writable and the user's is read-only",
  restates: true,
  forAll: { subject: Subject, setting: SubjectSetting },
  holds: ({ subject, setting }) =>
    subjectStoreAccess(subject, setting) === (setting ?? (subject === "user" ? "read_only" : "read_write")),
});
