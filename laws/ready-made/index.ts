// "lawful/policies": ready-made policies. A name in snake case is a policy, and a function makes one.

export {
  deleteOnlyIn,
  leave_guards_alone,
  leaveAlone,
  no_deletion_outside,
  no_secret_files,
  protectSecrets,
  secretFiles,
} from "./files.ts";
export {
  no_discarding_work,
  no_push_to_main,
  no_skipping_hooks,
  protectBranches,
  pushOnlyTested,
} from "./git.ts";
export { atMost, prerequisite, read_before_edit, sumAtMost } from "./history.ts";
export {
  networkOnlyTo,
  no_outward_call_after_secrets,
  noOutwardCallAfter,
  untrustedInput,
} from "./network.ts";
export { ask_before_release } from "./release.ts";
