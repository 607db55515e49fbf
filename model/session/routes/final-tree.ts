// Under verification, the tests must see exactly the files that the user gets.
import { isRunning } from "../../calls/job.ts";
import { jobsWhere } from "../lookup.ts";
import type { SessionState } from "../schema/state.ts";

/** False without `verify`, and in records of rules 3, whose Config lacks `allowRed`. */
export function verifiesFinalTree({ config }: SessionState): boolean {
  return config?.verify?.allowRed !== undefined;
}

/** Whether the turn waits only for jobs that were asked to stop. Their grace periods bound that wait, not `jobWaitMs`. */
export function awaitsOnlyStops(state: SessionState): boolean {
  const running = jobsWhere(state, (open) => open.owner === "model" && isRunning(open.job));
  return verifiesFinalTree(state) && running.length === 0;
}
