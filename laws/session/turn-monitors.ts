// Monitors of what a turn sends: its mail and its rounds.

import { configOf } from "../../model/session/lookup.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { same } from "../law.ts";
import { endsHandedOver } from "./job-monitors.ts";
import { BROKEN, type Monitor, restoredBy } from "./monitor.ts";

export const mailIsDelivered: Monitor<{ sequence: number; job: string | null }[]> = {
  start: [],
  see(waiting, event, before) {
    const sequence = before.sequence + 1;
    const restored = restoredBy(event)?.mail;
    if (restored)
      return restored.map(([at, letter]) => ({
        sequence: at,
        job: letter.kind === "job" ? letter.id : null,
      }));
    switch (event.type) {
      case "job.recalled":
        return [...waiting, { sequence, job: event.data.job_id }];
      case "protected.restored":
        return event.data.mailed ? [...waiting, { sequence, job: null }] : waiting;
      case "input.message":
      case "input.reminder":
      case "input.correction":
      case "input.advice":
      case "input.findings":
        return [...waiting, { sequence, job: null }];
      case "job.ended":
        return event.data.mailed ? [...waiting, { sequence, job: event.data.job_id }] : waiting;
      case "tool.completed":
        return waiting.filter(({ job }) => job === null || !endsHandedOver(event).includes(job));
      case "context.measuring":
      case "output.message.started": {
        const { delivered } = event.data;
        const isRetry = event.type === "output.message.started" && event.data.attempt > 1;
        if (isRetry) return delivered.length === 0 ? waiting : BROKEN;
        const owed = waiting.map((letter) => letter.sequence);
        return same(delivered, owed) ? [] : BROKEN;
      }
      case "turn.completed":
        return waiting.length === 0 ? waiting : BROKEN;
      default:
        return waiting;
    }
  },
  rest(waiting, { input, events }) {
    const isHeard = events.some(({ type }) => type === "input.message" || type === "input.refused");
    return input.type === "message" && !isHeard ? BROKEN : waiting;
  },
};

export function startsRound({ type, data }: Event): boolean {
  return type === "output.message.started" && data.attempt === 1;
}

/** The round is asked for again, of another model or with less context. A summary is no round. */
function givesRoundBack({ type }: Event, input: Input): boolean {
  if (type === "context.omitted") return true;
  return type === "provider.fallback" || (type === "context.overflowed" && input.type === "failure");
}

function roundsAfter(rounds: number, event: Event, input: Input): number {
  if (event.type === "turn.started" || event.type === "turn.resumed") return 0;
  if (givesRoundBack(event, input)) return rounds - 1;
  return startsRound(event) ? rounds + 1 : rounds;
}

export const roundsStayInBound: Monitor<number> = {
  start: 0,
  see(earlier, event, before, input) {
    const rounds = roundsAfter(earlier, event, input);
    return rounds > earlier && rounds > configOf(before).rules.maxRounds ? BROKEN : rounds;
  },
};

export const roundsAreUsedUp: Monitor<number> = {
  start: 0,
  see(rounds, event, before, input) {
    const isCutOff = event.type === "turn.limited" && event.data.reason === "max_rounds";
    return isCutOff && rounds < configOf(before).rules.maxRounds ? BROKEN : roundsAfter(rounds, event, input);
  },
};
