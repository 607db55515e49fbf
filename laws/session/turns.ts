// What a turn sends: its requests, its mail and its rounds.
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { same } from "../law.ts";
import { sessionLaw } from "../session-law.ts";
import {
  deliveredBy,
  endsHandedOver,
  neverInsideBatch,
  restoredBy,
  settingsOf,
  startsRound,
  startsRun,
} from "./reading.ts";

export const no_request_with_unanswered_call = sessionLaw({
  says: "no request is sent while a call has no result",
  ...neverInsideBatch(({ type }) => type === "output.message.started"),
});

export const mail_stays_out_of_batches = sessionLaw({
  says: "mail never comes between a call and its result",
  ...neverInsideBatch((event) => (deliveredBy(event)?.length ?? 0) > 0),
});

const isRetry = ({ type, data }: Event): boolean => type === "output.message.started" && data.attempt > 1;

/** Remembers the mail that waits. */
export const mail_is_never_lost = sessionLaw<{ sequence: number; job: string | null }[]>({
  says: "each round delivers all waiting mail, in order and once, and no turn is answered while mail waits",
  reads: "records",
  start: [],
  holds(waiting, event) {
    const delivered = deliveredBy(event);
    if (delivered === null) return event.type !== "turn.completed" || waiting.length === 0;
    return same(delivered, isRetry(event) ? [] : waiting.map(({ sequence }) => sequence));
  },
  track(waiting, event, before) {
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
      case "session.configured":
        return event.data.note ? [...waiting, { sequence, job: null }] : waiting;
      case "undo.started":
      case "writes.handled":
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
      default:
        return deliveredBy(event) === null || isRetry(event) ? waiting : [];
    }
  },
  holdsAfter: (_, { input, events }) =>
    input.type !== "message" ||
    events.some(({ type }) => type === "input.message" || type === "input.refused"),
});

/** The round is asked for again, of another model or with less context. A summary is no round. */
function givesRoundBack({ type }: Event, input: Input): boolean {
  if (type === "context.omitted") return true;
  return type === "provider.fallback" || (type === "context.overflowed" && input.type === "failure");
}

function roundsAfter(rounds: number, event: Event, _: SessionState, input: Input): number {
  if (startsRun(event)) return 0;
  if (givesRoundBack(event, input)) return rounds - 1;
  return startsRound(event) ? rounds + 1 : rounds;
}

export const rounds_never_pass_the_limit = sessionLaw({
  says: "a run starts at most maxRounds rounds",
  reads: "records",
  start: 0,
  holds: (rounds, event, before) => !startsRound(event) || rounds < settingsOf(before).rules.maxRounds,
  track: roundsAfter,
});

export const run_gets_all_its_rounds = sessionLaw({
  says: "a run is cut off for its rounds only when it has had them all",
  reads: "records",
  start: 0,
  holds: (rounds, { type, data }, before) =>
    type !== "turn.limited" || data.reason !== "max_rounds" || rounds >= settingsOf(before).rules.maxRounds,
  track: roundsAfter,
});
