import { proof } from "../../laws/law.ts";
import {
  at_least_counts_plain_calls_exactly,
  at_least_is_never_wrong,
  cap_is_never_passed,
} from "../../laws/policies/at-least.ts";

export const real_count_lies_between_the_two = proof(at_least_is_never_wrong, {
  using: ({ setting: count, state, ghost: started }) =>
    state.sure <= started && started <= state.possible && state.possible <= count,
});

export const both_counts_are_the_plain_one = proof(at_least_counts_plain_calls_exactly, {
  using: ({ setting: count, state, ghost: started }) =>
    state.sure === started && state.possible === started && started <= count,
});

export const all_that_was_done_was_counted = proof(cap_is_never_passed, {
  using: ({ setting: count, state, ghost: done }) =>
    done <= state.possible && state.sure <= state.possible && state.possible <= count,
});
