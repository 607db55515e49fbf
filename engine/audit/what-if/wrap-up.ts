// Another limit moves the advice to wrap up. That changes what the model reads, but stops nothing, so the
// comparison continues, as if the model had replied the same.
import type { Event, EventOf } from "../../../model/session/schema/events.ts";
import type { ChainLink } from "../../core/chain.ts";
import { sequenceAt } from "../decisions.ts";
import { firstDifference } from "../difference.ts";
import type { Divergence } from "./divergence.ts";

type Events = readonly Event[];

function isWrapUp(event: Event): event is EventOf<"input.advice"> {
  return event.type === "input.advice" && event.data.kind === "wrap_up";
}

function asksModel(event: Event | undefined): boolean {
  return event?.type === "output.message.started" || event?.type === "context.measuring";
}

/** The advice is last in a decision but for the request that delivers it, so no other event moves. */
export function withoutWrapUp(was: Events, would: Events): [Events, Events] {
  if (!was.some(isWrapUp) && !would.some(isWrapUp)) return [was, would];
  const bothAsk = asksModel(was.at(-1)) && asksModel(would.at(-1));
  const rest = (events: Events): Events =>
    events.filter((event) => !isWrapUp(event) && !(bothAsk && event === events.at(-1)));
  return [rest(was), rest(would)];
}

export function adviceDivergence(link: ChainLink, was: Events, would: Events): Divergence | null {
  const [given, tried] = [was.find(isWrapUp), would.find(isWrapUp)];
  if (firstDifference(given?.data, tried?.data) === null) return null;
  const numbers = given === undefined ? "" : ", with other numbers";
  const action =
    tried === undefined
      ? "would not have told the model to wrap up here"
      : `would have told the model to wrap up here${numbers}`;
  return {
    certain: false,
    movesAdvice: true,
    sequence: sequenceAt(link, given === undefined ? was.length - 1 : was.indexOf(given)),
    rule: "progress",
    message: `the session ${action}; the journal does not hold what the model would have made of that`,
  };
}
