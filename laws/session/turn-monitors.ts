// Monitors of what a turn sends: its mail and its rounds.
import type { Event } from "../../model/session/events.ts";
import { configOf } from "../../model/session/lookup.ts";
import { same } from "../law.ts";
import { endHandedOver } from "./job-monitors.ts";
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
      case "input.message":
      case "input.reminder":
      case "input.correction":
        return [...waiting, { sequence, job: null }];
      case "job.ended":
        return event.data.mailed ? [...waiting, { sequence, job: event.data.job_id }] : waiting;
      case "tool.completed":
        return waiting.filter(({ job }) => job !== endHandedOver(event));
      case "output.message.started": {
        const { attempt, delivered } = event.data;
        if (attempt > 1) return delivered.length === 0 ? waiting : BROKEN;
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

function roundsAfter(rounds: number, event: Event): number {
  if (event.type === "turn.started" || event.type === "turn.resumed") return 0;
  return startsRound(event) ? rounds + 1 : rounds;
}

export const roundsStayInBound: Monitor<number> = {
  start: 0,
  see(earlier, event, before) {
    const rounds = roundsAfter(earlier, event);
    return rounds > earlier && rounds > configOf(before).rules.maxRounds ? BROKEN : rounds;
  },
};

export const roundsAreUsedUp: Monitor<number> = {
  start: 0,
  see(rounds, event, before) {
    const isCutOff = event.type === "turn.limited" && event.data.reason === "max_rounds";
    return isCutOff && rounds < configOf(before).rules.maxRounds ? BROKEN : roundsAfter(rounds, event);
  },
};
