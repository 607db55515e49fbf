import { proof } from "../../laws/law.ts";
import { kernel_fetch_verified_before_use } from "../../laws/python/kernel-setup.ts";

export const checkFollowsFetch = proof(kernel_fetch_verified_before_use, {
  using: ({ state, ghost }) => state !== "check" || ghost.hashed,
});
