// Addresses within a run: /VIEW, /VIEW/SEQUENCE or /VIEW/SUBAGENT/SEQUENCE, and /changes/PATH.
// They name events as their journals do, so they stay true while a run grows.
import type { EntryNumber } from "../../data.ts";
import type { Run } from "./run.ts";

export const VIEWS = ["outcome", "conversation", "changes", "timeline"] as const;
export type View = (typeof VIEWS)[number];

export interface Route {
  view: View;
  /** 0 if the address names no event. */
  place: EntryNumber;
  /** In the changes, a file's path. In the outcome, a card's name. */
  name: string | null;
  /** Whether it names an event that the run does not have. */
  isMissing: boolean;
}

export function addressOf(run: Run, view: View, target?: EntryNumber | string): string {
  if (!target) return `/${view}`;
  const steps = typeof target === "string" ? [target] : [run.subagentAt(target)?.id, run.sequenceAt(target)];
  return ["", view, ...steps.flatMap((step) => (step === undefined ? [] : encodeURIComponent(step)))].join(
    "/",
  );
}

function decoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}

/** A bare number is an event of the timeline, as in report.html#30. */
export function routeOf(run: Run, address: string): Route {
  const [, name, ...steps] = (/^\d+$/.test(address) ? `/timeline/${address}` : address)
    .split("/")
    .map(decoded);
  const view = VIEWS.find((each) => each === name);
  const plain = { place: 0, name: null, isMissing: false };
  if (view === undefined) {
    const place = run.firstDamage;
    return place === null ? { ...plain, view: "outcome" } : { ...plain, view: "timeline", place };
  }
  if (!steps[0]) return { ...plain, view };
  if (view === "changes" || view === "outcome") return { ...plain, view, name: steps.join("/") };
  const place = run.placeOf(Number(steps.at(-1)), steps.at(-2));
  return { ...plain, view, place, isMissing: place === 0 };
}
