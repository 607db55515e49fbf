import { kernel_fetch_verified_before_use } from "../laws/kernel-setup.ts";
import { proof } from "../laws/law.ts";

export const checkFollowsFetch = proof(kernel_fetch_verified_before_use, {
  using: ({ state, ghost }) => state !== "check" || ghost.hashed,
});
