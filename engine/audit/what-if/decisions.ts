// What the rules decide of a recorded input under other settings.
import type { Event } from "../../../model/session/schema/events.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { ChainLink } from "../../core/chain.ts";
import { derive, sequenceAt } from "../decisions.ts";
import { firstDifference } from "../difference.ts";
import { describeAction } from "./actions.ts";
import type { Divergence } from "./divergence.ts";
import { skipSnapshot } from "./snapshots.ts";
import { adviceDivergence, withoutWrapUp } from "./wrap-up.ts";

const MEASURING = ["context.measuring", "context.measured"];

/** An event without what only repeats a setting, and without its window, which is judged from the facts. */
function choiceIn(event: Event | undefined): object | undefined {
  if (event === undefined) return undefined;
  const ignored = {
    bound: null,
    meter: null,
    limit_ms: null,
    output: null,
    notice: null,
    ...(event.type === "turn.waiting" && { wait_ms: null }),
    ...(MEASURING.includes(event.type) && { trigger: null, window: null, mask: null }),
    // Messages are named by their sequences, which move when a budget adds or drops an event.
    ...("delivered" in event.data && { delivered: event.data.delivered.length }),
  };
  return { type: event.type, data: { ...event.data, ...ignored }, pass: event.next.compacting?.pass };
}

/** A budget's entries and levels change nothing by themselves. A request that it refuses does. */
function withoutLedger(events: readonly Event[]): Event[] {
  return events.filter(({ type }) => !type.startsWith("budget."));
}

function contrast(was: Event | undefined, would: Event | undefined): string {
  if (would === undefined) {
    const lack = "the journal does not hold what more time would have brought";
    return `the session would not yet have ${was && describeAction(was)}; ${lack}`;
  }
  const asksAgain = [
    "output.message.started",
    "provider.retrying",
    "provider.fallback",
    "context.measuring",
  ].includes(would.type);
  const lack = asksAgain ? "; the journal does not hold what the model would have replied" : "";
  return `the session would have ${describeAction(would)}${was ? `, where it has ${describeAction(was)}` : " as well"}${lack}`;
}

function firstOtherChoice(
  sequenceOf: (index: number) => number,
  today: readonly Event[],
  tried: readonly Event[],
): Divergence | null {
  for (let index = 0; index < Math.max(today.length, tried.length); index++) {
    const [was, would] = [today[index], tried[index]];
    const difference = firstDifference(choiceIn(was), choiceIn(would));
    if (difference === null) continue;
    const place = {
      certain: true,
      sequence: sequenceOf(index),
      rule: (would ?? was)?.rule ?? "session",
    };
    if (was?.type !== would?.type) {
      const values = { path: "type", recorded: was?.type ?? null, derived: would?.type ?? null };
      return { ...place, message: contrast(was, would), ...values };
    }
    const { path, left, right, values } = difference;
    const isSameAction = was && would && describeAction(was) === describeAction(would);
    const message = isSameAction
      ? `${was.type} would have had ${path} ${right}, not ${left}`
      : contrast(was, would);
    return { ...place, message, path, recorded: values[0], derived: values[1] };
  }
  return null;
}

/** `today` are the events of today's rules in `before`, so under the recorded settings. */
export function decisionDivergence(
  link: ChainLink,
  { before, today }: { before: SessionState; today: readonly Event[] },
  tried: SessionState,
  input: Input,
): Divergence | null {
  const derived = derive(tried, input);
  if ("refusal" in derived) {
    const message = `the rules would refuse this input (${derived.refusal})`;
    return { certain: true, sequence: sequenceAt(link, 0), rule: today[0]?.rule ?? "session", message };
  }
  const was = skipSnapshot(before, link.record.input, today);
  const would = skipSnapshot(tried, input, derived.events);
  const compared = withoutLedger(was);
  const sequenceOf = (index: number) => {
    const event = compared[index];
    return sequenceAt(link, event ? was.indexOf(event) : was.length);
  };
  const choices = withoutWrapUp(compared, withoutLedger(would));
  return firstOtherChoice(sequenceOf, ...choices) ?? adviceDivergence(link, was, would);
}
