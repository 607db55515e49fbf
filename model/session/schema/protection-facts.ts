// The input and the event of the protection rule.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { ProtectedArea, ProtectedPath, ProtectionStep } from "../../permissions/protection.ts";
import { event } from "./event-parts.ts";
import { TextRef } from "./facts.ts";

const change = {
  path: TextRef,
  /** The names of the git settings that differed. */
  settings: TextRef.optional(),
  /** Where the version that was replaced is kept. */
  kept_at: TextRef.optional(),
  /** Why it could not be put back. */
  error: TextRef.optional(),
};

export const protectedChanges = {
  changes: z.array(z.strictObject({ ...change, facts: ProtectedPath })),
  /** How many more there were. */
  unlisted: Count,
};

export const PROTECTION_EVENT = event("protected.restored", {
  changes: z.array(z.strictObject({ ...change, area: ProtectedArea, step: ProtectionStep })),
  unlisted: Count,
  mailed: z.boolean(),
});
