// Protected files that were changed, and put back.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { ProtectedArea, ProtectedPath, ProtectionStep } from "../../permissions/protection.ts";
import { TextRef } from "./facts.ts";
import type { Topic } from "./topic.ts";

const change = {
  path: TextRef,
  /** The names of the git settings that differed. */
  settings: TextRef.optional(),
  /** Where the version that was replaced is kept. */
  kept_at: TextRef.optional(),
  /** Why it could not be put back. */
  error: TextRef.optional(),
};

export const PROTECTION_TOPIC = {
  rules: {
    protection: [
      "permissions",
      "Refuses or undoes changes to what runs later outside the sandbox, such as git's hooks.",
    ],
  },
  inputs: {
    /** Protected files had changed, and the engine has taken the protection rule's steps. */
    protected: {
      changes: z.array(z.strictObject({ ...change, facts: ProtectedPath })),
      /** How many more there were. */
      unlisted: Count,
    },
  },
  events: {
    "protected.restored": {
      changes: z.array(z.strictObject({ ...change, area: ProtectedArea, step: ProtectionStep })),
      unlisted: Count,
      mailed: z.boolean(),
    },
  },
} satisfies Topic;
