import { proof } from "../../laws/law.ts";
import { passed_means_what_it_says } from "../../laws/policies/passed.ts";

export const running_status_follows_the_trace = proof(passed_means_what_it_says, {
  using: ({ state, ghost: { end, changed, mayHaveChanged } }) =>
    (state === "running") === (end === "none" && !changed && !mayHaveChanged) &&
    (state === "running_uncertain") === (end === "none" && !changed && mayHaveChanged),
});
