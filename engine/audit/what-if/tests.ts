// Another timeoutMs also gives the project's tests another time limit.
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { suiteLimitMs } from "../../../model/workspace/verify.ts";
import { nextAlarmAt } from "./alarms.ts";
import type { Divergence } from "./divergence.ts";

function limitIn({ config }: SessionState): number {
  return suiteLimitMs(config?.verify?.limitMs ?? 0, config?.rules.timeoutMs ?? null);
}

/** `input` is the next thing that the engine observed, or null if the journal shows none. */
export function testRunDivergence(
  recorded: SessionState,
  tried: SessionState,
  input: Input | null,
): Divergence | null {
  const { errand, phase, sequence } = recorded;
  if (errand?.kind !== "verify" || phase === "stopping") return null;
  // With deadlines the limit is an alarm, and alarms.ts finds the difference.
  if (recorded.config?.deadlines !== undefined) return null;
  const [was, would] = [limitIn(recorded), limitIn(tried)];
  const due = errand.since + would;
  const place = {
    certain: true,
    sequence: sequence + 1,
    rule: "verify",
    path: "limit_ms",
    recorded: was,
    derived: would,
  };

  if (would > was && input?.type === "suite" && input.run.timed_out) {
    const lack = "the journal does not hold what more time would have brought";
    return { ...place, message: `the tests would have had ${would} ms, not ${was}; ${lack}` };
  }
  // An alarm that would have fired sooner is the first difference.
  if (would >= was || nextAlarmAt(tried) < due) return null;
  const message = `the tests would have been stopped after ${would} ms`;
  if (input !== null) return input.now < due ? null : { ...place, message };
  const lack = "and the journal does not show whether they ran that long";
  return { certain: false, sequence, rule: "verify", message: `${message}, ${lack}` };
}
