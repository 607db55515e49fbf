// What a session may do with a memory that is mounted in it.
import * as z from "zod";
import type { FileAccess } from "./path.ts";

export const MountAccess = z.enum(["read_only", "read_write"]);
export type MountAccess = z.infer<typeof MountAccess>;

export const MountRefusal = z.enum(["read_only_mount"]);
export type MountRefusal = z.infer<typeof MountRefusal>;

export function mountVerdict(access: FileAccess, granted: MountAccess): "allowed" | MountRefusal {
  return access === "read" || granted === "read_write" ? "allowed" : "read_only_mount";
}

export const MountGrant = z.strictObject({ memory: z.string(), access: MountAccess });
export type MountGrant = z.infer<typeof MountGrant>;

export function mayWriteMemory(grants: readonly MountGrant[], memory: string): boolean {
  return grants.some((grant) => grant.memory === memory && mountVerdict("write", grant.access) === "allowed");
}

/**
 * How the store of the session's agent or user is mounted, given the setting `subjectMemories`. All of a user's
 * projects share that user's store, so if it were writable, a run in one could steer the runs in all the others.
 */
export function subjectStoreAccess(
  subject: "agent" | "user",
  setting: MountAccess | "off" | null,
): MountAccess | "off" {
  return setting ?? (subject === "agent" ? "read_write" : "read_only");
}
