// How a law about the routes is written: a question for each type of event or input that it speaks of. It has no
// memory, since other laws of this folder hold each part of the state to the events. Only the checker applies it.
import type { Config } from "../../../model/session/schema/config.ts";
import type { Event, EventOf } from "../../../model/session/schema/events.ts";
import type { Input, InputOf } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { type RecordParts, type SessionLaw, type SessionRecord, sessionLaw } from "../../session-law.ts";
import { settingsOf } from "../reading.ts";

/** Where an event happens. `before` is the state just before it. */
export interface Context {
  before: SessionState;
  config: Config;
  input: Input;
  now: number;
  record: SessionRecord;
}

export type RecordOf<Type extends Input["type"]> = SessionRecord & { input: InputOf<Type> };

interface RouteLawParts {
  says: string;
  restates?: true;
  worlds?: readonly string[];
  on?: { [Type in Event["type"]]?: (event: EventOf<Type>, context: Context) => boolean };
  /** For each event after the session's creation that `on` does not name. */
  otherwise?(event: Event, context: Context): boolean;
  /** What the record of an input must hold. */
  after?: { [Type in Input["type"]]?: (record: RecordOf<Type>) => boolean };
  afterAny?(record: SessionRecord): boolean;
  inState?(state: SessionState, now: number): boolean;
}

export function routeLaw({
  on = {},
  otherwise,
  after = {},
  afterAny,
  inState,
  says,
  restates,
  worlds,
}: RouteLawParts): SessionLaw {
  const ofEvents = new Map(Object.entries(on) as [string, NonNullable<typeof otherwise>][]);
  const ofInputs = new Map(Object.entries(after) as [string, NonNullable<typeof afterAny>][]);
  const holds: RecordParts<undefined>["holds"] = (_, event, before, input, record) => {
    const question = ofEvents.get(event.type) ?? otherwise;
    if (question === undefined || event.type === "session.created") return true;
    return question(event, { before, config: settingsOf(before), input, now: input.now, record });
  };
  const holdsAfter: RecordParts<undefined>["holdsAfter"] = (_, record) =>
    (ofInputs.get(record.input.type)?.(record) ?? true) && (afterAny?.(record) ?? true);
  return sessionLaw({
    reads: "records",
    modelOnly: true,
    holds: ofEvents.size > 0 || otherwise ? holds : undefined,
    holdsAfter: ofInputs.size > 0 || afterAny ? holdsAfter : undefined,
    holdsInState: inState,
    types: otherwise || afterAny ? undefined : [...ofEvents.keys(), ...ofInputs.keys()],
    says,
    restates,
    worlds,
  });
}
