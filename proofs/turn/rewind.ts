import { proof, same } from "../../laws/law.ts";
import { job_rewind_refines, job_rewind_stops_orphans } from "../../laws/turn/rewind.ts";

export const refines = proof(job_rewind_refines, {
  using: ({ state: { events, target, started }, ghost }) =>
    (target ?? 0) <= events && (started ?? 0) <= events && (started !== null || !ghost.heldAtTarget),
});

export const stopsOrphans = proof(job_rewind_stops_orphans, {
  using: ({ setting, state, ghost }) =>
    setting.sequence <= setting.target ||
    same(state.stop, ghost.killed ? { phase: "killing" } : { phase: "stopping", since: setting.now }),
});
