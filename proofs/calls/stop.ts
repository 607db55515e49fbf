import { stop_asks_once_before_it_forces } from "../../laws/calls/stop.ts";
import { proof } from "../../laws/law.ts";

export const asksOnce = proof(stop_asks_once_before_it_forces, {
  using: ({ state, ghost }) =>
    ghost.asked === (state.phase !== "running") && ghost.kills === (state.phase === "killing" ? 1 : 0),
});
