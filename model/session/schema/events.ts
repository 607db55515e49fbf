// An event is a decision. It names the rule that made it, says what happened in `data`, and carries the
// state that follows in `next`.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { Confinement } from "../../permissions/sandbox.ts";
import { Id, SessionSetup, TextRef } from "./facts.ts";
import { Rule } from "./rules.ts";
import { Next } from "./state.ts";
import { ofAllTopics } from "./topics.ts";

/** Those of the session as a whole, then those of the topics. */
const EVENTS = {
  "session.created": {
    name: z.string().nullable(),
    ...SessionSetup.shape,
    sandbox: Confinement.optional(),
    parent_id: Id.optional(),
  },
  /** `note` tells the model of policies that were added. */
  "session.configured": { ...SessionSetup.shape, sandbox: Confinement.optional(), note: TextRef.optional() },
  "session.rewound": { to: Count, orphans: z.array(Id) },
  "session.forked": { name: z.string().nullable(), from: Id, to: Count },
  "session.left": { fork: Id, orphans: z.array(Id) },
  "rewind.completed": { stopped_jobs: z.array(Id), stopping_jobs: z.array(Id) },
  ...ofAllTopics("events"),
};

type EventSchema = {
  [Type in keyof typeof EVENTS]: z.ZodObject<
    {
      type: z.ZodLiteral<Type>;
      rule: typeof Rule;
      data: z.ZodObject<(typeof EVENTS)[Type], z.core.$strict>;
      next: typeof Next;
    },
    z.core.$strict
  >;
}[keyof typeof EVENTS];

const eventSchemas = Object.entries(EVENTS).map(([type, data]) =>
  z.strictObject({ type: z.literal(type), rule: Rule, data: z.strictObject(data), next: Next }),
) as unknown as [EventSchema, ...EventSchema[]];

export const Event = z.discriminatedUnion("type", eventSchemas);
export type Event = z.infer<typeof Event>;
export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;
export type DataOf<Type extends Event["type"]> = EventOf<Type>["data"];

/** Whether it is the start or the end of a call that code in the kernel made, and not the model. */
export function isNested({ data }: { data: object }): boolean {
  return "parent_call_id" in data;
}

export const TURN_ENDS = ["turn.completed", "turn.failed", "turn.limited", "turn.cancelled"] as const;

/** Whether a run has a result after it: the turn has ended, or is suspended for an approval. */
export function givesResult(type: string): boolean {
  return type === "turn.suspended" || isTurnEndType(type);
}

export function isTurnEndType(type: string): boolean {
  return TURN_ENDS.some((end) => end === type);
}
