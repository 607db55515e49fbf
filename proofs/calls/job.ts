import {
  job_cap_drops_only_excess,
  job_killed_within_grace,
  job_no_silent_loss,
  job_optout_keeps_all,
} from "../../laws/calls/job.ts";
import { proof, same } from "../../laws/law.ts";
import type { Job } from "../../model/calls/job.ts";

const endIsSeen = ({ state, ghost }: { state: Job; ghost: { over: boolean } }): boolean =>
  ghost.over === (state.end !== null);

export const noSilentLoss = proof(job_no_silent_loss, { using: endIsSeen });

export const optoutKeepsAll = proof(job_optout_keeps_all, { using: endIsSeen });

export const capDropsOnlyExcess = proof(job_cap_drops_only_excess, {
  using: (moment) => endIsSeen(moment) && moment.state.kept === moment.ghost.bytes - moment.state.dropped,
});

export const killedWithinGrace = proof(job_killed_within_grace, {
  using: ({ state, ghost }) => {
    if (!endIsSeen({ state, ghost })) return false;
    if (ghost.askedAt === null) return state.stop.phase === "running" && !ghost.overdue;
    return same(
      state.stop,
      ghost.overdue ? { phase: "killing" } : { phase: "stopping", since: ghost.askedAt },
    );
  },
});
