import { proof } from "../../laws/law.ts";
import { retry_has_one_deadline } from "../../laws/turn/retry.ts";

export const oneDeadline = proof(retry_has_one_deadline, {
  // Every wait so far lies between the start of the deadline and now.
  using: ({ state: { retry, now }, ghost }) =>
    ghost.waitedMs <= (retry.failingSince === null ? 0 : now - retry.failingSince),
});
