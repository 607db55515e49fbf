// What the rules decide under other settings: between two recorded inputs, and of a recorded input.

import { alarmsOf } from "../../../model/session/clock.ts";
import type { Event } from "../../../model/session/events.ts";
import type { Report } from "../../../model/session/facts.ts";
import type { Input } from "../../../model/session/inputs.ts";
import type { SessionState } from "../../../model/session/state.ts";
import type { Link } from "../../journal/read.ts";
import { refTo } from "../../journal/texts.ts";
import { derive, sequenceAt } from "../decisions.ts";
import { firstDifference } from "../difference.ts";
import type { Verdict } from "./verdict.ts";
import { deedOf } from "./words.ts";

/** Stands in for a report that was never asked for. No rule's choice depends on what it holds. */
const UNREAD: Report = { output: { bytes: 0, lines: 0, cut: null }, text: refTo("") };

function nextAlarm(state: SessionState): number {
  return Math.min(...alarmsOf(state).map(({ at }) => at));
}

interface Sooner {
  at: number;
  event: Event;
  needsReport: boolean;
}

/** What the clock would decide in `tried`, if it would ring before it does in `recorded`. */
function soonerAlarm(recorded: SessionState, tried: SessionState, until: number): Sooner | null {
  const at = nextAlarm(tried);
  if (at > until || at >= nextAlarm(recorded)) return null;
  const works = alarmsOf(tried).flatMap((alarm) => (alarm.at === at ? (alarm.reads ?? []) : []));
  const reports = Object.fromEntries(works.map((work) => [work, UNREAD]));
  const derived = derive(tried, { type: "clock", now: at, reports });
  const event = "events" in derived ? derived.events[0] : undefined;
  return event === undefined ? null : { at, event, needsReport: works.length > 0 };
}

/** An alarm that would have rung before this record's input. */
export function alarmBefore(link: Link, recorded: SessionState, tried: SessionState): Verdict | null {
  const { input, events } = link.record;
  const sooner = soonerAlarm(recorded, tried, input.now);
  if (sooner === null) return null;
  const { at, event, needsReport } = sooner;
  const when = at === input.now ? "just" : `${input.now - at} ms`;
  const lack = needsReport ? "; the journal does not hold what the work had written by then" : "";
  return {
    certain: true,
    sequence: sequenceAt(link, 0),
    rule: event.rule,
    message: `the session would have ${deedOf(event)} ${when} before this event${lack}`,
    ...{ path: "type", recorded: events[0]?.type, derived: event.type },
  };
}

/** An alarm that may have rung after the last thing that an engine recorded, at `now`. */
export function alarmAfter(recorded: SessionState, tried: SessionState, now: number): Verdict | null {
  const sooner = soonerAlarm(recorded, tried, Number.MAX_SAFE_INTEGER);
  if (sooner === null) return null;
  const { at, event } = sooner;
  const message = `the session would have ${deedOf(event)} ${at - now} ms after this event, and the journal does not show whether the engine ran that long`;
  return { certain: false, sequence: recorded.sequence, rule: event.rule, message };
}

/** An event without what only repeats a setting, and without its window, which is judged from the facts. */
function choiceIn(event: Event | undefined): object | undefined {
  if (event === undefined) return undefined;
  const echoes = {
    bound: null,
    output: null,
    notice: null,
    ...(event.type === "turn.waiting" && { wait_ms: null }),
  };
  return { type: event.type, data: { ...event.data, ...echoes } };
}

function contrast(was: Event | undefined, would: Event | undefined): string {
  if (would === undefined) {
    const lack = "the journal does not hold what more time would have brought";
    return `the session would not yet have ${was && deedOf(was)}; ${lack}`;
  }
  const asksAgain = would.type === "output.message.started" || would.type === "provider.retrying";
  const lack = asksAgain ? "; the journal does not hold what the model would have replied" : "";
  return `the session would have ${deedOf(would)}${was ? `, where it has ${deedOf(was)}` : " as well"}${lack}`;
}

/** `today` are the events of today's rules under the recorded settings. */
export function decidedOtherwise(
  link: Link,
  today: readonly Event[],
  tried: SessionState,
  input: Input,
): Verdict | null {
  const derived = derive(tried, input);
  if ("refusal" in derived) {
    const message = `the rules would refuse this input (${derived.refusal})`;
    return { certain: true, sequence: sequenceAt(link, 0), rule: today[0]?.rule ?? "session", message };
  }

  for (let index = 0; index < Math.max(today.length, derived.events.length); index++) {
    const [was, would] = [today[index], derived.events[index]];
    const difference = firstDifference(choiceIn(was), choiceIn(would));
    if (difference === null) continue;
    const place = {
      certain: true,
      sequence: sequenceAt(link, index),
      rule: (would ?? was)?.rule ?? "session",
    };
    if (was?.type !== would?.type) {
      const values = { path: "type", recorded: was?.type ?? null, derived: would?.type ?? null };
      return { ...place, message: contrast(was, would), ...values };
    }
    const { path, left, right, values } = difference;
    const isSameDeed = was && would && deedOf(was) === deedOf(would);
    const message = isSameDeed
      ? `${was.type} would have had ${path} ${right}, not ${left}`
      : contrast(was, would);
    return { ...place, message, path, recorded: values[0], derived: values[1] };
  }
  return null;
}
