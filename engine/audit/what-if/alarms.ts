// What the clock would have decided under other settings, between two recorded inputs.

import { alarmsOf } from "../../../model/session/clock.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { Report } from "../../../model/session/schema/facts.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { ChainLink } from "../../core/chain.ts";
import { refTo } from "../../core/texts.ts";
import { derive, sequenceAt } from "../decisions.ts";
import { describeAction } from "./actions.ts";
import type { Divergence } from "./divergence.ts";
import { skipSnapshot } from "./snapshots.ts";

/** A placeholder for a report that was never asked for. No rule's choice depends on what it holds. */
const UNREAD: Report = { output: { bytes: 0, lines: 0, cut: null }, text: refTo("") };

export function nextAlarmAt(state: SessionState): number {
  return Math.min(...alarmsOf(state).map(({ at }) => at));
}

interface Sooner {
  at: number;
  event: Event;
  needsReport: boolean;
}

/** What the clock would decide in `tried`, if an alarm would be due earlier than in `recorded`. */
function soonerAlarm(recorded: SessionState, tried: SessionState, until: number): Sooner | null {
  const at = nextAlarmAt(tried);
  if (at > until || at >= nextAlarmAt(recorded)) return null;
  const works = alarmsOf(tried).flatMap((alarm) => (alarm.at === at ? (alarm.reads ?? []) : []));
  const reports = Object.fromEntries(works.map((work) => [work, UNREAD]));
  const input = { type: "clock", now: at, reports } as const;
  const derived = derive(tried, input);
  const event = "events" in derived ? skipSnapshot(tried, input, derived.events)[0] : undefined;
  return event === undefined ? null : { at, event, needsReport: works.length > 0 };
}

/** An alarm that would have fired before this record's input. */
export function alarmBefore(link: ChainLink, recorded: SessionState, tried: SessionState): Divergence | null {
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
    message: `the session would have ${describeAction(event)} ${when} before this event${lack}`,
    ...{ path: "type", recorded: events[0]?.type, derived: event.type },
  };
}

/** An alarm that may have fired after the last thing that an engine recorded, at `now`. */
export function alarmAfter(recorded: SessionState, tried: SessionState, now: number): Divergence | null {
  const sooner = soonerAlarm(recorded, tried, Number.MAX_SAFE_INTEGER);
  if (sooner === null) return null;
  const { at, event } = sooner;
  const message = `the session would have ${describeAction(event)} ${at - now} ms after this event, and the journal does not show whether the engine ran that long`;
  return { certain: false, sequence: recorded.sequence, rule: event.rule, message };
}
