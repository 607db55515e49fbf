import { proof, same } from "../../laws/law.ts";
import { bound_keep_exact } from "../../laws/output/window.ts";

export const keepExact = proof(bound_keep_exact, {
  // A line has a byte at least, so the count of lines cannot saturate while the bytes fit.
  using: ({ state, ghost }) =>
    ghost.all.lines <= ghost.all.bytes && (state.full || same(ghost.all, ghost.longestFitting)),
});
